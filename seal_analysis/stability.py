"""Would the same clusters appear on slightly different data?"""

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
    d_max: float | None  # the mean over the reruns; 0 is identical
    scores: list[float]  # for each cluster, its mean Jaccard overlap with the closest cluster of each rerun


def measure_stability(
    clusters: Sequence[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray, options: ClusterOptions
) -> Stability:
    """Cluster the same rows again, each time without a random twentieth of them and from another random start."""
    if not clusters:
        return Stability(None, [])
    rows = np.sort(np.concatenate(clusters))
    original = messages(clusters, outcomes, embeddings)
    distances, overlaps = [], []
    for seed in range(1, RERUNS + 1):
        kept = np.sort(np.random.default_rng(seed).permutation(rows)[round(len(rows) * DROPPED_SHARE) :])
        rerun = cluster_rows(kept, outcomes, embeddings, options, seed)
        distances.append(d_max(original, messages(rerun, outcomes, embeddings)))
        overlaps.append(_best_overlaps(clusters, rerun, len(outcomes)))
    measured = np.isfinite(overlaps).sum(axis=0).clip(1)
    return Stability(float(np.mean(distances)), (np.nansum(overlaps, axis=0) / measured).tolist())


def messages(clusters: Sequence[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray) -> np.ndarray:
    """The paper's explanation vectors: each cluster's sentence vector, size and accuracy, end to end.

    The sentence vector is the cluster's centre. The size is a share of the clustered rows, as a count would drown
    the other two.
    """
    total = sum(map(len, clusters))
    return np.array(
        [np.append(centroid(embeddings, rows), [len(rows) / total, outcomes.accuracy(rows) or 0]) for rows in clusters]
    )


def d_max(first: np.ndarray, second: np.ndarray) -> float:
    """Definition 4.1 of the paper, for two sets of messages in any order and of any number.

    It is the furthest that a message of one set lies from the other set, summed over both directions. This equals
    the paper's formula when the messages pair up one to one.
    """
    squared = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    distances = np.sqrt(squared.clip(0))
    return float(distances.min(axis=1).max() + distances.min(axis=0).max())


def _best_overlaps(clusters: Sequence[np.ndarray], rerun: Sequence[np.ndarray], row_count: int) -> list[float]:
    """NaN for a cluster that lost all of its rows."""
    assigned = np.full(row_count, -1)
    for index, rows in enumerate(rerun):
        assigned[rows] = index
    sizes = np.array([len(rows) for rows in rerun])
    overlaps = []
    for rows in clusters:
        found, shared = np.unique(assigned[rows][assigned[rows] >= 0], return_counts=True)
        overlaps.append(float((shared / (shared.sum() + sizes[found] - shared)).max()) if len(found) else np.nan)
    return overlaps
