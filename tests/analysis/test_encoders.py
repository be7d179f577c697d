import numpy as np
import pytest

from seal_analysis.encoders import SentenceEncoder, TfidfEncoder, _in_int8, choose_encoder, tokens_to_read, unit_rows
from seal_analysis.linear_model import cross_validated
from seal_platform.errors import BadInput
from seal_runner.adapters import hub

TEXTS = ["The pizza had a thin crust", "Cold pizza, burnt crust", "My dentist fixed a tooth", "A gentle dentist"]


def test_tfidf_puts_new_text_beside_its_topic_after_being_stored():
    encoder = TfidfEncoder.fit(TEXTS)
    restored = TfidfEncoder.from_arrays(encoder.to_arrays())
    vectors = encoder.encode(TEXTS)
    np.testing.assert_array_equal(restored.encode(TEXTS), vectors)
    assert set(np.argsort(vectors @ restored.encode(["which dentist?"])[0])[-2:]) == {2, 3}


@pytest.mark.parametrize(
    "texts", [["the", "it"], ["...", "?"], ["披萨很好吃", "牙医很温柔"], ["one"], [("a cat", "a dog")]]
)
def test_tfidf_takes_any_file(texts):
    vectors = TfidfEncoder.fit(texts).encode(texts)
    assert len(vectors) == len(texts)
    assert np.isfinite(vectors).all()


def test_without_the_models_extra_tfidf_stands_in_and_says_why(monkeypatch):
    monkeypatch.setattr(hub.importlib.util, "find_spec", lambda module: None)
    encoder = choose_encoder(TEXTS)
    assert isinstance(encoder, TfidfEncoder)
    assert encoder.description.startswith("TF-IDF, because")
    assert "needs torch" in encoder.description


@pytest.mark.models
def test_the_sentence_encoder_stays_close_to_its_float32_self():
    import torch

    encoder = SentenceEncoder()
    tokenizer, model = hub.load(encoder.files, "AutoModel")
    with torch.inference_mode():
        exact = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy() for text in TEXTS]
    assert ((encoder.encode(TEXTS) * unit_rows(np.array(exact))).sum(axis=1) > 0.98).all()


def test_only_large_files_of_long_texts_are_read_less_far():
    files = [np.full(rows, characters) for rows, characters in ((5000, 600), (200_000, 100), (25_000, 1300))]
    assert [tokens_to_read(lengths) for lengths in files] == [256, 256, 128]


def word_soup(rows, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{word}" for word in random.integers(300, size=8)) for _ in range(rows)], random


def test_the_baseline_learns_a_real_signal():
    texts, random = word_soup(300)
    classes = random.integers(3, size=300)
    texts = [f"{text} cue{label}" for text, label in zip(texts, classes, strict=True)]
    probabilities = cross_validated(texts, np.eye(4, dtype=bool)[classes])
    assert (probabilities.argmax(axis=1) == classes).mean() > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


def test_the_baseline_cannot_learn_noise_even_from_copies_of_a_row():
    texts, random = word_soup(200)
    classes = np.tile(random.integers(2, size=200), 3)
    probabilities = cross_validated(texts * 3, np.eye(2, dtype=bool)[classes])
    assert (probabilities.argmax(axis=1) == classes).mean() < 0.6
    assert probabilities.max(axis=1).mean() < 0.6


def test_the_baseline_gives_each_label_of_many_its_own_probability():
    texts, random = word_soup(300)
    targets = random.random((300, 3)) < [0.5, 0.3, 0]
    texts = [
        f"{text} {'joy' * int(joy)} {'fear' * int(fear)}" for text, (joy, fear, _) in zip(texts, targets, strict=True)
    ]
    assert ((cross_validated(texts, targets, multi_label=True) > 0.5) == targets).mean() > 0.9


def test_the_baseline_takes_a_tiny_file_but_not_an_unlabelled_one():
    assert np.isfinite(cross_validated(["a", "b", "c"], np.array([[1, 0], [0, 1], [0, 0]], bool))).all()
    with pytest.raises(BadInput, match="Run a model"):
        cross_validated(["a", "b"], np.zeros((2, 2), bool))


@pytest.mark.models
def test_a_torch_that_names_the_x86_engine_on_arm_leaves_the_layer_in_float32(monkeypatch):
    import torch

    def as_on_arm(*args):
        raise RuntimeError("unknown architecure")

    monkeypatch.setattr(torch.ops.quantized, "linear_prepack", as_on_arm)
    layer = torch.nn.Linear(4, 4)
    assert _in_int8(layer) is layer
