"""The rows that the tests of drift count: one for each text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.fingerprints import fingerprint
from seal_runner.suite import Input

MOST_ROWS = 20_000  # of each side


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Rows of a batch and a reference, in random order. The batch's rows are numbered first, then the reference's."""

    rows: np.ndarray
    in_batch: np.ndarray  # bool, for each of `rows`

    def take(self, batch: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Gather the pool's entries from two arrays, each with an entry for every row of its side."""
        taken = np.empty((len(self.rows), *batch.shape[1:]), dtype=batch.dtype)
        taken[self.in_batch] = batch[self.rows[self.in_batch]]
        taken[~self.in_batch] = reference[self.rows[~self.in_batch] - len(batch)]
        return taken


def pool_rows(batch: Sequence[Input], reference: Sequence[Input], rng: np.random.Generator) -> Pool:
    """Choose, for each distinct text, one of its copies at random, on whichever side that is.

    Copies are not independent evidence. Dropping them from each side in turn would not do, since the larger side
    would lose more of its common texts. This way a text's side is a matter of chance, whether its copies came
    one by one or in a burst.
    """
    prints = np.frombuffer(b"".join(fingerprint(one) for side in (batch, reference) for one in side), dtype=np.uint64)
    shuffled = rng.permutation(len(prints))
    rows = rng.permutation(shuffled[np.unique(prints[shuffled], return_index=True)[1]])
    in_batch = rows < len(batch)
    kept = np.where(in_batch, np.cumsum(in_batch), np.cumsum(~in_batch)) <= MOST_ROWS
    # The cut leaves the end of the order to the larger side, so what is kept is shuffled again.
    rows = rng.permutation(rows[kept])
    return Pool(rows=rows, in_batch=rows < len(batch))
