"""Places every row on the two-dimensional map."""

import numpy as np

from seal_analysis.clustering import principal_components

MOST_LANDMARKS = 4000
_FEWEST_FOR_TSNE = 8
_NEIGHBOURS = 3
_ROWS_AT_ONCE = 2000


def project(embeddings: np.ndarray, by_loss: np.ndarray, landmarks: int = MOST_LANDMARKS) -> np.ndarray:
    """Map `embeddings` (n, d) to float32 coordinates (n, 2) in [0, 1].

    t-SNE (van der Maaten and Hinton, 2008) lays out a sample of `landmarks` rows, up to half of which is the head of
    the row numbers `by_loss`. Each other row goes beside its nearest landmarks, so the cost grows only linearly.
    """
    if not len(embeddings):
        return np.zeros((0, 2), dtype=np.float32)
    rng = np.random.default_rng(0)
    points = principal_components(embeddings, 50)
    worst = by_loss[: min(landmarks // 2, len(points) // 10)]
    rest = rng.permutation(np.setdiff1d(np.arange(len(points)), worst))
    sample, others = np.split(np.concatenate([worst, rest]), [landmarks])
    coordinates = np.zeros((len(points), 2), dtype=np.float32)
    coordinates[sample] = _tsne(points[sample], rng)
    for start in range(0, len(others), _ROWS_AT_ONCE):
        rows = others[start : start + _ROWS_AT_ONCE]
        coordinates[rows] = _interpolate(points[rows], points[sample], coordinates[sample], rng)
    return _to_unit_square(coordinates)


def _tsne(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lay `points` out in the unit square, by t-SNE or, if there are too few for that, on their two principal axes."""
    from sklearn.manifold import TSNE

    # t-SNE needs two dimensions and some spread, which a file of identical texts does not have.
    points = np.pad(points, ((0, 0), (0, 2)))
    points = points + rng.normal(0, 1e-3, points.shape).astype(np.float32)
    if len(points) < _FEWEST_FOR_TSNE:
        axes = np.linalg.svd(points - points.mean(axis=0))[2][:2]
        return _to_unit_square(points @ axes.T)
    perplexity = min(30, (len(points) - 1) / 3)
    return _to_unit_square(TSNE(perplexity=perplexity, max_iter=500, angle=0.8, random_state=0).fit_transform(points))


def _interpolate(
    points: np.ndarray, landmarks: np.ndarray, coordinates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Place `points` (m, d) near their nearest `landmarks` (l, d), whose `coordinates` (l, 2) are known."""
    closeness = points @ landmarks.T - (landmarks**2).sum(axis=1) / 2
    nearest = []
    for _ in range(_NEIGHBOURS):
        nearest.append(closeness.argmax(axis=1))
        closeness[np.arange(len(points)), nearest[-1]] = -np.inf
    anchor = coordinates[nearest[0]]
    spacing = 1 / np.sqrt(len(landmarks))
    # A plain mean of neighbours on two islands would put the row in the sea between them, so offsets are capped.
    offsets = np.array([coordinates[neighbour] - anchor for neighbour in nearest[1:]])
    offsets *= (2 * spacing / np.linalg.norm(offsets, axis=2, keepdims=True).clip(1e-9)).clip(max=1)
    return anchor + offsets.sum(axis=0) / _NEIGHBOURS + rng.normal(0, spacing / 4, anchor.shape)


def _to_unit_square(coordinates: np.ndarray) -> np.ndarray:
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    return ((coordinates - (low + high) / 2) / (high - low).clip(1e-9) + 0.5).clip(0, 1).astype(np.float32)
