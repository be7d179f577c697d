"""Which rows are looked at."""

from collections.abc import Iterable, Sequence

import numpy as np

from seal_analysis.fingerprints import fingerprint
from seal_runner.suite import Input

MOST_ROWS = 12_000


def fresh_rows(inputs: Sequence[Input], available: np.ndarray, known: Iterable[Input]) -> np.ndarray:
    """Return the numbers of the `available` rows that are no copy of an earlier one, or of a `known` text."""
    seen, rows = set(map(fingerprint, known)), []
    for row in np.flatnonzero(available).tolist():
        if (key := fingerprint(inputs[row])) not in seen:
            seen.add(key)
            rows.append(row)
    return np.array(rows, dtype=int)


def shortlist(rows: np.ndarray, margins: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """Return `rows`, or of too many the least sure, and as many again at random to find the confident mistakes."""
    size = max(MOST_ROWS, 2 * budget)
    rows = rng.permutation(rows)
    unsure = np.argsort(margins[rows], kind="stable")[: size // 2]
    return np.append(rows[unsure], np.delete(rows, unsure)[: size - len(unsure)])
