"""Floors and allowed drops on metrics, and thresholds for single-label suites."""

import json
from xml.etree import ElementTree

import pytest

from benchmarks import metric_limits
from seal_runner.decision import DecisionRule, threshold_change
from seal_runner.files import read_suite, render_suite
from seal_runner.limits import propose_limits
from seal_runner.suite import Limit
from tests.support.runner import run_suite, write_lines, write_suite

LABELS = ["fine", "rude"]
# Ten rude texts, then thirty fine ones.
CASES = [{"id": str(n), "inputs": [f"text {n}"], "expect": [LABELS[n < 10]]} for n in range(40)]


def suite_with(folder, *limits, cases=CASES, **manifest):
    return write_suite(
        folder / "suite", cases, **{"labels": LABELS, "gate": {"rule": "none", "metrics": limits}, **manifest}
    )


def flagging(folder, flagged, doubted=()):
    """P(rude) is 0.9 for the flagged texts, 0.35 for the doubted ones, and otherwise 0.1."""
    chances = {n: 0.9 if n in flagged else 0.35 if n in doubted else 0.1 for n in range(40)}
    lines = [{"input": f"text {n}", "scores": {"fine": 1 - p, "rude": p}} for n, p in chances.items()]
    return "--predictions", write_lines(folder / "predictions.jsonl", lines)


def test_a_floor_holds_to_the_case_and_needs_no_baseline(tmp_path):
    suite = suite_with(tmp_path, {"metric": "recall", "label": "rude", "min": 0.7})
    assert run_suite(suite, *flagging(tmp_path, range(7))).status == 0
    done = run_suite(suite, *flagging(tmp_path, range(6)), "--json")
    assert (done.status, done.json["reasons"]) == (1, ["Recall of “rude” is 60.0%, under its floor of 70.0%"])
    assert done.json["metrics"]["per_label"]["rude"] == {"recall": 0.6, "precision": 1, "f1": 0.75}
    assert (done.json["metrics"]["accuracy"], done.json["invalid"]) == (0.9, 0)


def test_a_collapse_in_recall_fails_beside_a_rule_that_sees_no_more_failures(tmp_path):
    suite = suite_with(tmp_path, {"metric": "recall", "label": "rude", "max_drop": 0.1})
    run_suite(suite, *flagging(tmp_path, [*range(8), *range(30, 36)]), "--add-baseline")
    assert run_suite(suite, *flagging(tmp_path, range(7)), "--rule", "more-failures").status == 0
    done = run_suite(suite, *flagging(tmp_path, range(3)), "--rule", "more-failures")
    assert done.status == 1 and "fell by 50.0 points from the baseline's 80.0%, and 10 are allowed" in done.out


def test_a_drop_is_from_the_mean_of_the_builds_on_the_cases_that_they_have(tmp_path):
    limit = {"metric": "recall", "label": "rude", "max_drop": 0.15}
    suite = suite_with(tmp_path, limit, cases=CASES[5:])
    for flagged in (range(10), range(8)):
        run_suite(suite, *flagging(tmp_path, flagged), "--add-baseline")
    # Five new cases that it misses are not a drop.
    [result] = run_suite(suite_with(tmp_path, limit), *flagging(tmp_path, range(5, 9)), "--json").json["limits"]
    assert (result["value"], result["baseline"], result["drop"], result["passed"]) == (0.4, 0.8, pytest.approx(0), True)


def test_a_model_that_never_flags_fails_a_limit_on_precision(tmp_path):
    suite = suite_with(tmp_path, {"metric": "precision", "label": "rude", "min": 0.5})
    assert run_suite(suite, *flagging(tmp_path, ())).status == 1


def test_a_limit_on_one_test_sees_only_its_cases(tmp_path):
    cases = [{**case, "test": "first" if n < 5 else "rest"} for n, case in enumerate(CASES)]
    limit = {"metric": "accuracy", "test": "first", "min": 1}
    suite = suite_with(tmp_path, limit, cases=cases, tests=[{"name": "first"}, {"name": "rest"}])
    assert [run_suite(suite, *flagging(tmp_path, flagged)).status for flagged in (range(5), range(1, 10))] == [0, 1]


