"""Each form of a model's output, as the file that is sent."""

import json

import numpy as np
import pandas as pd
import pytest

from seal_client import SealError
from seal_client.predictions import predictions_file
from seal_client.tables import as_list

SCORES = np.array([[0.25, 0.75], [1, 0]])
BY_LABEL = [{"p_no": 0.25, "p_yes": 0.75}, {"p_no": 1, "p_yes": 0}]


def sent(predictions, labels=None, texts=None):
    outputs = as_list(predictions)
    lines = predictions_file(outputs, labels, texts or [f"text {row}" for row in range(len(outputs))]).splitlines()
    return [{name: cell for name, cell in json.loads(line).items() if name != "text"} for line in lines]


@pytest.mark.parametrize(
    ("predictions", "labels", "wanted"),
    [
        ([1, 0, 1], [-1, 0, 1, 2], None),
        ([0, 1], [1, 0], None),
        ([-1, 0, 1], [-1, 0, 1], [-1, 0, 1]),
        ([0, 2], [1, 2, 3], ["1", "3"]),
        ([1, 3], np.array([1.0, 2.0, 3.0]), [1, 3]),
        (np.array([1.0, 0.0]), None, [1, 0]),
        (np.array([1.0, 0.0]), ["no", "yes"], ["yes", "no"]),
        (np.array([True, False]), ["no", "yes"], ["yes", "no"]),
        ([0, 2], ["no", "yes"], None),
    ],
)
def test_a_number_is_a_label_or_a_position_and_never_a_guess(predictions, labels, wanted):
    if wanted is None:
        with pytest.raises(SealError, match="position"):
            sent(predictions, labels)
    else:
        assert [row["prediction"] for row in sent(predictions, labels)] == wanted


@pytest.mark.parametrize(
    ("predictions", "labels", "wanted"),
    [
        (SCORES, {1: "yes", 0: "no"}, BY_LABEL),
        (SCORES, {"1": "yes", "0": "no"}, BY_LABEL),
        (SCORES, {"yes": 1, "no": 0}, BY_LABEL),
        (pd.DataFrame(SCORES), [1, 0], [{"p_1": 0.25, "p_0": 0.75}, {"p_1": 1, "p_0": 0}]),
        ([1, 0], ["yes"], [{"p_yes": 1}, {"p_yes": 0}]),
        (SCORES[:, 1], "yes", [{"p_yes": 0.75}, {"p_yes": 0}]),
        (
            [[{"label": "yes", "score": 0.75}, {"label": "no", "score": 0.25}], [{"label": "no", "score": 1}]],
            None,
            BY_LABEL,
        ),
        ([{"sequence": "a", "labels": ["yes", "no"], "scores": [0.75, 0.25]}], None, BY_LABEL[:1]),
    ],
)
def test_scores_go_with_their_own_labels(predictions, labels, wanted):
    assert sent(predictions, labels) == wanted


def test_scores_that_were_cut_off_are_numbers():
    assert json.dumps(sent(SCORES > 0.5, ["no", "yes"])[0]) == '{"p_no": 0.0, "p_yes": 1.0}'


@pytest.mark.parametrize(
    ("predictions", "labels", "cause"),
    [
        (SCORES, {"no", "yes"}, "has no order"),
        (pd.DataFrame(SCORES, columns=["YES", "NO"]), ["no", "yes"], "name their own labels"),
        (pd.DataFrame({"text": ["fine"], "yes": [0.5]}), None, "“text” is not a number"),
        (np.ones((2, 2, 2)), ["no", "yes"], "“no” is not a number"),
    ],
)
def test_what_cannot_be_read_is_named(predictions, labels, cause):
    with pytest.raises(SealError, match=cause):
        sent(predictions, labels)


def test_what_the_site_would_only_warn_of_is_not_sent():
    texts = ["a film", "\na  film", "", None, float("nan"), pd.NA, "a film"]
    assert sent([0.5, 0.5 + 1e-8, 0, 0, 0, 0, 0.25], ["yes"], texts) == [{"p_yes": 0.5}, {"p_yes": 0.25}]
