"""Topic candidates, which are drawn without looking at errors, and the fitting of one topic's boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from seal_analysis.keywords import Terms
from seal_analysis.slices.families import Family, row_sets
from seal_analysis.slices.rules import Topic

STEPS = 17  # the nested candidates round each centre
_DIMENSIONS = 128
_CLUSTER_COUNTS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_RESTARTS = 2
_WORD_TOPICS = 400
_MOST_FITTED_ROWS = 12_000
# A direction is a group's mean over each axis's variance to this power. 1 is linear discriminant analysis; less
# keeps a small group from fitting the noise in the minor axes.
_WHITENING = 0.75
_LADDERS_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class Space:
    """The embeddings on their first k principal axes."""

    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (d, k)
    variances: np.ndarray  # (k,)
    points: np.ndarray  # (n, k)

    def fit(self, membership: np.ndarray, eligible: np.ndarray) -> tuple[Topic, np.ndarray]:
        """Fit the topic rule that best matches `membership` (n,), each row's probability of being in the topic.

        Only the rows in the mask `eligible` count. A few linear discriminants are tried, and the direction and
        threshold with the highest expected F1 win. Returns the rule, and the mask of the eligible rows that it takes.
        """
        points = self.points if eligible.all() else self.points[eligible]
        weights = membership[eligible].astype(np.float32)
        centre = weights @ points / weights.sum()
        directions = np.array([centre / self.variances, centre / self.variances**_WHITENING])
        if not eligible.all():
            directions = np.vstack([directions, (centre - points.mean(axis=0)) / self.variances])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-12)

        # Every cut along every direction is tried.
        all_scores = directions @ points.T
        orders = np.argsort(-all_scores, axis=1)
        half_f1 = np.cumsum(weights[orders], axis=1) / (np.arange(1, len(weights) + 1) + weights.sum())
        best, last = np.unravel_index(half_f1.argmax(), half_f1.shape)
        direction, scores, order = directions[best], all_scores[best], orders[best]
        lowest = scores[order[last]]
        threshold = (lowest + scores[scores < lowest].max(initial=lowest - 0.01)) / 2

        embedding_direction = self.axes @ direction
        rule = Topic(
            direction=tuple(np.round(embedding_direction.astype(float), 7).tolist()),
            threshold=float(threshold + self.mean @ embedding_direction),
        )
        return rule, eligible & (self.points @ direction >= threshold)


def principal_space(embeddings: np.ndarray, rng: np.random.Generator) -> Space | None:
    """Run a principal component analysis of `embeddings` (n, d). Returns None if they do not vary."""
    sample = _sample(embeddings, rng).astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    dimensions = min(_DIMENSIONS, max(len(sample) // 12, 4))
    kept = np.flatnonzero(variances > 1e-7)[::-1][:dimensions]
    if not len(kept):
        return None
    axes, mean = axes[:, kept].astype(np.float32), mean.astype(np.float32)
    return Space(
        mean=mean, axes=axes, variances=variances[kept].astype(np.float32), points=embeddings @ axes - mean @ axes
    )


def topic_family(space: Space, terms: Terms, min_rows: int, rng: np.random.Generator) -> Family:
    """Build widening circles round k-means clusters of all rows, at many scales, and round the most topical words."""
    cluster_centres, cluster_sizes = _cluster_centres(space, min_rows, rng)
    word_centres, word_sizes = _word_centres(space, terms, min_rows)
    centres = np.concatenate([cluster_centres, word_centres])
    sizes = np.concatenate([cluster_sizes, word_sizes])
    increments = _nested_neighbourhoods(space, centres, sizes, min_rows)
    return Family(source="topic", increments=row_sets(increments, len(space.points)), share=1, rule=None, steps=STEPS)


def cluster_family(space: Space, clusters: Sequence[np.ndarray], min_rows: int) -> Family:
    """Build widening circles round SEAL's clusters, each given as row numbers.

    A cluster's rows were chosen for their loss and prove nothing, so each is left out of the circles it proposes.
    """
    rows = len(space.points)
    centres = np.array([space.points[cluster].mean(axis=0) for cluster in clusters])
    increments = _nested_neighbourhoods(space, centres, np.array([5 * len(cluster) for cluster in clusters]), min_rows)
    increments = [
        np.setdiff1d(added, clusters[index // STEPS], assume_unique=True) for index, added in enumerate(increments)
    ]
    return Family(source="cluster", increments=row_sets(increments, rows), share=0.1, rule=None, steps=STEPS)


def _cluster_centres(space: Space, min_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Run k-means with many values of k, and return every cluster's centre (clusters, k) and size (clusters,)."""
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
    """Return the centres (words, k) and the sizes (words,) of the rows of the words that lie furthest from the mean.

    The mean of the rows that hold "hotel" points to the hotel topic, which many rows join without the word.
    """
    counts = terms.row_counts
    words = np.flatnonzero(terms.is_word & (counts >= min_rows) & (counts <= len(space.points) / 8))
    centres = (terms.matrix[:, words].T @ space.points) / counts[words, None]
    best = np.argsort(-counts[words] * (centres**2 / space.variances).sum(axis=1))[:_WORD_TOPICS]
    return centres[best], counts[words[best]]


def _nested_neighbourhoods(space: Space, centres: np.ndarray, sizes: np.ndarray, min_rows: int) -> list[np.ndarray]:
    """List each centre's nearest rows in `STEPS` bands, reaching from a third of its size to four times its size."""
    largest = max(len(space.points) // 3, 1)
    directions = (centres / space.variances**_WHITENING).astype(np.float32)
    increments: list[np.ndarray] = []
    for start in range(0, len(directions), _LADDERS_AT_ONCE):
        distances = -directions[start : start + _LADDERS_AT_ONCE] @ space.points.T
        for distance, size in zip(distances, sizes[start:], strict=False):
            fewest, most = np.clip([size / 3, size * 4], min(min_rows, largest), largest)
            ends = np.geomspace(fewest, most, STEPS).astype(int)
            nearest = np.argpartition(distance, ends[-1] - 1)[: ends[-1]]
            increments += np.split(nearest[np.argsort(distance[nearest])].astype(np.int32), ends[:-1])
    return increments


def _sample(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (
        points
        if len(points) <= _MOST_FITTED_ROWS
        else points[rng.choice(len(points), _MOST_FITTED_ROWS, replace=False)]
    )
