"""The quick embedding for large files, and how an embedding is chosen by size and language."""

import numpy as np
import pandas as pd
import pytest

from analysis.actions import embeddings
from analysis.actions.analyses import refresh
from analysis.actions.embeddings import embed, embed_new, embed_together
from analysis.actions.runs import start_run
from analysis.actions.slices import from_description, from_example
from analysis.models.analyses import Analysis
from analysis.models.runs import FittedTfidf, ModelRun
from seal_analysis import encoder_choice
from seal_analysis.encoder_choice import MULTILINGUAL_ENCODER, encoder_by_choice, encoder_for
from seal_analysis.encoders import DEFAULT_ENCODER
from seal_analysis.word_table import Vocabulary, WordTable
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.errors import BadInput
from seal_platform.notebook import analyze
from seal_platform.projects.actions.site import update_site
from tests.support.site import client_for, make_version, run_jobs
from tests.support.tiny_models import save_tiny_model

ENGLISH = [
    "The pizza had a thin crust and plenty of cheese",
    "We shared some pasta with tomato sauce for dinner",
    "My dentist fixed the tooth without any pain",
    "A doctor at this clinic gave me good medicine",
]
FOREIGN = {
    "German": ["Die Pizza hatte einen dünnen Boden und viel Käse", "Mein Zahnarzt hat den Zahn schnell behandelt"],
    "Spanish": ["La pizza tenía una masa fina y mucho queso", "Mi dentista me arregló la muela sin dolor"],
    "Chinese": ["这家店的披萨饼底很薄而且奶酪很多", "我的牙医很快就把那颗牙治好了"],
    "Hindi": ["पिज़्ज़ा बहुत स्वादिष्ट था", "मेरे डॉक्टर ने दाँत ठीक कर दिया"],
}
ROWS = [
    (f"the {thing} was {word} {number}", label)
    for number in range(10)
    for thing in ("food", "service")
    for word, label in (("good", "positive"), ("bad", "negative"))
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def large(admin, tiny, settings, monkeypatch):
    """A site on which `ROWS` are a large file."""
    settings.SEAL_HELPER_MODELS = True
    update_site(admin, encoder_model=tiny, judge_rows=0)
    monkeypatch.setattr(encoder_choice, "CHEAP_CHARACTERS", 300)


def analysed(owner, version, **options):
    run = start_run(owner, version, linear_model=True, analysis_options={"quick": True, **options})
    run_jobs()
    return Analysis.objects.get(run=run)


@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_get_the_multilingual_encoder_even_beside_some_english(language):
    assert encoder_for(FOREIGN[language] * 50) == MULTILINGUAL_ENCODER
    assert encoder_for((FOREIGN[language] + ENGLISH[:2]) * 10) == MULTILINGUAL_ENCODER


@pytest.mark.parametrize(
    "texts", [ENGLISH, [text.upper() for text in ENGLISH], ENGLISH * 10 + FOREIGN["German"], ["ok", "12", "x y"], []]
)
def test_english_keeps_its_encoder_and_so_does_a_file_that_shows_no_language(texts):
    assert encoder_for(texts) == DEFAULT_ENCODER


@pytest.mark.models
def test_the_table_joins_texts_that_share_no_word_and_is_the_same_after_being_stored():
    table = encoder_by_choice(ENGLISH, "table")
    vectors = table.encode(ENGLISH)
    assert (vectors @ vectors.T - 2 * np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]
    np.testing.assert_array_equal(WordTable.from_arrays(table.to_arrays()).encode(ENGLISH), vectors)


@pytest.mark.models
@pytest.mark.parametrize(
    "texts", [["the", "it"], ["...", "?"], ["one"], ["same", "same"], [("a cat", "a dog")], *FOREIGN.values()]
)
def test_the_table_takes_any_file(tiny, texts):
    vectors = WordTable.learn(texts, Vocabulary(tiny)).encode(texts)
    assert len(vectors) == len(texts)
    assert np.isfinite(vectors).all()


@pytest.mark.models
def test_a_large_file_gets_the_table_until_the_encoder_has_read_it(owner, project, large):
    analysis = analysed(owner, make_version(project, ROWS))
    assert (analysis.embedding, analysis.preliminary) == ("table", False)
    assert "grouped with a word table from" in client_for(owner).get(analysis.get_absolute_url()).text
    embed(analysis.run, "tfidf")
    placed = embed_new(analysis.run, "table", [text for text, _ in ROWS])
    np.testing.assert_array_equal(placed, embed(analysis.run, "table").vectors)
    assert analysed(owner, analysis.version).embedding == "table"
    assert FittedTfidf.objects.count() == 2

    refresh(owner, analysis, "encoder")
    run_jobs()
    assert Analysis.objects.get(pk=analysis.pk).embedding == "encoder"
    assert analysed(owner, make_version(project, [*ROWS, ("it is fine", "positive")])).embedding == "encoder"


@pytest.mark.models
def test_a_description_or_an_example_whose_words_the_table_lacks_is_refused_with_advice(owner, project, large):
    analysis = analysed(owner, make_version(project, [("?!", "negative"), ("it is fine", "positive"), *ROWS]))
    with pytest.raises(BadInput, match="Choose another row"):
        from_example(owner, analysis, 0)
    for description in ("healthcare", "it is the healthcare"):
        with pytest.raises(BadInput, match="change the embedding to the sentence encoder"):
            from_description(owner, analysis, description, "normal")


@pytest.mark.models
@pytest.mark.parametrize("choice", ["table", "tfidf"])
def test_a_described_slice_keeps_its_rows_when_an_erasure_has_the_words_learnt_again(owner, project, large, choice):
    rows = [*ROWS, ("slow service and a bad waiter, not fine", "negative")]
    analysis = analysed(owner, make_version(project, rows), embedding=choice)
    made = from_description(owner, analysis, "food", "wide")
    erase_item(owner, analysis.version.rows.get(position=len(ROWS)).item)
    run_jobs()
    made.refresh_from_db()
    assert from_description(owner, Analysis.objects.get(pk=analysis.pk), "food", "wide") == made
    assert made.rows and all("food" in rows[row][0] for row in made.rows)


@pytest.mark.models
def test_versions_that_are_large_together_share_one_table(project, large):
    versions = [make_version(project, rows) for rows in (ROWS[:10], ROWS[9:19])]
    first, second = embed_together(versions)
    assert (first.choice, second.choice) == ("table", "table")
    np.testing.assert_array_equal(first.vectors[-1], second.vectors[0])
    assert embed_together(versions[:1])[0].choice == "encoder"


@pytest.mark.models
def test_an_encoder_that_gives_no_table_is_run_instead(owner, admin, project, large, tmp_path):
    update_site(admin, encoder_model=save_tiny_model(tmp_path, "gpt2"))
    analysis = analysed(owner, make_version(project, ROWS))
    assert analysis.embedding == "encoder"
    assert "has no vocabulary that can be read" in embed(analysis.run, "table").description


@pytest.mark.models
def test_a_site_chooses_its_encoder_by_language_unless_an_administrator_has(admin, project, tiny):
    english, german = (make_version(project, [(text, None) for text in each]) for each in (ENGLISH, FOREIGN["German"]))
    assert embeddings.encoder_name([german]) == MULTILINGUAL_ENCODER
    assert embeddings.encoder_name([german, english]) == DEFAULT_ENCODER
    update_site(admin, encoder_model=tiny)
    assert embeddings.encoder_name([german]) == tiny


@pytest.mark.models
def test_a_run_that_an_earlier_release_embedded_in_english_keeps_that_encoder(owner, project, monkeypatch):
    monkeypatch.setattr(encoder_choice, "MULTILINGUAL_ENCODER", "/not/downloaded")
    version = make_version(project, list(zip(FOREIGN["German"], ["positive", "negative"], strict=True)))
    run = ModelRun.objects.create(project=project, version=version, created_by=owner)
    assert embed(run, "table").description.startswith("TF-IDF, because “/not/downloaded”")
    run.encoder = f"{DEFAULT_ENCODER}@1"
    assert embed(run, "table").description == "a word table from all-MiniLM-L6-v2"


@pytest.mark.models
def test_the_notebook_takes_the_table_for_a_large_frame_and_its_training_rows(monkeypatch):
    monkeypatch.setattr(encoder_choice, "CHEAP_CHARACTERS", 300)
    data = pd.DataFrame(ROWS, columns=["text", "label"])
    result = analyze(data[:8], train=data[8:], embedding=None)
    assert result.used["embedding"] == "a word table from all-MiniLM-L6-v2"
    assert result.accuracy == 1
