"""Finds neighbourhoods of texts that come from the batch more often than chance allows.

It is a scan statistic (Kulldorff, 1997). A neighbourhood is drawn round a row of the batch without looking at where
the other rows came from, so with no drift its count of batch rows is hypergeometric. Bonferroni's correction over
every neighbourhood that was tried then makes it safe to choose the best.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from seal_analysis.encoders import unit_rows

MOST_TOPICS = 8
# Less than this is no new topic, however many rows make it certain.
LEAST_SHARE = 0.01
LEAST_RATIO = 3
_MOST_CENTRES = 400
_SMALLEST = 4
_SMOOTHED_OVER = 8


@dataclass(frozen=True, kw_only=True)
class Neighbourhood:
    centre: np.ndarray  # (d,), at unit length
    least_similarity: float  # the cosine with the centre that its furthest member has
    members: np.ndarray  # row numbers, nearest first, without those that a stronger neighbourhood has
    p_value: float  # corrected for the number of neighbourhoods


def crowded_neighbourhoods(points: np.ndarray, in_batch: np.ndarray, alpha: float) -> tuple[list[Neighbourhood], float]:
    """Scan the unit vectors `points` (n, d), which are in random order, for an excess of the mask `in_batch`.

    Returns those with a p-value of at most `alpha`, strongest first, and the smallest p-value of any.
    """
    rows, batch_rows = len(points), int(in_batch.sum())
    seeds = np.flatnonzero(in_batch)[:_MOST_CENTRES]
    # One text is a noisy sign of its topic, so each centre is the mean of a few.
    nearest = np.argpartition(-points[seeds] @ points.T, _SMOOTHED_OVER, axis=1)[:, :_SMOOTHED_OVER]
    centres = unit_rows(points[nearest].sum(axis=1))
    similarities = centres @ points.T
    # A seed is known to be from the batch, so it is no evidence.
    similarities[np.arange(len(seeds)), seeds] = -np.inf
    order = np.argsort(-similarities, axis=1)[:, : rows // 2]
    sizes = np.unique(np.geomspace(_SMALLEST, rows // 2, round(2 * np.log2(rows / 2 / _SMALLEST)) + 1).astype(int))

    def p_values_of(counts: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Corrected, and 1 where the excess is a trifle."""
        batch_share, reference_share = (counts + 1) / batch_rows, (among - counts) / (rows - batch_rows)
        matters = (batch_share >= LEAST_SHARE) & (counts / batch_rows >= LEAST_RATIO * reference_share)
        pairs, inverse = np.unique(np.stack([counts[matters], among[matters]]), axis=1, return_inverse=True)
        p_values = np.ones(counts.shape)
        p_values[matters] = hypergeom.sf(pairs[0] - 1, rows - 1, batch_rows - 1, pairs[1])[inverse.ravel()]
        return (p_values * len(seeds) * len(sizes)).clip(max=1)

    def count(mask: np.ndarray) -> np.ndarray:
        return np.cumsum(mask[order], axis=1, dtype=np.int32)[:, sizes - 1]

    counts = count(in_batch)
    p_values = p_values_of(counts, np.broadcast_to(sizes, counts.shape))
    found: list[Neighbourhood] = []
    free, left = np.ones(rows, dtype=bool), p_values
    while left.min() <= alpha and len(found) < MOST_TOPICS:
        # Among p-values too small to tell apart, the most rows of the batch win.
        best, step = np.unravel_index(np.where(left == left.min(), counts, -1).argmax(), left.shape)
        members = np.append(seeds[best], order[best, : sizes[step]])
        found.append(
            Neighbourhood(
                centre=centres[best],
                least_similarity=float(similarities[best, members[-1]]),
                members=members[free[members]],
                p_value=float(left[best, step]),
            )
        )
        free[members] = False
        # Another must stand out by rows of its own too.
        left = np.maximum(p_values, p_values_of(count(in_batch & free), count(free)))
        left[~free[seeds]] = 1
    return found, float(p_values.min())
