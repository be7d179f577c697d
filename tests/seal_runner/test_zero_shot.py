from dataclasses import replace

import pytest

from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import load_predictor
from seal_runner.adapters.zero_shot import ZERO_SHOT, hypotheses
from seal_runner.errors import RunError
from tests.support.runner import TEXTS, run_suite, write_lines, write_suite
from tests.support.tiny_models import NLI_LABELS, ZERO_SHOT_MODEL, save_tiny_model

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    numbers = {label: index for index, label in enumerate(NLI_LABELS)}
    folder = save_tiny_model(tmp_path_factory.mktemp("nli"), labels=NLI_LABELS, label2id=numbers)
    return ModelSpec(folder, ZERO_SHOT, labels={"good": "", "bad": "", "slow": ""})


def pipeline_for(spec):
    import torch
    import transformers

    return transformers.pipeline("zero-shot-classification", spec.name, dtype=torch.float32, device="cpu")


def assert_equal_to(pipeline, spec, texts, **options):
    output = load_predictor(spec).predict(texts)
    asked = [description or label for label, description in spec.labels.items()]
    for ours, theirs in zip(output.predictions, pipeline(texts, asked, **options), strict=True):
        expected = dict(zip(theirs["labels"], theirs["scores"], strict=True))
        assert list(ours.scores) == list(spec.labels)
        assert list(ours.scores.values()) == pytest.approx([expected[one] for one in asked], abs=1e-4)
    return output


def test_a_real_models_probabilities_equal_the_pipelines():
    spec = ModelSpec(ZERO_SHOT_MODEL, ZERO_SHOT, labels={"sport": "", "money": "about business", "science": ""})
    texts = ["Shares fell after the merger.", "She scored twice.", "The club was sold to a bank for its {} stadium."]
    pipeline = pipeline_for(spec)
    output = assert_equal_to(pipeline, spec, texts)
    assert [max(one.scores, key=one.scores.get) for one in output.predictions[:2]] == ["money", "sport"]
    assert_equal_to(pipeline, replace(spec, multi_label=True), texts, multi_label=True)


def test_three_classes_a_lone_label_an_own_hypothesis_and_long_texts_equal_the_pipeline_too(tiny):
    pipeline = pipeline_for(tiny)
    pipeline.tokenizer.model_max_length = pipeline.model.config.max_position_embeddings
    texts = ["the food was good", "the service is slow and " * 20, *(f"it is {'not ' * n}fine" for n in range(90))]
    assert assert_equal_to(pipeline, tiny, texts).truncated[:3] == [False, True, False]
    assert_equal_to(pipeline, replace(tiny, multi_label=True), texts[:3], multi_label=True)
    assert_equal_to(pipeline, replace(tiny, labels={"good": ""}), texts[:3])
    # It is over half of what the model reads, so cutting the longer of the two would reach it.
    long = "the food was fine and the service was fine and it is {}"
    assert_equal_to(pipeline, replace(tiny, options={"hypothesis": long}), texts[:3], hypothesis_template=long)


def test_a_pair_is_one_premise(tiny):
    pair, joined = load_predictor(tiny).predict([("the food", "was good"), "the food was good"]).predictions
    assert pair.scores == pytest.approx(joined.scores)


def test_a_hypothesis_comes_from_the_description_or_else_the_name():
    labels = {"a{}": "", "b": "about\n sport", "c": "The writer is angry."}
    assert list(hypotheses(labels).values()) == ["This example is a{}.", "This example is about sport.", labels["c"]]
    assert hypotheses(labels, "{label}: {} {x}")["b"] == "b: about sport {x}"
    assert hypotheses({"1": "", "2": ""}, "It has {} stars.")["2"] == "It has 2 stars."


def test_the_revision_follows_whatever_changes_the_answers(tiny):
    changes = [
        {},
        {"labels": {"good": "", "bad": ""}},
        {"labels": {"bad": "", "good": ""}},
        {"labels": {"good": "fine", "bad": ""}},
        {"labels": {"fine": "", "bad": ""}},
        {"multi_label": True},
        {"options": {"hypothesis": "It is {}."}},
        {"options": {"describe": ["good=fine"]}},
        {"kind": "huggingface"},
    ]
    revisions = [load_predictor(replace(tiny, **change)).info.revision for change in changes]
    assert len(set(revisions)) == len(changes)
    assert load_predictor(ModelSpec.from_json(tiny.to_json())).info.revision == revisions[0]


def test_a_hub_model_is_found_again_by_its_revision():
    spec = ModelSpec(ZERO_SHOT_MODEL, ZERO_SHOT, labels={"good": "", "bad": ""})
    info = load_predictor(spec).info
    assert load_predictor(replace(spec, revision=info.revision)).info == info
    assert load_predictor(replace(spec, name=f"{spec.name}@{info.revision}")).info == info


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": {}}, "there are none"),
        ({"labels": {"0": "", "LABEL_1": ""}}, "tell it nothing"),
        ({"labels": {"good": "fine " * 40, "bad": ""}}, '"good" is longer than the 24 tokens'),
        ({"options": {"hypothesis": "It is good."}}, "where the label goes"),
        ({"options": {"describe": ["god=fine"]}}, "--describe takes LABEL=TEXT"),
        ({"task": "question_answering"}, "cannot answer questions"),
    ],
)
def test_what_cannot_be_asked_is_refused(tiny, change, message):
    with pytest.raises(RunError, match=message):
        load_predictor(replace(tiny, **change)).predict(["good"])


def test_an_ordinary_classifier_is_no_zero_shot_model(tiny, tmp_path):
    with pytest.raises(RunError, match="not an NLI model"):
        load_predictor(replace(tiny, name=save_tiny_model(tmp_path)))


def test_the_runner_asks_about_the_suites_labels(tiny, tmp_path):
    flags = ["--describe", "negative=bad", "--describe", "positive=good", "--hypothesis", "it is {}"]
    spec = replace(tiny, labels={"negative": "bad", "positive": "good"}, options={"hypothesis": "it is {}"})
    scores = [one.scores for one in load_predictor(spec).predict(list(TEXTS)).predictions]
    cases = [{"id": t, "inputs": [t], "expect": [max(s, key=s.get)]} for t, s in zip(TEXTS, scores, strict=True)]
    result = run_suite(write_suite(tmp_path, cases), "--zero-shot", tiny.name, *flags, "--json")
    assert (result.status, result.json["metrics"]["accuracy"]) == (0, 1)


@pytest.mark.parametrize(("one", "advice"), [("good", "--zero-shot"), (["good", "fine"], "--label-map")])
def test_an_nli_model_on_single_texts_points_to_zero_shot(tmp_path, one, advice):
    folder = write_suite(tmp_path, [{"id": "a", "inputs": [one], "expect": ["positive"]}])
    answers = write_lines(tmp_path / "p.jsonl", [{"input": one, "scores": dict.fromkeys(NLI_LABELS, 1 / 3)}])
    result = run_suite(folder, "--predictions", answers)
    assert result.status == 2
    assert [flag for flag in ("--zero-shot", "--label-map") if flag in result.err] == [advice]
