import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from tests.support.tiny_models import POSITIONS, save_tiny_model

pytestmark = pytest.mark.models
INPUTS = ["the food was not good", "bad", ("it is slow", "the service was fine"), "good " * 60, "", "slow", "it is bad"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Path(save_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "albert", "gpt2", "deberta-v2"])
def test_results_equal_the_models_own_one_input_at_a_time(tmp_path, kind):
    import torch

    classifier = HuggingFaceClassifier(save_tiny_model(tmp_path, kind))
    ours = classifier.predict(INPUTS)
    middle_layer = classifier.hidden_layer(INPUTS, 1)

    tokenizer, model = hub.load(classifier.files, "AutoModelForSequenceClassification")
    limit = POSITIONS - 1 if kind == "roberta" else POSITIONS
    for row, item in enumerate(INPUTS):
        with torch.inference_mode():
            arguments = tokenizer([item], truncation=True, max_length=limit, return_tensors="pt")
            output = model(**arguments, output_hidden_states=True)
        np.testing.assert_allclose(ours.probabilities[row], output.logits.softmax(-1)[0], atol=1e-5)
        np.testing.assert_allclose(ours.final_layer[row], output.hidden_states[-1][0, 0], atol=1e-4)
        np.testing.assert_allclose(middle_layer[row], output.hidden_states[1][0].mean(0), atol=1e-4)
    assert np.flatnonzero(ours.truncated).tolist() == [3]
    assert sum(load_predictor(ModelSpec(classifier.name)).predict(INPUTS).truncated) == 1
    assert (classifier._packed is not None) == ("bert" in kind and kind != "albert")


def test_multi_label_scores_are_independent_and_one_logit_is_two_labels(tmp_path):
    several = save_tiny_model(tmp_path / "a", labels=("a", "b", "c"), problem_type="multi_label_classification")
    assert HuggingFaceClassifier(several).multi_label
    assert sum(HuggingFaceClassifier(several).scores(["good"])[0].values()) != pytest.approx(1, abs=0.01)
    (scores,) = HuggingFaceClassifier(save_tiny_model(tmp_path / "b", labels=("toxic",))).scores(["good"])
    assert scores["not toxic"] == pytest.approx(1 - scores["toxic"], abs=1e-6)


def test_a_folders_revision_follows_its_contents(tmp_path, tiny):
    assert hub.locate(save_tiny_model(tmp_path / "same")).revision == hub.locate(str(tiny)).revision
    assert (
        hub.locate(save_tiny_model(tmp_path / "other", layer_norm_eps=0.1)).revision != hub.locate(str(tiny)).revision
    )


def edit_config(folder, **changes):
    path = Path(folder, "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_model_with_no_trained_head_is_refused(tmp_path):
    folder = save_tiny_model(tmp_path, head="ForMaskedLM")
    with pytest.raises(RunError, match="not a text classifier"):
        HuggingFaceClassifier(folder)
    edit_config(folder, architectures=None)
    with pytest.raises(RunError, match="not trained for this task"):
        HuggingFaceClassifier(folder).scores(["good"])


def test_pickled_weights_are_refused(tmp_path):
    Path(save_tiny_model(tmp_path), "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(RunError, match="Pickled weights"):
        HuggingFaceClassifier(str(tmp_path))


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    folder = save_tiny_model(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(
        folder, model_type="own", auto_map={"AutoConfig": "own.C", "AutoModelForSequenceClassification": "own.M"}
    )
    with pytest.raises(RunError, match="remote code is never run"):
        HuggingFaceClassifier(folder).scores(["good"])
    assert not (tmp_path / "ran").exists()


def test_bart_takes_texts_that_hold_different_numbers_of_end_tokens(tmp_path):
    classifier = HuggingFaceClassifier(save_tiny_model(tmp_path, "bart"))
    inputs = ["the food was good", "the food [SEP] bad", ("it is", "slow"), "fine"]
    alone = np.concatenate([classifier.predict([one]).probabilities for one in inputs])
    np.testing.assert_allclose(classifier.predict(inputs).probabilities, alone, atol=1e-5)


def test_one_logit_that_training_marked_as_regression_runs_once_the_advice_is_followed(tmp_path):
    folder = save_tiny_model(tmp_path, labels=("toxic",), problem_type="regression")
    with pytest.raises(RunError, match=r"remove “problem_type” from its config\.json"):
        HuggingFaceClassifier(folder)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["problem_type"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert list(HuggingFaceClassifier(folder).scores(["good"])[0]) == ["not toxic", "toxic"]


def test_a_tokenizer_that_is_only_a_sentencepiece_model_loads(tmp_path):
    import sentencepiece

    folder = save_tiny_model(tmp_path, "albert")
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with (tmp_path / "spiece.model").open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["good food", "bad food"]),
            model_writer=stream,
            model_type="unigram",
            vocab_size=14,
            hard_vocab_limit=False,
            control_symbols="[CLS],[SEP],[MASK],<pad>",
            minloglevel=2,
        )
    good, bad = HuggingFaceClassifier(folder).scores(["good", "bad"])
    assert good != bad


@pytest.mark.parametrize("mark", ["model_head.pkl", "config_setfit.json"])
def test_a_setfit_model_is_named_with_the_way_to_run_it(tmp_path, mark):
    folder = save_tiny_model(tmp_path, head="")
    (tmp_path / mark).write_text("{}")
    with pytest.raises(RunError, match=r"SetFit.*--callable"):
        HuggingFaceClassifier(folder)


def test_an_onnx_model_is_named_with_the_way_to_run_it(tmp_path):
    Path(save_tiny_model(tmp_path), "model.safetensors").rename(tmp_path / "model.onnx")
    with pytest.raises(RunError, match=r"ONNX.*--callable"):
        HuggingFaceClassifier(str(tmp_path))


def test_a_gpu_that_is_reported_and_does_not_work_gives_way_to_the_cpu(tiny, monkeypatch):
    import torch

    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("This machine's GPU works.")
    expected = HuggingFaceClassifier(str(tiny)).scores(["good"])
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert HuggingFaceClassifier(str(tiny)).scores(["good"]) == expected


@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_a_device_that_was_asked_for_is_never_replaced(tiny, monkeypatch, device):
    monkeypatch.setenv("SEAL_DEVICE", device)
    with pytest.raises(RunError, match=f"SEAL_DEVICE is “{device}”"):
        HuggingFaceClassifier(str(tiny)).scores(["good"])
    monkeypatch.setenv("SEAL_DEVICE", "CPU")
    assert HuggingFaceClassifier(str(tiny)).scores(["good"])


@given(st.lists(st.integers(1, 300)))
def test_batches_hold_every_input_once_within_the_budget(lengths):
    batches = hub.length_sorted_batches(lengths, 256)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= 256 for batch in batches)
