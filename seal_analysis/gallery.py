"""The datasets and models of the SEAL paper (Rajani et al., 2022), and GoEmotions."""

from dataclasses import dataclass

from seal_analysis.hub_datasets import HubSource

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTIMENT = ("negative", "positive")


@dataclass(frozen=True, kw_only=True)
class SetUp:
    """One dataset of the gallery, with the models to try on it.

    `models` maps a short name to a hub name. `label_names` replaces the dataset's own names for its label ids.
    """

    key: str
    title: str
    about: str
    source: HubSource
    models: dict[str, str]
    label_names: tuple[str, ...] = ()
    paper_found: str = ""


GALLERY = {
    set_up.key: set_up
    for set_up in (
        SetUp(
            key="yelp",
            title="Yelp reviews",
            about="Reviews of restaurants, shops and services, negative or positive by their stars.",
            source=HubSource("fancyzhx/yelp_polarity", split="test", text_column="text", label_column="label"),
            models={"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-yelp-polarity"},
            label_names=SENTIMENT,
            paper_found="ALBERT weak on clubs, movie theaters and dentists",
        ),
        SetUp(
            key="amazon",
            title="Amazon reviews",
            about="Reviews of books, music and household goods, negative or positive by their stars.",
            source=HubSource("fancyzhx/amazon_polarity", split="test", text_column="content", label_column="label"),
            models={"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-yelp-polarity"},
            label_names=SENTIMENT,
            paper_found="DistilBERT weak on bath products, vacuum cleaners and SD cards",
        ),
        SetUp(
            key="imdb",
            title="IMDB film reviews",
            about="Long reviews of films, negative or positive. Many are longer than the models read.",
            source=HubSource("stanfordnlp/imdb", split="test", text_column="text", label_column="label"),
            models={"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-imdb"},
            label_names=SENTIMENT,
            paper_found="DistilBERT weak on adventure, foreign and mystery films",
        ),
        SetUp(
            key="goemotions",
            title="GoEmotions",
            about="Reddit comments, each with any number of 28 emotions.",
            source=HubSource(
                "google-research-datasets/go_emotions",
                config="simplified",
                split="test",
                rows=2000,
                text_column="text",
                label_column="labels",
            ),
            models={"RoBERTa": "SamLowe/roberta-base-go_emotions"},
        ),
    )
}
