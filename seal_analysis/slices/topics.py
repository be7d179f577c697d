"""Topic candidates, which are drawn without looking at errors, and the fitting of one topic's boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from seal_analysis.keywords import Terms
from seal_analysis.slices.families import Family, row_sets
from seal_analysis.slices.rules import Topic

STEPS = 17
_DIMENSIONS = 128
_CLUSTER_COUNTS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_RESTARTS = 2
_WORD_TOPICS = 400
_SAMPLE = 12_000
# A direction is a group's mean over each axis's variance to this power. 1 is linear discriminant analysis; less
# keeps a small group from fitting the noise in the minor axes.
_WHITENING = 0.75
_LADDERS_AT_ONCE = 64


@dataclass(frozen=True)
class Space:
    """The embeddings on their principal axes."""

    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (d, k)
    variances: np.ndarray  # (k,)
    points: np.ndarray  # (rows, k)

    def fit(self, membership: np.ndarray, among: np.ndarray) -> tuple[Topic, np.ndarray]:
        """The topic rule that best matches each row's probability of membership, and the rows (a mask) it takes.

        Only the rows `among` (a mask) count. Direction and threshold are those with the highest expected F1.
        """
        points, weights = (self.points if among.all() else self.points[among]), membership[among].astype(np.float32)
        centre = weights @ points / weights.sum()
        directions = np.array([centre / self.variances, centre / self.variances**_WHITENING])
        if not among.all():
            directions = np.vstack([directions, (centre - points.mean(axis=0)) / self.variances])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-12)
        all_scores = directions @ points.T
        orders = np.argsort(-all_scores, axis=1)
        f1 = np.cumsum(weights[orders], axis=1) / (np.arange(1, len(weights) + 1) + weights.sum())
        best, last = np.unravel_index(f1.argmax(), f1.shape)
        direction, scores, order = directions[best], all_scores[best], orders[best]
        lowest = scores[order[last]]
        threshold = (lowest + scores[scores < lowest].max(initial=lowest - 0.01)) / 2
        full = self.axes @ direction
        rule = Topic(tuple(np.round(full.astype(float), 7).tolist()), float(threshold + self.mean @ full))
        return rule, among & (self.points @ direction >= threshold)


def principal_space(embeddings: np.ndarray, rng: np.random.Generator) -> Space | None:
    """None if the embeddings do not vary."""
    sample = _sample(embeddings, rng).astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    kept = np.flatnonzero(variances > 1e-7)[::-1][: min(_DIMENSIONS, max(len(sample) // 12, 4))]
    if not len(kept):
        return None
    axes, mean = axes[:, kept].astype(np.float32), mean.astype(np.float32)
    return Space(mean, axes, variances[kept].astype(np.float32), embeddings @ axes - mean @ axes)


def topic_family(space: Space, terms: Terms, min_rows: int, rng: np.random.Generator) -> Family:
    """Widening circles round k-means clusters of all rows, at many scales, and round the most telling words."""
    centres, sizes = map(
        np.concatenate,
        zip(_cluster_centres(space, min_rows, rng), _word_centres(space, terms, min_rows), strict=True),
    )
    return Family("topic", row_sets(_shells(space, centres, sizes, min_rows), len(space.points)), 1, None, STEPS)


def cluster_family(space: Space, clusters: Sequence[np.ndarray], min_rows: int) -> Family:
    """Widening circles round SEAL's clusters.

    A cluster's rows were chosen for their loss and prove nothing, so each is left out of the circles it proposes.
    """
    rows = len(space.points)
    centres = np.array([space.points[cluster].mean(axis=0) for cluster in clusters])
    shells = _shells(space, centres, np.array([5 * len(cluster) for cluster in clusters]), min_rows)
    shells = [np.setdiff1d(shell, clusters[at // STEPS], assume_unique=True) for at, shell in enumerate(shells)]
    return Family("cluster", row_sets(shells, rows), 0.1, None, STEPS)


def _cluster_centres(space: Space, min_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    points = _sample(space.points, rng)
    unit = points[:, :64] / np.linalg.norm(points[:, :64], axis=1, keepdims=True).clip(1e-9)
    distinct = len(np.unique(unit.round(4), axis=0))
    most = min(len(points) // (2 * min_rows) if len(points) == len(space.points) else distinct, distinct)
    centres, sizes = [], []
    for count in [count for count in _CLUSTER_COUNTS if count <= most] * _RESTARTS:
        kmeans = KMeans(count, init="random", n_init=1, max_iter=15, random_state=int(rng.integers(2**31)))
        assigned = kmeans.fit_predict(unit)
        for cluster in np.unique(assigned):
            centres.append(points[assigned == cluster].mean(axis=0))
            sizes.append((assigned == cluster).mean() * len(space.points))
    return np.array(centres).reshape(-1, points.shape[1]), np.array(sizes)


def _word_centres(space: Space, terms: Terms, min_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the rows that hold "hotel" points to the hotel topic, which many rows join without the word."""
    counts = terms.row_counts
    words = np.flatnonzero(terms.is_word & (counts >= min_rows) & (counts <= len(space.points) / 8))
    centres = (terms.matrix[:, words].T @ space.points) / counts[words, None]
    best = np.argsort(-counts[words] * (centres**2 / space.variances).sum(axis=1))[:_WORD_TOPICS]
    return centres[best], counts[words[best]]


def _shells(space: Space, centres: np.ndarray, sizes: np.ndarray, min_rows: int) -> list[np.ndarray]:
    """For each centre, its nearest rows in `STEPS` bands, from a third of its group's size to four times that size."""
    largest = max(len(space.points) // 3, 1)
    directions = (centres / space.variances**_WHITENING).astype(np.float32)
    shells: list[np.ndarray] = []
    for start in range(0, len(directions), _LADDERS_AT_ONCE):
        distances = -directions[start : start + _LADDERS_AT_ONCE] @ space.points.T
        for distance, size in zip(distances, sizes[start:], strict=False):
            fewest, most = np.clip([size / 3, size * 4], min(min_rows, largest), largest)
            ends = np.geomspace(fewest, most, STEPS).astype(int)
            nearest = np.argpartition(distance, ends[-1] - 1)[: ends[-1]]
            shells += np.split(nearest[np.argsort(distance[nearest])].astype(np.int32), ends[:-1])
    return shells


def _sample(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points if len(points) <= _SAMPLE else points[rng.choice(len(points), _SAMPLE, replace=False)]
