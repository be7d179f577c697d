from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sklearn
from sklearn.preprocessing import MultiLabelBinarizer

from seal_runner.metrics import METRICS, Counts, counted_label, measure
from seal_runner.significance import mcnemar

LABELS = ["a", "b", "c", "d"]
SETS = st.sets(st.sampled_from(LABELS)).map(lambda labels: tuple(sorted(labels)))


@given(st.lists(st.tuples(SETS, SETS), min_size=1, max_size=40))
def test_every_metric_equals_scikit_learns(pairs):
    ours = measure(Counts(LABELS, Counter(pairs)))
    truth, given = (MultiLabelBinarizer(classes=LABELS).fit_transform(side) for side in zip(*pairs, strict=True))
    assert ours["accuracy"] == pytest.approx(sklearn.accuracy_score(truth, given))
    theirs = sklearn.precision_recall_fscore_support(truth, given, zero_division=np.nan)
    for name, expected in zip(("precision", "recall", "f1"), theirs, strict=False):
        found = np.array([ours["per_label"][label][name] for label in LABELS], dtype=float)
        np.testing.assert_allclose(found, expected)
    for average in ("macro", "micro") if (truth | given).any() else ():
        expected = sklearn.f1_score(truth, given, average=average, zero_division=np.nan)
        assert ours[f"{average}_f1"] == pytest.approx(expected)


@pytest.mark.parametrize("name", list(METRICS))
def test_an_interval_covers_the_true_value_about_95_times_in_100(name):
    cells = [((label,), (answer,)) for label in "abc" for answer in "abc"]
    shares = np.array([60, 4, 2, 5, 17, 2, 3, 1, 6]) / 100
    metric, random = METRICS[name], np.random.default_rng(0)
    true = metric.value(Counts("abc", dict(zip(cells, shares * 1e6, strict=True))), "c")
    samples = [Counts("abc", dict(zip(cells, random.multinomial(300, shares), strict=True))) for _ in range(500)]
    intervals = [metric.of(counts, "c").interval for counts in samples]
    assert 0.92 <= np.mean([low <= true <= high for low, high in intervals]) <= 0.98


def test_an_accepted_set_counts_for_the_answer_or_else_for_its_highest_rated_label():
    scores = {"a": 0.1, "b": 0.3, "c": 0.6}
    assert [counted_label(["a", "b"], given, scores) for given in (["a"], ["c"], [])] == ["a", "b", "b"]
    assert counted_label(["a", "b"], ["c"], {}) == "a"


@given(st.integers(0, 300), st.integers(1, 300))
def test_two_sided_mcnemar_is_the_exact_binomial_test(broken, fixed):
    assert mcnemar(broken, fixed) == pytest.approx(binomtest(broken, broken + fixed).pvalue)
