"""Measures whether the same clusters would appear on slightly different data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.clustering import ClusterOptions, cluster_rows
from seal_analysis.matching import centroid
from seal_analysis.outcomes import Outcomes

RERUNS = 5
DROPPED_SHARE = 0.05


@dataclass(frozen=True)
class Stability:
    """How much a clustering changes from one rerun to the next."""

    d_max: float | None  # the mean over the reruns; 0 is identical
    scores: list[float]  # for each cluster, its mean Jaccard overlap with the closest cluster of each rerun


def measure_stability(
    clusters: Sequence[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray, options: ClusterOptions
) -> Stability:
    """Cluster the same rows again, each time without a random twentieth of them and from another random start.

    `clusters` holds row numbers, and `embeddings` is (n, d). Each cluster's score is the cluster-wise Jaccard stability
    of Hennig (2007).
    """
    if not clusters:
        return Stability(d_max=None, scores=[])
    rows = np.sort(np.concatenate(clusters))
    original = explanation_vectors(clusters, outcomes, embeddings)
    distances, overlaps = [], []
    for seed in range(1, RERUNS + 1):
        shuffled = np.random.default_rng(seed).permutation(rows)
        kept = np.sort(shuffled[round(len(rows) * DROPPED_SHARE) :])
        rerun = cluster_rows(kept, outcomes, embeddings, options, seed)
        distances.append(d_max(original, explanation_vectors(rerun, outcomes, embeddings)))
        overlaps.append(_best_jaccard(clusters, rerun, len(outcomes)))
    measured = np.isfinite(overlaps).sum(axis=0).clip(1)
    return Stability(d_max=float(np.mean(distances)), scores=(np.nansum(overlaps, axis=0) / measured).tolist())


def explanation_vectors(clusters: Sequence[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray) -> np.ndarray:
    """Describe each cluster by its centre, size and accuracy, end to end, giving (clusters, d + 2).

    These are the explanation messages of Rajani et al. (2022). The size is a share of the clustered rows, as a count
    would drown the other two.
    """
    total = sum(map(len, clusters))
    return np.array(
        [np.append(centroid(embeddings, rows), [len(rows) / total, outcomes.accuracy(rows) or 0]) for rows in clusters]
    )


def d_max(first: np.ndarray, second: np.ndarray) -> float:
    """Measure the distance between two sets of explanation vectors, (a, d + 2) and (b, d + 2), in any order.

    It is the furthest that a vector of one set lies from the other set, summed over both directions. This equals
    definition 4.1 of Rajani et al. (2022) when the vectors pair up one to one.
    """
    squared = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    distances = np.sqrt(squared.clip(0))
    return float(distances.min(axis=1).max() + distances.min(axis=0).max())


def _best_jaccard(clusters: Sequence[np.ndarray], rerun: Sequence[np.ndarray], row_count: int) -> list[float]:
    """Return each cluster's highest Jaccard index with a cluster of `rerun`, or NaN if it lost all of its rows."""
    assigned = np.full(row_count, -1)
    for index, rows in enumerate(rerun):
        assigned[rows] = index
    sizes = np.array([len(rows) for rows in rerun])
    overlaps = []
    for rows in clusters:
        found, shared = np.unique(assigned[rows][assigned[rows] >= 0], return_counts=True)
        overlaps.append(float((shared / (shared.sum() + sizes[found] - shared)).max()) if len(found) else np.nan)
    return overlaps
