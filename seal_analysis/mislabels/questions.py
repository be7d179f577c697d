"""Which rows a pretrained judge is to read, and which labels it is asked about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seal_analysis.fingerprints import fingerprint
from seal_analysis.mislabels.evidence import Evidence

FEWEST_HEARD = 20  # random rows, before a judge has any say
_LABELS_A_ROW = 4  # Each costs a pass through the model.
_SAMPLE_SHARE, SMALLEST_SAMPLE, _LARGEST_SAMPLE = 0.2, 100, 400


@dataclass(frozen=True, kw_only=True)
class Readings:
    """What a pretrained judge has said so far."""

    name: str
    scores: np.ndarray  # (n, c): higher for a label that fits better, and NaN where it was not asked
    budget: int  # how many rows it is to read in all


class Questions(NamedTuple):
    """Rows in the order in which to read them, and the labels to ask about, as bool (len(rows), c)."""

    rows: np.ndarray
    asked: np.ndarray


NO_QUESTIONS = Questions(np.empty(0, int), np.empty((0, 0), bool))


def choose_rows(
    evidence: Evidence, texts: Sequence[str], suspects: np.ndarray, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of a random sample, and of as many of the ordered `suspects` as the `budget` then allows.

    The sample shows how good the judge is. It is drawn by a hash of the text, so another model, or the next version
    of the file, draws rows that have been read already. No text is chosen twice.
    """
    smallest = min(SMALLEST_SAMPLE, max(budget // 2, FEWEST_HEARD), budget)
    size = int(np.clip(_SAMPLE_SHARE * budget, smallest, _LARGEST_SAMPLE))
    firsts = evidence.first_positions
    hashes = np.frombuffer(b"".join(fingerprint(texts[row]) for row in evidence.rows[firsts]), "<u8")
    sample = firsts[np.argsort(hashes, kind="stable")[:size]]
    suspects = suspects[~np.isin(evidence.text_ids[suspects], evidence.text_ids[sample])]
    distinct = np.sort(np.unique(evidence.text_ids[suspects], return_index=True)[1])
    return sample, suspects[distinct][: max(budget - len(sample), 0)]


def choose_labels(given: np.ndarray, text_logits: np.ndarray) -> np.ndarray:
    """Mark for each row its given labels, and those that its text speaks for most. Both arguments are (rows, c)."""
    places = np.argsort(np.argsort(np.where(given, -np.inf, -text_logits), axis=1, kind="stable"), axis=1)
    return places < np.maximum(_LABELS_A_ROW, given.sum(axis=1, keepdims=True) + 1)
