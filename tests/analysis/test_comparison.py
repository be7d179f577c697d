import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from seal_analysis.comparison import Change, align, compare
from seal_analysis.outcomes import compute_outcomes


def outcomes(predicted, truth, labels="ab", mode="single"):
    scores = np.array([[float(label in row) for label in labels] for row in predicted])
    return compute_outcomes(scores, [list(row) if row else None for row in truth], list(labels), mode)


def test_rows_are_matched_by_item_and_labels_by_name():
    earlier = outcomes("baba", "aaaa", labels="ba")
    later = outcomes("abbba", "aaaab")
    comparison = compare(earlier, later, align("wxyz", "wxyqz"))
    assert np.flatnonzero(comparison.fixed).tolist() == [0]
    assert np.flatnonzero(comparison.broken).tolist() == [1]
    assert comparison.on() == Change(rows=4, changed=2, scored=4, errors_before=3, fixed=1, broken=1)


def test_a_corrected_label_is_not_a_fix():
    change = compare(outcomes("aa", "ba"), outcomes("aa", "aa"), np.arange(2)).on()
    assert (change.fixed, change.accuracy_before, change.accuracy_after) == (0, 1, 1)


def test_multi_label_needs_the_whole_set():
    earlier, later = (outcomes(predicted, ["ab", "a"], mode="multi") for predicted in (["a", "a"], ["ab", "ab"]))
    comparison = compare(earlier, later, np.arange(2))
    assert (comparison.fixed.tolist(), comparison.broken.tolist()) == ([True, False], [False, True])


def test_with_no_labels_only_changes_are_counted():
    change = compare(outcomes("ab", ["", ""]), outcomes("aa", ["", ""]), np.arange(2)).on()
    assert (change.changed, change.accuracy_after, change.p_value) == (1, None, 1)


@given(st.integers(0, 300), st.integers(1, 300))
def test_mcnemar_is_the_exact_binomial_test(fixed, broken):
    assert Change(0, 0, 0, 0, fixed, broken).p_value == pytest.approx(binomtest(fixed, fixed + broken).pvalue)
