import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.methods.consensus import consensus
from annotations.methods.stopping import disagreement, is_clear
from benchmarks.consensus import accuracies, real_crowd, simulated_crowd
from tests.annotations.test_agreement_methods import SINGLE, grids, table_of


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("any", [["b", "a", "c"], ["a", "b", "c"], ["a"], ["c"]]),
        ("at_least", [["b", "a"], None, [], ["c"]]),
        ("majority", [["b"], None, [], ["c"]]),
        ("unanimous", [None, None, None, ["c"]]),
    ],
)
def test_counting_rules(rule, expected):
    assert consensus(table_of(["ab", "b", "ba", "c"], "abc", ["", "", "a"], "cc"), rule, k=2) == expected


def test_weighted_reaches_its_target_on_real_crowds(shared_data):
    scores = np.array([accuracies(*real_crowd(folder)) for folder in (shared_data / "crowd").glob("*/")])
    assert scores[:, 1].mean() >= 0.885
    assert np.all(scores[:, 1] >= scores[:, 0] - 0.005)


def test_weighted_sees_through_spammers():
    majority, weighted = accuracies(*simulated_crowd("spammers", seed=1))
    assert weighted > majority + 0.02


def test_weighted_sets_drop_the_ticks_of_careless_people():
    random = np.random.default_rng(0)
    truth = [set(random.choice(list("abcde"), 2, replace=False)) for _ in range(150)]
    table = table_of(*([labels, labels, *(random.choice(list("abcde"), 3) for _ in range(3))] for labels in truth))

    def right(rule):
        return np.mean([set(labels or ()) == true for labels, true in zip(consensus(table, rule), truth, strict=True)])

    assert right("weighted") > max(0.9, right("majority") + 0.1)


@settings(max_examples=15)
@given(grids(SINGLE) | grids(st.frozensets(SINGLE)))
def test_weighted_always_decides_and_invents_no_label(grid):
    table = table_of(*grid)
    for item, labels in zip(table.items, consensus(table), strict=True):
        answers = {frozenset(answer) for answer in grid[item] if answer is not None}
        assert set(labels) <= set().union(*answers)
        assert len(answers) > 1 or {frozenset(labels)} == answers


@pytest.mark.parametrize(
    ("answers", "clear", "apart"),
    [("aa", True, 0), ("ab", False, 1), ("aab", False, 2 / 3), ("aaab", True, 1 / 2), (["ab", "a"], False, 1 / 2)],
)
def test_when_to_stop_asking(answers, clear, apart):
    sets = [frozenset(answer) for answer in answers]
    assert (is_clear(sets), disagreement(sets)) == (clear, pytest.approx(apart))
