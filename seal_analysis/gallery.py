"""The datasets and models of the SEAL paper (Rajani et al., 2022), and GoEmotions."""

from dataclasses import dataclass

from seal_analysis.hub_datasets import HubSource

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTIMENT = ("negative", "positive")


@dataclass(frozen=True)
class SetUp:
    """`models` maps a short name to a hub name. `label_names` replaces the dataset's own names for its label ids."""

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
            "yelp",
            "Yelp reviews",
            "Reviews of restaurants, shops and services, negative or positive by their stars.",
            HubSource("fancyzhx/yelp_polarity", split="test", text_column="text", label_column="label"),
            {"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-yelp-polarity"},
            SENTIMENT,
            "ALBERT weak on clubs, movie theaters and dentists",
        ),
        SetUp(
            "amazon",
            "Amazon reviews",
            "Reviews of books, music and household goods, negative or positive by their stars.",
            HubSource("fancyzhx/amazon_polarity", split="test", text_column="content", label_column="label"),
            {"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-yelp-polarity"},
            SENTIMENT,
            "DistilBERT weak on bath products, vacuum cleaners and SD cards",
        ),
        SetUp(
            "imdb",
            "IMDB film reviews",
            "Long reviews of films, negative or positive. Many are longer than the models read.",
            HubSource("stanfordnlp/imdb", split="test", text_column="text", label_column="label"),
            {"DistilBERT": DISTILBERT, "ALBERT": "textattack/albert-base-v2-imdb"},
            SENTIMENT,
            "DistilBERT weak on adventure, foreign and mystery films",
        ),
        SetUp(
            "goemotions",
            "GoEmotions",
            "Reddit comments, each with any number of 28 emotions.",
            HubSource("google-research-datasets/go_emotions", "simplified", "test", 2000, "text", "labels"),
            {"RoBERTa": "SamLowe/roberta-base-go_emotions"},
        ),
    )
}
