"""The label mapping and the decision rule, on one prediction and on columns of many."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seal_analysis.answers import read_answers
from seal_runner.decision import AnswerKind, DecisionRule
from seal_runner.errors import RunError
from seal_runner.mapping import LabelsUnclear, complete_mapping, map_prediction, map_scores
from seal_runner.predictions import Prediction

ABC = ("a", "b", "c")
THEIRS = ("w", "x", "y", "z")
TENTHS = st.integers(0, 10).map(lambda tenths: tenths / 10)


def answer(scores, **rule):
    kind, labels = DecisionRule(ABC, **rule).decide(Prediction(dict(zip(ABC, scores, strict=True))))
    return "".join(labels) if kind == AnswerKind.LABELS else kind.name.lower()


@pytest.mark.parametrize(
    ("scores", "rule", "expected"),
    [
        ([0.2, 0.4, 0.4], {}, "b"),
        ([0.3, 0.1 + 0.2, 0.1], {}, "a"),
        ([0, 0, 0], {}, "invalid"),
        ([1e-9, 3e-9, 2e-9], {}, "b"),
        ([0.6, 0.1, 0.3], {"thresholds": {"c": 0.3}}, "c"),
        ([0.6, 0.11, 0.29], {"thresholds": {"c": 0.3}}, "a"),
        ([0.1, 0.2, 0.7], {"thresholds": {"c": 0.8}}, "b"),
        ([0.35, 0.25, 0.4], {"thresholds": {"b": 0.2, "c": 0.2}}, "c"),
        ([0.3, 0.4, 0.3], {"thresholds": dict.fromkeys(ABC, 0.9)}, "b"),
        ([0.5, 0.3, 0.2], {"abstain_below": 0.6}, "abstained"),
        ([0.6, 0.3, 0.1], {"abstain_below": 0.6}, "a"),
        ([0.5, 0.49, 0.9], {"multi_label": True}, "ac"),
        ([0.5, 0.49, 0.9], {"multi_label": True, "thresholds": {"b": 0.4, "c": 0.95}}, "ab"),
        ([0, 0, 0], {"multi_label": True}, ""),
    ],
)
def test_the_rule_on_worked_examples(scores, rule, expected):
    assert answer(scores, **rule) == expected


def test_a_threshold_reaches_the_label_that_a_binary_pipeline_did_not_name():
    rule = DecisionRule(("fine", "offensive"), thresholds={"offensive": 0.3})
    assert [rule.decide(Prediction({"fine": p})).labels for p in (0.65, 0.75)] == [("offensive",), ("fine",)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"thresholds": {"d": 0.5}}, 'names "d"'),
        ({"thresholds": {"a": 30}}, "from 0 to 1"),
        ({"abstain_below": float("nan")}, "from 0 to 1"),
        ({"abstain_below": 0.5, "multi_label": True}, "cannot abstain"),
    ],
)
def test_senseless_thresholds_are_named(rule, message):
    with pytest.raises(RunError, match=message):
        DecisionRule(ABC, **rule).check()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"w": 0.1, "x": 0.2, "y": 0.1, "z": 0.6}, {"a": 0.75, "b": 0.25}),
        ({"w": 0, "x": 0, "y": 0, "z": 1}, {"a": 0, "b": 0}),
        ({"w": 0.9, "x": 0.8, "y": 0.1, "z": 0.6}, {"a": 0.9, "b": 0.1}),
        ({"y": 0.52}, {"b": 0.52}),
        ({"z": 0.5, "y": 0.3}, {"b": 0.6}),
    ],
)
def test_shares_add_up_and_are_rescaled_but_independent_scores_are_not(scores, expected):
    mapping = {"w": "a", "x": "a", "y": "b", "z": None}
    assert map_scores(scores, mapping, multi_label=False) == pytest.approx(expected)


@settings(max_examples=300)
@given(
    rows=st.lists(st.lists(st.integers(0, 4), min_size=4, max_size=4), min_size=1, max_size=8),
    as_shares=st.booleans(),
    targets=st.lists(st.sampled_from([*ABC, None]), min_size=4, max_size=4).filter(any),
    multi_label=st.booleans(),
    thresholds=st.dictionaries(st.sampled_from(ABC), TENTHS),
    abstain_below=st.none() | TENTHS,
)
def test_a_million_rows_would_be_decided_as_each_one_is(
    rows, as_shares, targets, multi_label, thresholds, abstain_below
):
    """Small whole numbers make ties, and scores that sit exactly on a threshold."""
    scores = np.array([[n / (max(sum(row), 1) if as_shares else 4) for n in row] for row in rows])
    mapping, rule = dict(zip(THEIRS, targets, strict=True)), DecisionRule(ABC, multi_label, thresholds, abstain_below)
    together = read_answers(scores, rule, model_labels=THEIRS, mapping=mapping)
    for row, own in enumerate(scores.tolist()):
        alone = map_prediction(Prediction(dict(zip(THEIRS, own, strict=True))), mapping, multi_label=multi_label)
        assert rule.decide(alone) == (together.kinds[row], tuple(np.array(ABC)[together.given[row]]))
        assert together.scores[row] == pytest.approx([min(alone.scores.get(label, 0), 1) for label in ABC], abs=1e-6)


def test_a_mapping_is_completed_only_where_that_is_certain():
    labels = ["negative", "positive"]
    assert complete_mapping(["NEG", "POS", "mixed"], labels, {"mixed": None})["NEG"] == "negative"
    assert complete_mapping(["0", "1"], labels, {"0": "negative"})["1"] == "positive"
    assert complete_mapping(["NEG", "POS", "mixed"], labels, {}, may_add=True)["mixed"] == "mixed"
    assert complete_mapping(["cat", "dog"], [], {}) == {"cat": "cat", "dog": "dog"}
    for theirs, pairs in [(["0", "1"], {"0": "positive"}), (["LABEL_0", "LABEL_1"], {}), (["NEG", "mixed"], {})]:
        with pytest.raises(LabelsUnclear):
            complete_mapping(theirs, labels, pairs, may_add=True)
