"""Rows grouped by their labels, so that a slice is compared with other rows that have the same labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from seal_analysis.outcomes import Outcomes
from seal_analysis.slices.families import COUNT, Family

# A smaller stratum has next to no other rows to compare with, so it is pooled with others.
_FEWEST_ROWS = 5
_STRATA_AT_ONCE = 128


@dataclass(frozen=True, kw_only=True)
class Strata:
    """A partition of the tested rows into s strata. With no weak slice, errors fall at random within each."""

    index: np.ndarray  # (n,) each row's stratum; it means nothing outside `tested`
    tested: np.ndarray  # a mask
    wrong: np.ndarray  # a mask, False outside `tested`

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.totals(self.tested)

    @cached_property
    def errors(self) -> np.ndarray:
        return self.totals(self.wrong)

    @cached_property
    def rates(self) -> np.ndarray:
        return self.errors / self.sizes.clip(1)

    @property
    def expected(self) -> np.ndarray:
        """Each row's probability of an error (n,), given only its labels. It is 0 outside `tested`."""
        return self.rates[self.index] * self.tested

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` (n,) over the tested rows of each stratum, giving (s,)."""
        return np.bincount(self.index, weights=values * self.tested)

    def shuffled(self, times: int, rng: np.random.Generator) -> np.ndarray:
        """Deal each stratum's errors out again among its rows, giving 0 or 1 for (n, times)."""
        shuffled = np.zeros((len(self.index), times), dtype=COUNT)
        for rows in np.split(self._members.tocsc().indices, np.cumsum(self.sizes[:-1]).astype(int)):
            shuffled[rows] = rng.permuted(np.tile(self.wrong[rows], (times, 1)), axis=1).T
        return shuffled

    def counts(self, family: Family) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few strata at a time, with each candidate's number of rows in them, as (candidates, strata)."""
        touched = np.flatnonzero(self.totals(family.increments.getnnz(axis=0)))
        for block in np.split(touched, range(_STRATA_AT_ONCE, len(touched), _STRATA_AT_ONCE)):
            yield block, family.sums(self._members[:, block])

    def p_value(self, mask: np.ndarray) -> float:
        """Return the chance that `mask` holds this many errors or more, if they fall at random within each stratum.

        This is the exact form of the Cochran-Mantel-Haenszel test (Birch, 1964). With one stratum it is Fisher's.
        """
        from scipy.stats import hypergeom

        chances, fewest = np.ones(1), 0  # of each count of errors, from `fewest` up
        inside = self.totals(mask)
        for size, errors, drawn in np.column_stack([self.sizes, self.errors, inside])[inside > 0].astype(int):
            stratum = np.exp(hypergeom.logpmf(np.arange(min(errors, drawn) + 1), size, errors, drawn))
            possible = np.flatnonzero(stratum > 1e-100)
            chances, fewest = np.convolve(chances, stratum[possible[0] : possible[-1] + 1]), fewest + possible[0]
        excess = int((mask & self.wrong).sum()) - fewest
        return min(float(chances[excess:].sum()), 1.0) if excess > 0 else 1.0

    def predicted_errors(self, mask: np.ndarray) -> float:
        """Return the errors that `mask` would hold if its rows failed as often as the other rows of their strata.

        Where a stratum has few other rows, their rate is shrunk towards that of the whole stratum.
        """
        inside = self.totals(mask)
        other_errors, other_rows = self.errors - self.totals(mask & self.wrong), self.sizes - inside
        return float(inside @ ((other_errors + _FEWEST_ROWS * self.rates) / (other_rows + _FEWEST_ROWS)))

    @cached_property
    def _members(self) -> Any:
        """A sparse 0/1 matrix (n, s) of the tested rows."""
        rows = np.flatnonzero(self.tested)
        shape = len(self.index), len(self.sizes)
        return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, self.index[rows])), shape=shape)


def one_stratum(outcomes: Outcomes, tested: np.ndarray) -> Strata:
    """Put all the `tested` rows (a mask) together, so that a slice is compared with all the others."""
    return Strata(index=np.zeros(len(outcomes), dtype=int), tested=tested, wrong=outcomes.weak & tested)


def label_strata(outcomes: Outcomes, tested: np.ndarray) -> Strata:
    """Give each label, or each set of labels, a stratum of its `tested` rows (a mask).

    Rare sets are pooled by their weakest label and their number of labels. What is still rare forms one stratum.
    """
    if not outcomes.labelled:
        return one_stratum(outcomes, tested)
    truth, wrong = outcomes.truth, outcomes.weak & tested
    packed = np.ascontiguousarray(np.packbits(truth, axis=1))
    index = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]

    def rare() -> np.ndarray:
        return np.bincount(index, weights=tested)[index] < _FEWEST_ROWS

    rates = truth[wrong].sum(axis=0) / (truth[tested].sum(axis=0) + _FEWEST_ROWS)
    in_rare_set = rare() & tested
    sets = truth[in_rare_set]
    weakest = np.where(sets, rates, -1).argmax(axis=1)
    index[in_rare_set] = index.max() + 1 + sets.sum(axis=1) * len(rates) + weakest
    index[rare()] = -1
    return Strata(index=np.unique(index, return_inverse=True)[1], tested=tested, wrong=wrong)
