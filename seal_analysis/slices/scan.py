"""Scores how surprising a candidate's errors are, and how surprising the best of all candidates is by chance alone.

The score is the Bernoulli likelihood ratio of the spatial scan statistic (Kulldorff, 1997). It is compared with the
maximum over all candidates after shuffling the errors (Westfall and Young, 1993), which holds the chance of any false
alarm at the chosen level however much the candidates overlap. That assumes the tested rows are exchangeable.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from seal_analysis.slices.families import COUNT, Family

SHUFFLES = 399
# A large file makes trifling differences significant. They are not worth a tester's time.
MIN_ODDS_RATIO = 1.5
_SHUFFLES_AT_ONCE = 80


class ScanCounts(NamedTuple):
    """The size of some sets of rows. The fields are numbers, or arrays that broadcast together."""

    errors: Any
    rows: Any
    expected_errors: Any


def log_likelihood_ratio(*, inside: ScanCounts, overall: ScanCounts) -> np.ndarray:
    """Score "more errors than expected inside, fewer outside" against "as many as expected everywhere".

    The result has the shape of the counts. It is 0 unless the odds ratio passes `MIN_ODDS_RATIO`.
    """
    errors, rows, expected = (np.asarray(count, dtype=np.float64) for count in inside)
    rest_errors = overall.errors - errors
    rest_rows = overall.rows - rows
    rest_expected = overall.expected_errors - expected
    ratio = _divergence(errors, rows, expected) + _divergence(rest_errors, rest_rows, rest_expected)
    # Each side's observed odds over its expected odds, cross-multiplied so that nothing is divided by zero.
    odds_inside = errors * (rows - expected) * (rest_rows - rest_errors) * rest_expected
    odds_outside = rest_errors * (rest_rows - rest_expected) * (rows - errors) * expected
    clearly_worse = (odds_inside > MIN_ODDS_RATIO * odds_outside) & (errors > expected) & (rest_rows > 0)
    return np.where(clearly_worse, ratio, 0.0)


def log_likelihood_ratio_against_average(
    errors: np.ndarray, rows: np.ndarray, all_errors: int, all_rows: int
) -> np.ndarray:
    """Score candidates with these numbers of `errors` and `rows`, where every row is expected to fail equally often."""
    return log_likelihood_ratio(
        inside=ScanCounts(errors=errors, rows=rows, expected_errors=rows * (all_errors / all_rows)),
        overall=ScanCounts(errors=all_errors, rows=all_rows, expected_errors=all_errors),
    )


def null_max_scores(
    families: Sequence[Family], *, wrong: np.ndarray, tested: np.ndarray, min_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Shuffle the errors among the `tested` rows, and return each shuffle's best penalised score, as (SHUFFLES,).

    `wrong` and `tested` are masks. Candidates with fewer than `min_rows` tested rows are passed over.
    """
    rows, errors = np.flatnonzero(tested), int((wrong & tested).sum())
    sizes = [family.sums(tested).astype(float) for family in families]
    maxima = np.full(SHUFFLES, -np.inf)
    for start in range(0, SHUFFLES, _SHUFFLES_AT_ONCE):
        block = maxima[start : start + _SHUFFLES_AT_ONCE]
        shuffled = np.zeros((len(wrong), len(block)), dtype=COUNT)
        for column in shuffled.T:
            column[rng.choice(rows, errors, replace=False)] = 1
        for family, size in zip(families, sizes, strict=True):
            # Of the candidates of one size only the one with most errors can win, which spares most logarithms.
            order = np.argsort(size)
            distinct_sizes, firsts = np.unique(size[order], return_index=True)
            most_errors = np.maximum.reduceat(family.sums(shuffled)[order], firsts)
            ratios = log_likelihood_ratio_against_average(most_errors, distinct_sizes[:, None], errors, len(rows))
            ratios = ratios[distinct_sizes >= min_rows]
            np.maximum(block, ratios.max(axis=0, initial=0) - family.penalty, out=block)
    return maxima


def permutation_p_value(score: float, null_maxima: np.ndarray) -> float:
    """Return the share of shuffles whose best score reaches `score`, counting the real data as one of them."""
    # The margin makes equal counts tie even when their scores were rounded differently.
    return (1 + int((null_maxima >= score - 1e-3).sum())) / (1 + len(null_maxima))


def _divergence(errors: np.ndarray, rows: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The Kullback-Leibler divergence of the observed error rate from the expected one, times the number of rows."""
    tiny = 1e-6
    wrong = rel_entr(errors, np.maximum(expected, tiny))
    return wrong + rel_entr(np.maximum(rows - errors, 0), np.maximum(rows - expected, tiny))
