import csv
import json

import pytest

from seal_runner.alignment import DEFAULT_BAND, align
from seal_runner.errors import RunError
from seal_runner.files import read_suite
from seal_runner.judge import judge_case, normalise_answer, rule_for
from seal_runner.predictions import Prediction, parse_prediction
from seal_runner.suite import QUESTION_ANSWERING, Case, Suite, Test
from tests.support.runner import run_suite

THREE = Suite("s", ("negative", "neutral", "positive"), (), ())
QUESTIONS = Suite("s", (), (), (), task=QUESTION_ANSWERING)


def outcome(test, answers, expect=(), suite=THREE, thresholds=None):
    """A bare number is P(positive) of a binary model."""
    raw = [{"negative": 1 - one, "positive": one} if isinstance(one, float) else one for one in answers]
    predictions = {str(at): parse_prediction(one, "here") for at, one in enumerate(raw)}
    case = Case("a", "t", tuple(predictions), tuple(expect))
    return judge_case(suite, test, rule_for(suite, test, thresholds), case, predictions)


def test_checklist_gives_the_published_failures(shared_data):
    folder = shared_data / "checklist"
    done = run_suite(folder / "sentiment", "--predictions", folder / "distilbert_predictions.jsonl", "--json")
    with (folder / "expected.csv").open() as file:
        expected = [(row["test"], int(row["cases"]), int(row["failures"])) for row in csv.DictReader(file)]
    assert [(test["name"], test["cases"], test["failures"]) for test in done.json["tests"]] == expected
    assert done.status == 0


def test_the_neutral_band_is_checklists(shared_data):
    folder = shared_data / "checklist"
    with (folder / "distilbert_predictions.jsonl").open() as file:
        published = {row["input"]: row["scores"] for row in map(json.loads, file)}
    positive = {
        text: 0.5 + (s["positive"] - s["negative"]) / 3 if s["neutral"] else s["positive"]
        for text, s in published.items()
    }
    binary = {text: Prediction({"NEGATIVE": 1 - p, "POSITIVE": p}) for text, p in positive.items()}
    banded = align(read_suite(folder / "sentiment"), binary, neutral_band=DEFAULT_BAND).predictions
    assert max(abs(banded[t].scores[label] - p) for t, s in published.items() for label, p in s.items()) < 1e-5


def test_a_suites_band_leaves_a_three_class_model_alone():
    suite = Suite("s", THREE.labels, (), (), neutral_band=DEFAULT_BAND)
    given = {"a": Prediction({"negative": 0.45, "neutral": 0.05, "positive": 0.5})}
    assert align(suite, given).predictions == given
    with pytest.raises(RunError, match="exactly two"):
        align(suite, given, neutral_band=DEFAULT_BAND)


def test_mft_needs_every_input_to_get_an_accepted_label():
    assert outcome(Test("t"), [0.9, "neutral"], ["neutral", "positive"]).status == "pass"
    assert outcome(Test("t"), [0.9, 0.2, 0.8], ["positive"]).failed_at == (1,)


def test_a_tie_does_not_depend_on_the_order_of_keys():
    for scores in ({"positive": 0.5, "negative": 0.5}, {"negative": 0.5, "positive": 0.5}):
        assert outcome(Test("t"), [scores], ["negative"]).status == "pass"


@pytest.mark.parametrize(
    ("answer", "expect", "thresholds", "status"),
    [
        ({"negative": 0.7, "neutral": 0.5, "positive": 0.1}, ["neutral", "negative"], None, "pass"),
        ({"negative": 0.7, "neutral": 0.6}, ["negative"], None, "fail"),
        ({"negative": 0.7, "neutral": 0.6}, ["negative"], {"neutral": 0.65}, "pass"),
        ({"negative": 0.2}, [], None, "pass"),
        ({"label": ["positive", "neutral"]}, ["neutral", "positive"], None, "pass"),
        ({"label": []}, ["neutral"], None, "fail"),
    ],
)
def test_an_exact_match_compares_label_sets(answer, expect, thresholds, status):
    assert outcome(Test("t", match="exact"), [answer], expect, thresholds=thresholds).status == status


@pytest.mark.parametrize(
    ("answers", "status"),
    [
        ([0.99, 0.6], "pass"),
        ([0.54, 0.46], "pass"),
        ([0.55, 0.45], "pass"),
        ([0.56, 0.45], "fail"),
        ([0.9, 0.9, 0.1], "fail"),
        (["positive", "negative"], "fail"),
        ([["positive", "neutral"], ["neutral", "positive"]], "pass"),
        ([[], ["positive"]], "fail"),
        ([["positive"], []], "fail"),
        ([{"negative": 0.5, "neutral": 0.3, "positive": 0.2}, {"negative": 0.45, "positive": 0.55}], "pass"),
    ],
)
def test_inv_needs_both_a_new_label_and_a_real_move(answers, status):
    assert outcome(Test("t", "inv"), answers).status == status


def test_inv_reads_a_binary_models_top_score_as_both_probabilities():
    binary, first = Suite("s", ("negative", "positive"), (), ()), {"label": "positive", "score": 0.52}
    for score, status in [(0.52, "pass"), (0.6, "fail")]:
        assert outcome(Test("t", "inv"), [first, {"label": "negative", "score": score}], suite=binary).status == status


@pytest.mark.parametrize(
    ("direction", "answers", "status"),
    [
        ("up", [0.8, 0.7], "pass"),
        ("up", [0.8, 0.95, 0.69], "fail"),
        ("up", [0.1, 0.0], "skip"),
        ("up", [0.95, 0.99], "pass"),
        ("down", [0.3, 0.41], "fail"),
        ("down", [0.3, 0.0], "pass"),
        ("down", [0.9, 1.0], "skip"),
        ("down", [0.5], "skip"),
    ],
)
def test_dir_skips_what_could_not_fail(direction, answers, status):
    assert outcome(Test("t", "dir", label="positive", direction=direction), answers).status == status


def test_dir_refuses_to_guess_a_missing_probability():
    with pytest.raises(RunError, match="does not give it"):
        outcome(Test("t", "dir", label="positive", direction="up"), [0.6, {"negative": 0.51}])


def test_answers_are_compared_as_squad_does():
    assert normalise_answer("  The U.S.  Army's theatre!") == "us armys theatre"
    assert outcome(Test("t"), ["the Doctor."], ["doctor"], QUESTIONS).status == "pass"
    assert outcome(Test("t"), ["doctor Ann"], ["doctor"], QUESTIONS).status == "fail"
    assert outcome(Test("t", "inv"), [{"Ann": 0.9}, {"ann.": 0.3}], suite=QUESTIONS).status == "pass"
    assert outcome(Test("t", "inv"), [{"Ann": 0.9}, {"Bob": 0.8}], suite=QUESTIONS).status == "fail"


def test_merged_classes_add_up_unless_the_labels_are_independent():
    stars = {"a": Prediction({"1 star": 0.4, "4 stars": 0.3, "5 stars": 0.3})}
    mapping = {"1 star": "negative", "4 stars": "positive", "5 stars": "positive"}
    assert align(THREE, stars, mapping).predictions["a"].scores == {"negative": 0.4, "positive": 0.6}
    independent = Suite("s", THREE.labels, (Test("t", match="exact"),), ())
    assert align(independent, stars, mapping).predictions["a"].scores == {"negative": 0.4, "positive": 0.3}
