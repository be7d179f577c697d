"""Finds all the rows that match a cluster's topic, as in table 1 of Rajani et al. (2022).

A cluster holds only high-loss rows, so its own accuracy says nothing about its topic.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from seal_analysis.outcomes import Outcomes

_CLUSTERS_AT_ONCE = 64
_LEAST_SIMILARITY = 0.25  # Below this a loose cluster would match rows that share nothing with it.


def centroid(embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the mean direction (d,) of the row numbers `rows` in `embeddings` (n, d), at unit length."""
    return _unit(embeddings[rows].sum(axis=0))


def matching_rows(clusters: Sequence[np.ndarray], embeddings: np.ndarray, usable: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each cluster, its own rows and every row that is as near its centre as its median member is.

    `embeddings` is (n, d), and only the rows in the mask `usable` are yielded. Nearness is the cosine about the mean of
    all rows, or whatever the whole dataset is about would match everything.
    """
    mean = embeddings.mean(axis=0)
    # The lengths of the centred embeddings, worked out without making a centred copy of them all.
    squared_lengths = np.einsum("ij,ij->i", embeddings, embeddings) - 2 * embeddings @ mean + mean @ mean
    lengths = np.sqrt(squared_lengths.clip(1e-9))
    for start in range(0, len(clusters), _CLUSTERS_AT_ONCE):
        batch = clusters[start : start + _CLUSTERS_AT_ONCE]
        members = [_unit(embeddings[rows] - mean) for rows in batch]
        centres = _unit(np.array([directions.sum(axis=0) for directions in members]))
        similarities = (centres @ embeddings.T - (centres @ mean)[:, None]) / lengths
        for rows, directions, similarity in zip(batch, members, similarities, strict=True):
            near = similarity >= max(_typical_similarity(directions), _LEAST_SIMILARITY) - 1e-4
            near[rows] = True
            yield np.flatnonzero(near & usable)


def count_matches(clusters: Sequence[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray) -> list[tuple[int, int]]:
    """Count each cluster's matching rows, and the errors among them (with no labels, the least sure rows)."""
    return [
        (len(rows), int(outcomes.weak[rows].sum())) for rows in matching_rows(clusters, embeddings, outcomes.usable)
    ]


def _typical_similarity(members: np.ndarray) -> float:
    """Return the median cosine between one of the unit vectors `members` and the centre of the others.

    A row always looks near a centre that holds it, so each is left out of its own.
    """
    if len(members) < 2:
        return 1.0
    return float(np.median((members * _unit(members.sum(axis=0) - members)).sum(axis=1)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