@pytest.mark.parametrize(("labels", "status"), [(LABELS, 1), ([*LABELS, "spam"], 0)])
def test_a_baseline_of_statuses_gives_the_metrics_that_it_can(tmp_path, labels, status):
    suite = suite_with(tmp_path, {"metric": "precision", "label": "rude", "max_drop": 0.1}, labels=labels)
    (suite / "baseline.json").write_text(json.dumps({"format": 1, "cases": {case["id"]: "pass" for case in CASES}}))
    done = run_suite(suite, *flagging(tmp_path, range(20)))
    assert done.status == status and ("its drop was not checked" in done.out) == (status == 0)


def test_labels_with_commas_are_counted_in_exact_matches(tmp_path):
    labels = ["food", "food, drink", "price"]
    cases = [{"id": "a", "inputs": ["a"], "expect": ["price"]}, {"id": "b", "inputs": ["b"], "expect": ["food"]}]
    suite = write_suite(tmp_path, cases, [{"name": "main", "match": "exact"}], labels=labels)
    answers = [{"input": "a", "labels": ["price", "food, drink"]}, {"input": "b", "labels": ["food"]}]
    found = run_suite(suite, "--predictions", write_lines(tmp_path / "p", answers), "--json").json["metrics"]
    assert [found["per_label"][label]["precision"] for label in labels] == [1, 0, 1]


def test_every_report_shows_the_metrics_and_the_broken_limit(tmp_path):
    suite = suite_with(tmp_path, {"metric": "macro_f1", "min": 0.9})
    files = {flag: tmp_path / flag for flag in ("junit", "markdown", "html")}
    done = run_suite(suite, *flagging(tmp_path, range(5)), *(f"--{flag}={path}" for flag, path in files.items()))
    for text in (done.out, *(path.read_text() for path in files.values())):
        assert "0.795" in text and "at least 0.900" in text and "Recall of “rude”" in text
    assert ElementTree.parse(files["junit"]).getroot().get("failures") == "1"


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"metric": "auc", "min": 0.5}, "must be one of accuracy"),
        ({"min": 0.5}, '"metric" is missing'),
        ({"metric": "recall", "min": 0.5}, "needs one of the labels"),
        ({"metric": "accuracy", "label": "rude", "min": 0.5}, "over all labels"),
        ({"metric": "accuracy"}, "needs a floor"),
        ({"metric": "accuracy", "min": 90}, "between 0 and 1"),
        ({"metric": "accuracy", "min": 0.5, "maxdrop": 0.1}, '"maxdrop" is not a key'),
        ({"metric": "accuracy", "min": 0.5, "test": "gone"}, 'names "gone"'),
        ("accuracy", "expected a JSON object"),
    ],
)
def test_a_bad_limit_is_named(tmp_path, limit, message):
    done = run_suite(suite_with(tmp_path, limit), *flagging(tmp_path, ()))
    assert done.status == 2 and message in done.err


def test_limits_make_format_2_and_come_back_as_they_were_written(tmp_path):
    limits = [{"metric": "f1", "label": "rude", "test": "main", "min": 0, "max_drop": 0.05}]
    written = json.loads(render_suite(read_suite(suite_with(tmp_path, gate={"metrics": limits})))["manifest.json"])
    assert (written["format"], written["gate"]) == (2, {"rule": "more-failures", "metrics": limits})


def test_a_threshold_decides_a_single_label_and_is_inherited_from_the_baseline(tmp_path):
    suite, model = suite_with(tmp_path), flagging(tmp_path, range(3), doubted=range(3, 10))

    def recall(*flags):
        return run_suite(suite, *model, "--json", *flags).json["metrics"]["per_label"]["rude"]["recall"]

    assert [recall(), recall("--threshold", "rude=0.3"), recall("--threshold", "rude=0.95")] == [0.3, 1, 0]
    run_suite(suite, *model, "--threshold", "rude=0.3", "--add-baseline")
    assert [recall(), recall("--threshold", "rude=0.5")] == [1, 0.3]
    # An older runner would pass over the threshold, so it must refuse the file.
    assert json.loads((suite / "baseline.json").read_text())["format"] == 2
    bare = run_suite(suite, *model, "--threshold", "0.9")
    assert bare.status == 0 and "Give LABEL=0.9" in bare.err


