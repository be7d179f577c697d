"""SEAL's clusters (Rajani et al., 2022): the high-loss rows, split by error type, then grouped with k-means++.

With many labels the error types are too many and too small, and rows are grouped by related confusions instead.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seal_analysis.outcomes import NO_LABEL, Outcomes
from seal_analysis.related_confusions import confusion_features, describe_confusion, describe_related, ward_groups
from seal_platform.errors import BadInput

SIZE_LIMIT = 25  # The paper found that the names of larger groups turn generic.
MOST_ROWS = 10_000
MOST_CLUSTERS = 500
_MOST_ERROR_TYPES = 12
_SMALLEST_ERROR_TYPE = 3
_FEW_LABELS = 6
_LARGE_ERROR_TYPE = 10  # Among many labels, a confusion this common is a finding by itself.
_MOST_IN_ONE_TREE = 2500  # Ward's method needs the square of this in memory.
_DIMENSIONS = 32


@dataclass(frozen=True)
class ClusterOptions:
    """Which rows to cluster, and into how many clusters."""

    quantile: float | None = None  # None: see `default_quantile`
    count: int | None = None  # None: about √(n/2) for each error type, split again until under SIZE_LIMIT
    enabled: bool = True  # False: one group for each error type

    def __post_init__(self) -> None:
        if self.quantile is not None and not 0 <= self.quantile < 1:
            raise BadInput("The loss quantile must be at least 0 and under 1, such as 0.98.")
        if self.count is not None and not 1 <= self.count <= MOST_CLUSTERS:
            raise BadInput(f"The number of clusters must be between 1 and {MOST_CLUSTERS}.")


def default_quantile(outcomes: Outcomes) -> float:
    """Choose the loss quantile that takes in the errors, but no more rows than a person could look through.

    A fixed 0.98 would leave six rows of a file of 300, and miss most errors of a weak model.
    """
    rows = len(outcomes.by_loss)
    if not rows:
        return 0.98
    wanted = min(int(outcomes.weak.sum()) or rows * 0.02, max(rows * 0.1, 100), 2000)
    return min(math.ceil(round(1000 * (1 - wanted / rows), 6)), 999) / 1000


def lowest_quantile(outcomes: Outcomes) -> float:
    """Return the lowest loss quantile that leaves at most `MOST_ROWS` to cluster."""
    return max(0, math.ceil(round(1000 * (1 - MOST_ROWS / max(len(outcomes.by_loss), 1)), 6))) / 1000


def chosen_quantile(outcomes: Outcomes, options: ClusterOptions) -> float:
    """Return the loss quantile in `options`, or the default if it has none."""
    return default_quantile(outcomes) if options.quantile is None else options.quantile


def high_loss_rows(outcomes: Outcomes, options: ClusterOptions) -> np.ndarray:
    """Return the numbers of the rows above the chosen loss quantile. Too many to cluster are refused."""
    quantile = chosen_quantile(outcomes, options)
    rows = np.flatnonzero(outcomes.high_loss(quantile))
    if len(rows) > MOST_ROWS:
        raise BadInput(
            f"A quantile of {quantile:g} leaves {len(rows):,} rows, and at most {MOST_ROWS:,} can be clustered. "
            f"Use {lowest_quantile(outcomes):g} or more."
        )
    return rows


def automatic_clusters(outcomes: Outcomes, embeddings: np.ndarray) -> list[np.ndarray]:
    """The clusters with no control set. Slices and suspect labels start from these, so no control can change them."""
    options = ClusterOptions()
    return cluster_rows(high_loss_rows(outcomes, options), outcomes, embeddings, options)


def cluster_rows(
    rows: np.ndarray, outcomes: Outcomes, embeddings: np.ndarray, options: ClusterOptions, seed: int = 0
) -> list[np.ndarray]:
    """Partition the row numbers `rows` by their errors and their `embeddings` (n, d).

    Returns one array of row numbers for each cluster. The most important clusters come first, and each lists its rows
    by falling loss. They are the paper's, unless there are many error types and the controls are automatic.
    """
    if options.enabled and not options.count and _has_many_error_types(rows, outcomes):
        clusters = list(_by_related_confusions(rows, outcomes, embeddings, seed))
    else:
        clusters = paper_clusters(rows, outcomes, embeddings, options, seed)
    return sorted((worst_first(cluster, outcomes) for cluster in clusters), key=lambda rows: importance(rows, outcomes))


def paper_clusters(
    rows: np.ndarray, outcomes: Outcomes, embeddings: np.ndarray, options: ClusterOptions, seed: int = 0
) -> list[np.ndarray]:
    """Partition `rows` by error type, and then by k-means++ (Arthur and Vassilvitskii, 2007), in no order."""
    clusters = types = _by_error_type(rows, outcomes)
    # A handful of rows is cheap to cluster several times over, and is where one unlucky start matters most.
    restarts = 4 if len(rows) <= 1000 else 1
    if options.enabled and options.count:
        counts = _apportion(options.count, [len(group) for group in types])
        clusters = [
            group[part]
            for group, count in zip(types, counts, strict=True)
            for part in _k_means(principal_components(embeddings[group], _DIMENSIONS), count, restarts, seed)
        ]
    elif options.enabled:
        clusters = [
            group[part]
            for group in types
            for part in _recursive_k_means(principal_components(embeddings[group], _DIMENSIONS), restarts, seed)
        ]
    return clusters


def worst_first(rows: np.ndarray, outcomes: Outcomes) -> np.ndarray:
    """Sort row numbers by falling loss, dropping repeats and the rows that have no loss."""
    rows = np.unique(rows[outcomes.usable[rows]])
    return rows[np.argsort(-outcomes.loss[rows], kind="stable")]


def importance(rows: np.ndarray, outcomes: Outcomes) -> tuple[int, float]:
    """A sort key: the most errors first, then the most loss."""
    return -int(outcomes.weak[rows].sum()), -float(outcomes.loss[rows].sum())


def error_type(rows: np.ndarray, outcomes: Outcomes) -> tuple[int, int] | None:
    """The (expected, got) label indices that `rows` share, or None if they are mixed."""
    types = set(zip(outcomes.expected[rows].tolist(), outcomes.got[rows].tolist(), strict=True))
    return types.pop() if len(types) == 1 else None


def describe_errors(rows: np.ndarray, outcomes: Outcomes) -> str:
    """The error type of `rows` in a tester's words."""
    shared = error_type(rows, outcomes)
    if shared is None:
        if len(outcomes.labels) > _FEW_LABELS and (related := describe_related(rows, outcomes)):
            return related
        if not outcomes.labelled:
            return "unsure, mixed predictions"
        missed = {outcomes.label_name(index) for index in outcomes.expected[rows]}
        if len(missed) == 1 and None not in missed and outcomes.wrong[rows].all():
            return f"{missed.pop()} missed"
        return "mixed error types" if outcomes.wrong[rows].any() else "right but unsure"
    expected, got = map(outcomes.label_name, shared)
    if not outcomes.labelled:
        return f"unsure, predicted {got or 'nothing'}"
    if expected == got:
        return f"{expected or 'no label'}, right but unsure"
    return describe_confusion(expected, got)


