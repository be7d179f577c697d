"""The rows that a model was trained on, and which of them are nearest to a row under test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.frame import Input

_COSINES_AT_ONCE = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Training:
    """m labelled training rows, beside a frame of n rows and c labels."""

    inputs: Sequence[Input]
    truth: np.ndarray  # bool (m, c), in the order of `frame.outcomes.labels`
    embeddings: np.ndarray  # (m, d), each row of unit length
    frame_embeddings: np.ndarray  # (n, d): the frame's rows in that same space, which `frame.embeddings` may not be


def nearest_training_rows(training: Training, rows: np.ndarray, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and the cosines (len(rows), count) of the training rows nearest to the frame's `rows`.

    The nearest comes first. There are fewer columns if there are fewer training rows.
    """
    return nearest_among(training.frame_embeddings[np.asarray(rows, dtype=np.intp)], training.embeddings, count)


def nearest_among(queries: np.ndarray, pool: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Search the unit vectors `pool` (m, d) exactly for each of `queries` (q, d), a block of queries at a time."""
    count = min(count, len(pool))
    index, cosines = np.zeros((len(queries), count), np.intp), np.zeros((len(queries), count), np.float32)
    if not count:
        return index, cosines
    step = max(_COSINES_AT_ONCE // len(pool), 1)
    for start in range(0, len(queries), step):
        block = queries[start : start + step] @ pool.T
        closest = np.argpartition(block, -count, axis=1)[:, -count:]
        order = np.lexsort((closest, -np.take_along_axis(block, closest, axis=1)), axis=1)
        index[start : start + step] = closest = np.take_along_axis(closest, order, axis=1)
        cosines[start : start + step] = np.take_along_axis(block, closest, axis=1)
    return index, cosines
