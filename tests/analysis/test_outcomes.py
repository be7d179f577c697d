import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import log_loss

from seal_analysis.outcomes import NO_LABEL, compute_outcomes
from seal_platform.errors import BadInput
from seal_runner.intervals import wilson

ABC = ["a", "b", "c"]


def test_yelp_has_its_known_errors_and_scikit_learns_loss(shared_data):
    yelp = pd.read_csv(shared_data / "yelp/reviews.csv")
    scores = yelp[["p_negative", "p_positive"]].to_numpy()
    outcomes = compute_outcomes(scores, [[label] for label in yelp.label], ["negative", "positive"])
    assert outcomes.errors == 295
    assert outcomes.loss.mean() == pytest.approx(log_loss(yelp.label, scores / scores.sum(1)[:, None]), rel=1e-4)


def test_any_label_of_an_accepted_set_is_right():
    outcomes = compute_outcomes(np.array([[0.2, 0.5, 0.3]] * 2), [["a", "b"], ["a", "c"]], ABC)
    assert outcomes.wrong.tolist() == [False, True]
    assert outcomes.loss == pytest.approx(-np.log([0.7, 0.5]))
    assert (outcomes.expected.tolist(), outcomes.got.tolist()) == ([1, 2], [1, 1])


def test_multi_label_errors_name_the_missed_and_the_extra_label():
    scores = np.array([[0.9, 0.6, 0.1], [0.9, 0.2, 0.1], [0.1, 0.2, 0.7], [0.1, 0.1, 0.1], [0.1, 0.8, 0.1]])
    outcomes = compute_outcomes(scores, [["a", "b"], ["a", "b", "c"], [], [], ["a"]], ABC, "multi")
    assert outcomes.wrong.tolist() == [False, True, True, False, True]
    assert outcomes.expected.tolist() == [0, 2, NO_LABEL, NO_LABEL, 0]
    assert outcomes.got.tolist() == [0, NO_LABEL, 2, NO_LABEL, 1]


def test_unlabelled_and_set_aside_rows_leave_the_score():
    scores = np.array([[1.0, 0, 0]] * 4)
    outcomes = compute_outcomes(scores, [["a"], None, ["b"], ["c"]], ABC, set_aside=[False, False, True, False])
    assert outcomes.accuracy() == 0.5
    assert outcomes.by_loss.tolist() == [3, 0]
    assert np.isfinite(outcomes.loss[3])


def test_a_row_with_a_blank_score_has_no_prediction_and_leaves_the_score():
    outcomes = compute_outcomes(np.array([[np.nan, 0, 1], [1, 0, 0]]), [["a"], ["a"]], ABC)
    assert (outcomes.accuracy(), outcomes.scored.tolist(), outcomes.predicted_labels(0)) == (1, [False, True], [])


def test_with_no_labels_the_least_sure_rows_are_the_weak_ones():
    sure = np.linspace(0.5, 1, 20)
    outcomes = compute_outcomes(np.column_stack([sure, 1 - sure]), [None] * 20, ["a", "b"])
    assert outcomes.accuracy() is None
    assert np.flatnonzero(outcomes.weak).tolist() == [0, 1]


def test_tied_losses_do_not_change_the_size_of_the_tail():
    outcomes = compute_outcomes(np.array([[1.0, 0, 0]] * 100), [["b"]] * 100, ABC)
    assert outcomes.high_loss(0.98).sum() == 2


@pytest.mark.parametrize(
    ("scores", "label", "message"),
    [
        ([[2, 0, 0]], "a", "between"),
        ([[1, 0]], "a", "3 labels"),
        ([[1, 0, 0]], "z", "z"),
    ],
)
def test_bad_input_is_named(scores, label, message):
    with pytest.raises(BadInput, match=message):
        compute_outcomes(np.array(scores), [[label]], ABC)


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilson_matches_scipy(total, share):
    successes = round(total * share)
    assert wilson(successes, total) == pytest.approx(binomtest(successes, total).proportion_ci(method="wilson"))