def principal_components(points: np.ndarray, dimensions: int) -> np.ndarray:
    """Project `points` (n, d) on their principal axes, giving float32 (n, dimensions).

    Distances along the other axes are mostly noise, and cost ten times as much to measure. With no more points or axes
    than `dimensions`, the points are returned as they are.
    """
    if min(points.shape) <= dimensions:
        return np.asarray(points, dtype=np.float32)
    centred = np.asarray(points - points.mean(axis=0), dtype=np.float32)
    if len(points) < points.shape[1]:
        # The Gram matrix has the same leading eigenvalues as the covariance, and here it is the smaller.
        variances, scores = np.linalg.eigh(centred @ centred.T)
        return scores[:, -dimensions:] * np.sqrt(variances[-dimensions:].clip(0))
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -dimensions:]


def _by_error_type(rows: np.ndarray, outcomes: Outcomes) -> list[np.ndarray]:
    """Group `rows` by their (expected, got) pair of labels.

    With many labels most pairs occur once or twice, so those are pooled and left to k-means.
    """
    if not len(rows):
        return []
    kinds, sizes = _error_types(rows, outcomes)
    if len(sizes) > _MOST_ERROR_TYPES:
        kinds = _pooled(kinds, sizes >= _SMALLEST_ERROR_TYPE, outcomes.wrong[rows])
    return [rows[kinds == kind] for kind in np.unique(kinds)]


