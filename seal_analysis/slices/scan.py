"""Scores how surprising a candidate's errors are, and how surprising the best of all candidates is by chance alone.

The score is the Bernoulli likelihood ratio of the spatial scan statistic (Kulldorff, 1997), given each row's labels.
It is compared with the maximum over all candidates after shuffling the errors (Westfall and Young, 1993), which holds
the chance of any false alarm at the chosen level however much the candidates overlap. That assumes that tested rows
with the same labels are exchangeable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, rel_entr

from seal_analysis.slices.families import COUNT, Family
from seal_analysis.slices.strata import Strata

SHUFFLES = 399
# A large file makes trifling differences significant. They are not worth a tester's time.
MIN_ODDS_RATIO = 1.5
_SHUFFLES_AT_ONCE = 80
# Shuffles are not told apart below this penalised score, which nearly every one of them reaches.
_LOWEST_SCORE = -4.0
_TINY = 1e-6


class Margins(NamedTuple):
    """What chance predicts for some candidates, whose rows may differ in their probability of an error.

    Each is treated as `rows` rows that all fail at one `rate`, and that are a `share` of those they are compared with.
    These are chosen to give its errors their true variance and skew. For a candidate within one stratum they are exact.
    """

    expected_errors: np.ndarray
    rows: np.ndarray
    rate: np.ndarray
    share: np.ndarray

    def at(self, candidates: np.ndarray) -> "Margins":
        return Margins(*(field[candidates] for field in self))


@dataclass(frozen=True, kw_only=True)
class Scan:
    """A family, set against the strata of the rows that are searched."""

    family: Family
    strata: Strata
    margins: Margins
    eligible: np.ndarray  # bool (candidates,): neither too small, nor nearly all the rows of its labels

    @classmethod
    def of(cls, family: Family, strata: Strata) -> "Scan":
        """Add up the moments of the hypergeometric distribution that each candidate's errors have in each stratum."""
        sums = np.zeros((6, len(family)))
        for block, counts in strata.counts(family):
            rates, sizes = strata.rates[block].astype(np.float32), strata.sizes[block].clip(1).astype(np.float32)
            shares = counts / sizes
            free, spread = counts * (1 - shares), rates * (1 - rates)
            held = np.einsum("ij,ij->i", counts, shares)
            sums += counts.sum(1), held, counts @ rates, free @ spread, free @ (spread * rates), free * shares @ spread
        rows, held, expected_errors, variance = sums[:4]
        rate, share = (sums[4:] / variance.clip(_TINY)).clip(_TINY, 1 - _TINY)
        margins = Margins(expected_errors, variance / (rate * (1 - rate) * (1 - share)), rate, share)
        eligible = (rows >= family.min_rows) & (held <= family.max_share * rows)
        return cls(family=family, strata=strata, margins=margins, eligible=eligible)

    def given(self, expected: np.ndarray) -> Margins:
        """Move the margins to other probabilities of an error (n,) than those of the strata."""
        mean, variance, odds = _moments(self.family, expected)
        _, first_variance, first_odds = self._first_moments
        _, rows, rate, share = self.margins
        new_rate = expit(logit(rate) + np.log(odds / first_odds)).clip(_TINY, 1 - _TINY)
        new_rows = rows * rate * (1 - rate) * (variance / first_variance) / (new_rate * (1 - new_rate))
        return Margins(mean, new_rows, new_rate, share)

    @cached_property
    def _first_moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _moments(self.family, self.strata.expected)


def _moments(family: Family, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean and variance of each candidate's errors, and the odds at which equal rows have the same skew."""
    variances = expected * (1 - expected)
    columns = np.column_stack([expected, variances * expected, variances * (1 - expected)])
    mean, wrong, right = family.sums(columns).astype(float).clip(_TINY).T
    return mean, wrong + right, wrong / right


def log_likelihood_ratio(errors: np.ndarray, given: Margins) -> np.ndarray:
    """Score candidates with these numbers of `errors` against what their margins predict."""
    all_rows = given.rows / given.share
    all_errors = all_rows * given.rate
    errors = np.minimum(errors - given.expected_errors + given.rows * given.rate, np.minimum(given.rows, all_errors))
    return log_likelihood_ratio_against_average(errors, given.rows, all_errors, all_rows)


def log_likelihood_ratio_against_average(errors: Any, rows: Any, all_errors: Any, all_rows: Any) -> np.ndarray:
    """Score "more errors among these `rows`, fewer among the rest" against "every row fails equally often".

    The counts are numbers, or arrays that broadcast together. The result is 0 unless the odds ratio passes
    `MIN_ODDS_RATIO`.
    """
    errors, rows = np.asarray(errors, dtype=float), np.asarray(rows, dtype=float)
    rest_errors, rest_rows, rate = all_errors - errors, all_rows - rows, all_errors / np.maximum(all_rows, _TINY)
    ratio = _divergence(errors, rows, rate) + _divergence(rest_errors, rest_rows, rate)
    # The odds are cross-multiplied, so that nothing is divided by zero.
    clearly_worse = errors * (rest_rows - rest_errors) > MIN_ODDS_RATIO * rest_errors * (rows - errors)
    return np.where(clearly_worse & (errors > rows * rate + 1e-3), ratio, 0.0)


def null_max_scores(scans: Sequence[Scan], strata: Strata, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the errors within each stratum, and return each shuffle's best penalised score, as (SHUFFLES,)."""
    maxima = np.full(SHUFFLES, _LOWEST_SCORE)
    for start in range(0, SHUFFLES, _SHUFFLES_AT_ONCE):
        block = maxima[start : start + _SHUFFLES_AT_ONCE]
        shuffled = strata.shuffled(len(block), rng)
        for scan in scans:
            errors, penalty = scan.family.sums(shuffled), scan.family.penalty
            contenders = np.flatnonzero(errors > _too_few_errors(scan, block.min() + penalty)[:, None])
            candidates, shuffles = np.divmod(contenders, len(block))
            ratios = log_likelihood_ratio(errors[candidates, shuffles], scan.margins.at(candidates))
            np.maximum.at(block, shuffles, ratios - penalty)
    return maxima


def permutation_p_value(score: float, null_maxima: np.ndarray) -> float:
    """Return the share of shuffles whose best score reaches `score`, counting the real data as one of them."""
    # The margin makes equal counts tie even when their scores were rounded differently.
    return (1 + int((null_maxima >= score - 1e-3).sum())) / (1 + len(null_maxima))


def _too_few_errors(scan: Scan, ratio: float) -> np.ndarray:
    """Return a number of errors (candidates,) with which each cannot pass `ratio`. That spares most logarithms.

    A log likelihood ratio is never above Pearson's chi-squared statistic.
    """
    expected_errors, rows, rate, share = scan.margins
    errors = expected_errors + np.sqrt(max(ratio, 0) * rows * rate * (1 - rate) * (1 - share).clip(0))
    return np.where(scan.eligible, errors, np.inf).clip(max=np.iinfo(COUNT).max).astype(COUNT)


def _divergence(errors: np.ndarray, rows: np.ndarray, rate: Any) -> np.ndarray:
    """The Kullback-Leibler divergence of the observed error rate from `rate`, times the number of rows."""
    wrong = rel_entr(np.maximum(errors, 0), np.maximum(rows * rate, _TINY))
    return wrong + rel_entr(np.maximum(rows - errors, 0), np.maximum(rows * (1 - rate), _TINY))
