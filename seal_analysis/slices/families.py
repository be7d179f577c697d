"""Thousands of candidate row sets in one sparse matrix, so that counting their errors is one product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from seal_analysis.slices.rules import Rule

# Shuffles are counted in 16 bits, which is twice as fast. `sampling.MAX_ROWS` keeps every sum within that.
COUNT = np.int16


@dataclass(frozen=True)
class Family:
    """Candidates of one kind.

    They come in ladders of `steps` nested sets, such as ever wider circles round one topic. A row of `shells` holds
    only what its step adds to the step before. Unrelated sets are ladders of one step.
    """

    source: str
    shells: Any  # SciPy CSR (candidates, rows)
    share: float  # this kind's part of the allowance for false alarms, relative to the other kinds
    rule: Callable[[int], Rule] | None  # None for topics, whose rule is fitted afterwards
    steps: int = 1
    label: str | None = None  # set when the candidates hold only rows with this label

    def __len__(self) -> int:
        return self.shells.shape[0]

    @property
    def cost(self) -> float:
        """The evidence, in nats, that picking one of these candidates uses up. Nested sets count for less."""
        return float(np.log(len(self) / np.sqrt(self.steps) / self.share))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each candidate's sum of `values`, which is (rows,) or (rows, k)."""
        sums = self.shells @ (values if values.dtype == COUNT else values.astype(np.float32))
        for step in range(1, self.steps):  # several times as fast as cumsum along a middle axis
            sums[step :: self.steps] += sums[step - 1 :: self.steps]
        return sums

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """For each row, the sum of `weights` (candidates, k) over the candidates that hold it."""
        ladders = weights.astype(np.float32).reshape(-1, self.steps, weights.shape[1])
        return self.shells.T @ ladders[:, ::-1].cumsum(axis=1)[:, ::-1].reshape(weights.shape)

    def mask(self, candidate: int) -> np.ndarray:
        start, end = self.shells.indptr[[candidate - candidate % self.steps, candidate + 1]]
        mask = np.zeros(self.shells.shape[1], dtype=bool)
        mask[self.shells.indices[start:end]] = True
        return mask

    def within(self, label: str, rows: np.ndarray, share: float) -> "Family":
        """The same candidates, cut down to the rows (a mask) that have `label`."""
        shells = self.shells.copy()
        shells.data *= rows[shells.indices]
        shells.eliminate_zeros()
        return replace(self, shells=shells.copy(), share=self.share * share, label=label)


def row_sets(sets: Sequence[np.ndarray], rows: int) -> Any:
    """A 0/1 matrix with a row for each array of row numbers."""
    ends = np.cumsum([0, *map(len, sets)])
    indices = np.concatenate([np.empty(0, np.int32), *sets], dtype=np.int32)
    return sparse.csr_matrix((np.ones(len(indices), COUNT), indices, ends), shape=(len(sets), rows))