def _has_many_error_types(rows: np.ndarray, outcomes: Outcomes) -> bool:
    return len(outcomes.labels) > _FEW_LABELS and len(_error_types(rows, outcomes)[1]) > _MOST_ERROR_TYPES


def _by_related_confusions(
    rows: np.ndarray, outcomes: Outcomes, embeddings: np.ndarray, seed: int
) -> Iterator[np.ndarray]:
    """Group `rows` by their labels and texts together. Large error types, and the right rows, are each kept apart."""
    features = confusion_features(rows, outcomes, principal_components(embeddings[rows], _DIMENSIONS))
    kinds, sizes = _error_types(rows, outcomes)
    kinds = _pooled(kinds, sizes >= _LARGE_ERROR_TYPE, outcomes.wrong[rows])
    for kind in np.unique(kinds):
        pool = np.flatnonzero(kinds == kind)
        for part in _k_means(features[pool], math.ceil(len(pool) / _MOST_IN_ONE_TREE), 1, seed):
            yield from ward_groups(rows[pool[part]], outcomes, features[pool[part]], SIZE_LIMIT)


def _pooled(kinds: np.ndarray, is_kept: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Give the rows whose kind is not kept one of two kinds: -1 if they are wrong, and -2 if not."""
    return np.where(is_kept[kinds], kinds, np.where(wrong, -1, -2))


def _error_types(rows: np.ndarray, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """Number the error types. Returns the number of each of `rows`, and the size of each type."""
    expected, got = outcomes.expected[rows], outcomes.got[rows]
    if outcomes.mode == "multi":
        # What was missed says most, and whatever was added beside it would only scatter those rows.
        got = np.where(outcomes.wrong[rows] & (expected != NO_LABEL), NO_LABEL, got)
    pairs = np.column_stack([expected, got])
    _, kinds, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    return kinds.ravel(), sizes


def _recursive_k_means(points: np.ndarray, restarts: int, seed: int) -> Iterator[np.ndarray]:
    """k-means with k about √(n/2), and again inside every cluster that is still too large."""
    parts = _k_means(points, round(math.sqrt(len(points) / 2)), restarts, seed)
    if len(parts) == 1:
        # Copies of one text cannot be told apart, so they are cut in file order.
        yield from np.array_split(parts[0], math.ceil(len(points) / (SIZE_LIMIT - 1)))
        return
    for part in parts:
        if len(part) < SIZE_LIMIT:
            yield part
        else:
            yield from (part[inner] for inner in _recursive_k_means(points[part], restarts, seed))


def _k_means(points: np.ndarray, count: int, restarts: int, seed: int) -> list[np.ndarray]:
    """Cluster `points` (n, d), and return the indices of the members of each cluster that is not empty."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if count <= 1:
        return [np.arange(len(points))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        assigned = KMeans(count, init="k-means++", n_init=restarts, max_iter=30, random_state=seed).fit_predict(points)
    return [np.flatnonzero(assigned == cluster) for cluster in np.unique(assigned)]


def _apportion(total: int, sizes: list[int]) -> list[int]:
    """Share `total` clusters among error types in proportion to √size, with at least one each."""
    counts = [1] * len(sizes)
    for _ in range(min(total, sum(sizes)) - len(sizes)):
        open_types = [kind for kind, size in enumerate(sizes) if counts[kind] < size]
        counts[max(open_types, key=lambda kind: math.sqrt(sizes[kind]) / (counts[kind] + 0.5))] += 1
    return counts