def test_an_inherited_threshold_is_stated_once(tmp_path):
    suite, model = suite_with(tmp_path), flagging(tmp_path, range(3), doubted=range(3, 10))
    run_suite(suite, *model, "--threshold", "rude=0.3", "--abstain-below", "0.55", "--add-baseline")
    said = " ".join(run_suite(suite, *model, "--json").json["notes"])
    assert "Thresholds are the baseline's (rude from 0.3)" in said
    assert (said.count("0.3"), said.count("abstains"), said.count("0.55")) == (1, 1, 1)
    mixed = " ".join(run_suite(suite, *model, "--json", "--threshold", "fine=0.9").json["notes"])
    assert "Thresholds: fine from 0.9. Other thresholds are the baseline's (rude from 0.3)" in mixed


def test_a_threshold_is_not_inherited_for_a_label_that_nothing_uses_any_more(tmp_path):
    suite, model = suite_with(tmp_path, labels=[*LABELS, "retired"]), flagging(tmp_path, range(3))
    run_suite(suite, *model, "--threshold", "rude=0.3", "--threshold", "retired=0.2", "--add-baseline")
    assert "retired from" not in " ".join(run_suite(suite, *model, "--json").json["notes"])
    run_suite(suite, *flagging(tmp_path, range(4)), "--add-baseline")
    assert json.loads((suite / "baseline.json").read_text())["thresholds"] == {"rude": 0.3}


def test_a_change_among_many_thresholds_names_the_one_that_changed():
    before = DecisionRule("abcdefgh", True, dict.fromkeys("abcdefgh", 0.4))
    after = DecisionRule("abcdefgh", True, {**before.thresholds, "h": 0.2})
    assert [side[:10] for side in threshold_change(before, after).split(" → ")] == ["h from 0.4", "h from 0.2"]


def test_an_abstention_fails_its_case_and_is_no_false_alarm(tmp_path):
    suite, model = suite_with(tmp_path), flagging(tmp_path, range(8), doubted=range(8, 14))
    run_suite(suite, *model, "--abstain-below", "0.7", "--add-baseline")
    found = run_suite(suite, *model, "--json").json
    assert (found["abstained"], found["tests"][0]["failures"]) == (6, 6)
    assert found["metrics"]["per_label"]["fine"]["precision"] == 1
    assert run_suite(suite, *model, "--json", "--abstain-below", "0").json["abstained"] == 0
    assert "from 0 to 1" in run_suite(suite, *model, "--abstain-below", "70").err


def test_limits_are_proposed_for_rare_labels_and_tighten_with_their_cases():
    recall, macro = Limit("recall", "rude", max_drop=0.1), Limit("macro_f1", max_drop=0.05)
    assert propose_limits({"fine": 620, "rude": 240}) == [macro, recall]
    assert propose_limits({"fine": 620, "rude": 60})[1].max_drop == 0.2
    for balanced in ({"a": 300, "b": 260}, {"a": 22, "b": 11}, {"a": 500, "b": 3}, {}):
        assert propose_limits(balanced) == []


def test_on_real_tweets_the_proposed_limits_fail_a_lost_class_and_pass_a_better_model(shared_data):
    labels, answers = metric_limits.models()
    suite = metric_limits.suite_of(labels)
    for name in ("linear", "linear, balanced"):
        baseline = metric_limits.judged(suite, answers[name]).as_baseline()
        passed = {model for model in answers if metric_limits.judged(suite, answers[model], baseline).verdict.passed}
        assert "published" in passed
        assert not passed & {"linear, on 40% of the offensive rows", "never flags", "always flags"}
