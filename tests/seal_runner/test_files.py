import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_runner.errors import RunError
from seal_runner.files import digest, parse_suite, render_suite
from seal_runner.predictions import parse_prediction
from seal_runner.suite import Case, Gate, Suite, Test
from tests.support.runner import TEXTS, run_suite, write_lines, write_predictions, write_suite

CASE = {"id": "a", "inputs": ["great"], "expect": ["positive"]}
texts = st.text() | st.sampled_from(["a\u2028b", "a\x85b", "NA", "\r\n"])
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["label", "score", "scores", "input"]), inner),
    max_leaves=6,
)


@given(st.lists(texts | st.tuples(texts, texts), min_size=1, max_size=5), st.booleans())
def test_a_suite_survives_writing_and_reading(inputs, pinned):
    tests = (Test("t", "dir", "Logic", 0.0, tolerance=0.2, label="a", direction="up"),)
    cases = (Case("1", "t", tuple(inputs), pinned=pinned, group="g", source={"b": 1, "a": [{"y": 1, "x": 2}]}),)
    suite = Suite("名", ("a", "b"), tests, cases, gate=Gate("margin", margin=0.1), neutral_band=(0.4, 0.6))
    manifest, lines = render_suite(suite).values()
    assert parse_suite(manifest, lines) == suite
    assert digest(parse_suite(json.dumps(json.loads(manifest)), lines.replace("\n", "\r\n"))) == digest(suite)


@given(json_values, st.sampled_from(["id", "test", "inputs", "expect", "pinned", "group"]))
def test_any_json_is_read_or_refused(value, key):
    manifest = json.dumps({"format": 1, "labels": ["positive"], "tests": [{"name": "t"}]})
    with contextlib.suppress(RunError):
        assert len(parse_suite(manifest, json.dumps({**CASE, "test": "t", key: value})).cases) == 1
    with contextlib.suppress(RunError):
        assert all(-0.01 < score < 1.01 for score in parse_prediction(value, "here").scores.values())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "has format 3"),
        ({"cases": []}, "no cases"),
        ({"cases": [CASE, CASE]}, 'case id "a" is used more than once'),
        ({"cases": [{**CASE, "test": "other"}]}, "which the manifest lacks"),
        ({"cases": [{**CASE, "expect": ["joy"]}]}, 'unknown label "joy"'),
        ({"cases": [{**CASE, "expect": []}]}, "could never pass"),
        ({"cases": [{**CASE, "inputs": "great"}]}, 'line 1: "inputs" must be a list'),
        ({"cases": [{**CASE, "inputs": [["a", "b", "c"]]}]}, "a list of two strings"),
        ({"cases": [{**CASE, "pinned": "false"}]}, "true or false"),
        ({"tests": [{"name": "main", "kind": "fuzz"}]}, "one of mft, inv, dir"),
        ({"tests": [{"name": "main", "kind": "dir", "label": "positive"}]}, "the direction"),
        ({"tests": [{"name": "main", "max_failure_rate": 10}]}, "between 0 and 1"),
        ({"gate": {"rule": "never"}}, "The gate's rule"),
    ],
)
def test_a_malformed_suite_is_refused(tmp_path, changes, message):
    done = run_suite(write_suite(tmp_path, **changes), "--predictions", write_predictions(tmp_path / "p"))
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", 'missing a prediction for 1 of 1 input:\n  "great"'),
        ('{"input": "great", "label": "joy"}', 'Unknown label from the model: ["joy"]'),
        ('{"input": "great", "scores": {"LABEL_0": 0.1, "LABEL_1": 0.9}}', "--label-map"),
        ('{"input": "great", "scores": {"positive": NaN}}', "Scores are probabilities"),
        ('{"input": "great", "scores": {"positive": 4.2}}', "Scores are probabilities"),
        ('{"input": "great", "scores": [0.1, 0.9]}', 'expected "scores"'),
        ('{"input": "great", "label": null}', 'expected "scores"'),
        ('{"label": "positive"}', "never by position"),
        ('{"input": "great", "lab', "line 1 is not valid JSON"),
        ('{"input": "great", "label": "positive"}\n{"input": "great", "label": "negative"}', "a second, different"),
    ],
)
def test_bad_predictions_are_refused_and_save_nothing(tmp_path, line, message):
    (tmp_path / "p").write_text(line)
    suite = write_suite(tmp_path, [CASE])
    done = run_suite(suite, "--predictions", tmp_path / "p", "--save-baseline", tmp_path / "b", "--json")
    assert (done.status, done.json["passed"]) == (2, False)
    assert message in done.err
    assert not (tmp_path / "b").exists()


def test_written_inputs_come_back_in_any_order(tmp_path):
    cases = [{**CASE, "id": 1, "inputs": [["一", "b"], "一 b"]}, {**CASE, "id": 2, "inputs": ["一 b", "\ud83d\u2028"]}]
    suite = write_suite(tmp_path, cases)
    assert run_suite(suite, "--write-inputs", tmp_path / "in").status == 0
    inputs = [json.loads(line)["input"] for line in (tmp_path / "in").read_bytes().splitlines()]
    assert inputs == [["一", "b"], "一 b", "\ud83d\u2028"]
    answers = [{"input": one, "label": "NEGATIVE" if one == ["一", "b"] else "POSITIVE"} for one in [*inputs, "extra"]]
    done = run_suite(suite, "--predictions", write_lines(tmp_path / "p", answers[::-1]), "--json")
    assert done.json["tests"][0]["failing"] == ["1"]


def test_a_label_map_and_thresholds(tmp_path):
    suite = write_suite(tmp_path, tests=[{"name": "main", "match": "exact"}])
    scores = {"positive": {"LABEL_0": 0.1, "LABEL_1": 0.4}, "negative": {"LABEL_0": 0.9, "LABEL_1": 0.2}}
    file = write_lines(tmp_path / "p", [{"input": text, "scores": scores[label]} for text, label in TEXTS.items()])
    flags = ["--predictions", file, "--json", "--label-map", "LABEL_0=negative,LABEL_1=positive"]
    assert run_suite(suite, *flags).json["tests"][0]["failures"] == 2
    assert run_suite(suite, *flags, "--threshold", "positive=0.3", "--threshold", "0.8").json["details"] == {}
    assert "unknown label" in run_suite(suite, *flags, "--threshold", "joy=0.3").err
    assert "is mapped to" in run_suite(suite, *flags, "--label-map", "LABEL_1=joy").err
