"""The map's points, as parallel lists that a canvas can draw."""

from typing import Any

import numpy as np

from analysis.models.analyses import Analysis
from analysis.queries.frames import load_outcomes, load_places

SHAPES = 6
COLOURS = 8


def shape_names(analysis: Analysis) -> list[str]:
    """What each shape stands for. When there are too many labels, the first stands for all but the commonest."""
    return _shapes(analysis)[1]


def map_points(analysis: Analysis, most: int | None = None) -> dict[str, Any]:
    """Worst first. Fewer than all are a fixed random sample, in which the clustered rows get up to half the places."""
    outcomes, places = load_outcomes(analysis), load_places(analysis)
    clusters = list(analysis.clusters.filter(dismissed=False).only("analysis", "name", "rows"))
    cluster_of = np.full(len(outcomes), -1)
    for index, cluster in enumerate(clusters):
        cluster_of[cluster.rows] = index
    rows = np.concatenate([outcomes.by_loss, np.flatnonzero(~outcomes.usable)])
    if most is not None and most < len(rows):
        shuffled = np.random.default_rng(0).permutation(len(rows))
        grey = shuffled[cluster_of[shuffled] < 0]
        coloured = shuffled[cluster_of[shuffled] >= 0][: max(most // 2, most - len(grey))]
        rows = rows[np.isin(rows, np.concatenate([coloured, grey[: most - len(coloured)]]))]
    shapes, names = _shapes(analysis)
    x, y = places[rows].astype(float).round(4).T.tolist()
    return {
        "labelled": outcomes.labelled,
        "shapes": names,
        "clusters": [{"id": cluster.pk, "name": cluster.name} for cluster in clusters],
        "row": rows.tolist(),
        "x": x,
        "y": y,
        "shape": shapes[rows].tolist(),
        "cluster": cluster_of[rows].tolist(),
        "wrong": outcomes.wrong[rows].astype(int).tolist(),
    }


def thumbnail(analysis: Analysis) -> list[tuple[str, str]]:
    """A small picture of the map, as a CSS class and an SVG path of dots for each colour, the grey first."""
    points = map_points(analysis, most=2000)
    dots: dict[int, list[str]] = {}
    for x, y, cluster in zip(points["x"], points["y"], points["cluster"], strict=True):
        dots.setdefault(cluster % COLOURS if cluster >= 0 else -1, []).append(f"M{x * 480:.0f} {y * 300:.0f}h0")
    return [(f"c{colour}" if colour >= 0 else "low-loss", "".join(dots[colour])) for colour in sorted(dots)]


def _shapes(analysis: Analysis) -> tuple[np.ndarray, list[str]]:
    outcomes = load_outcomes(analysis)
    classes = outcomes.expected if outcomes.labelled else outcomes.got
    found, inverse, counts = np.unique(classes, return_inverse=True, return_counts=True)
    names = [outcomes.label_name(index) or "no label" for index in found]
    if len(found) <= SHAPES:
        return inverse, names
    commonest = np.argsort(-counts, kind="stable")[: SHAPES - 1]
    shape_of = np.zeros(len(found), dtype=int)
    shape_of[commonest] = np.arange(1, SHAPES)
    return shape_of[inverse], ["other labels", *(names[index] for index in commonest)]
