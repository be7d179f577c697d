"""How surprising a candidate's errors are, and how surprising the luckiest of all candidates is by chance alone.

The statistic is the Bernoulli likelihood ratio of a spatial scan. Its correction is the permutation maximum, which
holds the chance of any false alarm at the chosen level however much the candidates overlap.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import rel_entr

from seal_analysis.slices.families import COUNT, Family

SHUFFLES = 399
# A large file makes trifling differences significant. They are not worth a tester's time.
MIN_ODDS_RATIO = 1.5
_SHUFFLES_AT_ONCE = 80

Counts = tuple[Any, Any, Any]  # errors, rows and expected errors; they broadcast together


def evidence(inside: Counts, overall: Counts) -> np.ndarray:
    """The log likelihood ratio for "worse than expected inside, better outside". It is 0 unless clearly worse."""
    errors, rows, expected = (np.asarray(count, dtype=np.float64) for count in inside)
    rest_errors, rest, rest_expected = overall[0] - errors, overall[1] - rows, overall[2] - expected
    ratio = _divergence(errors, rows, expected) + _divergence(rest_errors, rest, rest_expected)
    odds_inside = errors * (rows - expected) * (rest - rest_errors) * rest_expected
    odds_outside = rest_errors * (rest - rest_expected) * (rows - errors) * expected
    return np.where((odds_inside > MIN_ODDS_RATIO * odds_outside) & (errors > expected) & (rest > 0), ratio, 0.0)


def evidence_against_average(errors: np.ndarray, rows: np.ndarray, all_errors: int, all_rows: int) -> np.ndarray:
    return evidence((errors, rows, rows * (all_errors / all_rows)), (all_errors, all_rows, all_errors))


def luckiest_scores(
    families: Sequence[Family], wrong: np.ndarray, tested: np.ndarray, min_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """The best score of any candidate, for each of many shuffles of the errors among the `tested` rows (a mask)."""
    rows, errors = np.flatnonzero(tested), int((wrong & tested).sum())
    sizes = [family.sums(tested).astype(float) for family in families]
    best = np.full(SHUFFLES, -np.inf)
    for start in range(0, SHUFFLES, _SHUFFLES_AT_ONCE):
        block = best[start : start + _SHUFFLES_AT_ONCE]
        shuffled = np.zeros((len(wrong), len(block)), dtype=COUNT)
        for column in shuffled.T:
            column[rng.choice(rows, errors, replace=False)] = 1
        for family, size in zip(families, sizes, strict=True):
            # Of the candidates of one size only the one with most errors can win, which spares most logarithms.
            order = np.argsort(size)
            distinct, firsts = np.unique(size[order], return_index=True)
            most = np.maximum.reduceat(family.sums(shuffled)[order], firsts)
            ratios = evidence_against_average(most, distinct[:, None], errors, len(rows))[distinct >= min_rows]
            np.maximum(block, ratios.max(axis=0, initial=0) - family.cost, out=block)
    return best


def p_value(score: float, luckiest: np.ndarray) -> float:
    # The margin makes equal counts tie even when their scores were rounded differently.
    return (1 + int((luckiest >= score - 1e-3).sum())) / (1 + len(luckiest))


def _divergence(errors: np.ndarray, rows: np.ndarray, expected: np.ndarray) -> np.ndarray:
    tiny = 1e-6
    wrong = rel_entr(errors, np.maximum(expected, tiny))
    return wrong + rel_entr(np.maximum(rows - errors, 0), np.maximum(rows - expected, tiny))
