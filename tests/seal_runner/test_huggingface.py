import hashlib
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
from tests.support.stand_ins import serving
from tests.support.tiny_models import POSITIONS, save_tiny_model

pytestmark = pytest.mark.models
INPUTS = ["the food was not good", "bad", ("it is slow", "the service was fine"), "good " * 60, "", "slow", "it is bad"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Path(save_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "albert", "gpt2"])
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


@pytest.fixture
def local_hub(tiny, tmp_path, monkeypatch):
    """Serves `team/new`, and `team/old`, whose safetensors exist only in the hub bot's pull request."""
    from huggingface_hub import constants

    files = {path.name: path.read_bytes() for path in tiny.iterdir()}
    state = {"down": False}

    def answer(request):
        path = request.path.split("?")[0]
        if state["down"]:
            return 503, {}
        if "/team/" not in path:
            return 404, {}, {"X-Error-Code": "RepoNotFound"}
        if path.endswith("/discussions"):
            proposal = {
                "title": "",
                "status": "open",
                "num": 4,
                "isPullRequest": True,
                "author": {"name": "SFconvertbot"},
            }
            proposal |= {"repo": {"name": "team/old", "type": "model"}, "createdAt": "2024-01-01T00:00:00.000Z"}
            return {"count": 1, "start": 0, "discussions": [proposal]}
        if path.startswith("/api/"):
            pickled_only = path.endswith("old/revision/main")
            names = ["config.json"] if pickled_only else list(files)
            siblings = [{"rfilename": name} for name in [*names, "pytorch_model.bin", "own.py"]]
            return {"id": "team/model", "sha": ("b" if pickled_only else "a") * 40, "siblings": siblings}
        content = files[path.rsplit("/", 1)[1]]
        return 200, content, {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(content).hexdigest()}

    with serving(answer) as service:
        monkeypatch.setattr(constants, "ENDPOINT", service.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", service.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        service.state = state
        yield service


@pytest.mark.parametrize("name", ["team/new", "team/old"])
def test_a_hub_model_is_fetched_lazily_and_then_needs_no_hub(local_hub, tiny, name):
    def fetched():
        return {request.path.rsplit("/", 1)[1] for request in local_hub.requests if "/resolve/" in request.path}

    classifier = HuggingFaceClassifier(name)
    assert (classifier.revision, fetched()) == ("a" * 40, {"config.json"})
    scores = classifier.scores(["good"])
    assert scores == HuggingFaceClassifier(str(tiny)).scores(["good"])
    assert fetched() == {path.name for path in tiny.iterdir()}

    local_hub.state["down"] = True
    assert HuggingFaceClassifier(name).scores(["good"]) == scores


def test_an_unknown_model_and_an_unreachable_hub_each_take_one_request(local_hub):
    with pytest.raises(RunError, match="Check the spelling"):
        hub.locate("nobody/nothing")
    local_hub.state["down"] = True
    with pytest.raises(hub.Unavailable, match="could not be reached"):
        hub.locate("team/new")
    assert len(local_hub.requests) == 2


@given(st.lists(st.integers(1, 300)))
def test_batches_hold_every_input_once_within_the_budget(lengths):
    batches = hub.length_sorted_batches(lengths, 256)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= 256 for batch in batches)
