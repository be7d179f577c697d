"""Thousands of candidate row sets in one sparse matrix, so that counting their errors is one product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from seal_analysis.slices.rules import Rule

# Shuffles are counted in 16 bits, which is twice as fast. `sampling.MAX_ROWS` keeps every sum within that.
COUNT = np.int16
MAX_SHARE = 0.75  # a rule that holds more of the rows, or of its labels' rows, is no finding


@dataclass(frozen=True, kw_only=True)
class Family:
    """Candidate sets of rows, all of one kind.

    They come in *ladders* of `steps` nested sets, such as ever wider circles round one topic. A row of `increments`
    holds only the rows that its step adds to the step before. Unrelated sets are ladders of one step.
    """

    source: str  # what kind they are, such as "phrase" or "topic"
    increments: Any  # SciPy CSR (candidates, n)
    share: float  # this kind's part of the allowance for false alarms, relative to the other kinds
    rule: Callable[[int], Rule] | None  # by the candidate's index; None for topics, whose rule is fitted afterwards
    steps: int = 1
    min_rows: int = 1  # a smaller candidate is not worth reporting
    max_share: float = MAX_SHARE
    label: str | None = None  # set when the candidates hold only rows with this label
    # For a family that was made from another: that one, and each candidate's index in it.
    parent: "Family | None" = None
    origins: np.ndarray | None = None

    def __len__(self) -> int:
        return self.increments.shape[0]

    @property
    def penalty(self) -> float:
        """What is taken off a candidate's log likelihood ratio for its being one of many.

        It is the logarithm of a weighted Bonferroni factor, in which nested sets count for less than unrelated ones.
        """
        return float(np.log(len(self) / np.sqrt(self.steps) / self.share))

    def sums(self, values: Any) -> np.ndarray:
        """Sum `values`, (n,) or (n, k), over the rows of each candidate, giving (candidates,) or (candidates, k)."""
        sums = self.increments @ (values if values.dtype == COUNT else values.astype(np.float32))
        if sparse.issparse(sums):
            sums = sums.toarray()
        for step in range(1, self.steps):  # several times as fast as cumsum along a middle axis
            sums[step :: self.steps] += sums[step - 1 :: self.steps]
        return sums

    def sums_by_row(self, weights: np.ndarray) -> np.ndarray:
        """Sum `weights` (candidates, k) over the candidates that hold each row, giving (n, k)."""
        ladders = weights.astype(np.float32).reshape(-1, self.steps, weights.shape[1])
        # A row that one step adds is in that step's candidate and in every later one of its ladder.
        from_step_on = ladders[:, ::-1].cumsum(axis=1)[:, ::-1]
        return self.increments.T @ from_step_on.reshape(weights.shape)

    def mask(self, candidate: int) -> np.ndarray:
        """Return the mask of the rows of the candidate at this index."""
        first_of_ladder = candidate - candidate % self.steps
        start, end = self.increments.indptr[[first_of_ladder, candidate + 1]]
        mask = np.zeros(self.increments.shape[1], dtype=bool)
        mask[self.increments.indices[start:end]] = True
        return mask

    def ladders_with(self, wanted: np.ndarray) -> "Family":
        """Keep the ladders that have any of the `wanted` candidates, a bool array (candidates,)."""
        origins = np.flatnonzero(np.repeat(wanted.reshape(-1, self.steps).any(axis=1), self.steps))
        rule = self.rule
        return replace(
            self,
            increments=self.increments[origins],
            rule=rule and (lambda candidate: rule(origins[candidate])),
            parent=self,
            origins=origins,
        )

    def within(self, label: str, rows: np.ndarray, share: float) -> "Family":
        """Cut every candidate down to the mask `rows`, which marks the rows that have `label`.

        Those that become too small are dropped, so that a small label is not charged for them.
        """
        min_rows = min(smallest_slice(int(rows.sum())), self.min_rows)
        kept = self.ladders_with(self.sums(rows) >= min_rows)
        kept.increments.data *= rows[kept.increments.indices]
        kept.increments.eliminate_zeros()
        return replace(
            kept, increments=kept.increments.copy(), share=self.share * share, min_rows=min_rows, label=label
        )


def smallest_slice(rows: int) -> int:
    """The fewest rows that are worth reporting as a slice of so many."""
    return max(6, round(np.sqrt(rows) / 5))


def row_sets(sets: Sequence[np.ndarray], rows: int) -> Any:
    """Build a sparse 0/1 matrix (len(sets), rows), with a line for each array of row numbers."""
    ends = np.cumsum([0, *map(len, sets)])
    indices = np.concatenate([np.empty(0, np.int32), *sets], dtype=np.int32)
    return sparse.csr_matrix((np.ones(len(indices), COUNT), indices, ends), shape=(len(sets), rows))
