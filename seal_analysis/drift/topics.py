"""Finds neighbourhoods of texts that come from the batch more often than chance allows.

It is a scan statistic (Kulldorff, 1997). A neighbourhood is drawn round a row of the batch without looking at where
the other rows came from, so with no drift its count of batch rows is hypergeometric. Bonferroni's correction over
every neighbourhood that was tried then makes it safe to choose the best.
"""

from dataclasses import dataclass

import numpy as np

from seal_analysis.encoders import unit_rows
from seal_analysis.slices.scan import log_likelihood_ratio_against_average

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
    from scipy.stats import hypergeom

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

    def is_large(counts: np.ndarray, among: np.ndarray) -> np.ndarray:
        batch_share, reference_share = counts / batch_rows, (among - counts) / (rows - batch_rows)
        return (batch_share >= LEAST_SHARE) & (batch_share >= LEAST_RATIO * reference_share)

    def strength(counts: np.ndarray, among: np.ndarray) -> np.ndarray:
        """It still ranks neighbourhoods whose p-values are too small to tell apart."""
        return log_likelihood_ratio_against_average(counts, among, batch_rows, rows) * is_large(counts, among)

    def p_values_of(counts: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Corrected, and 1 where the excess is a trifle."""
        matters = is_large(counts, among)
        pairs, inverse = np.unique(np.stack([counts[matters], among[matters]]), axis=1, return_inverse=True)
        p_values = np.ones(counts.shape)
        p_values[matters] = hypergeom.sf(pairs[0] - 1, rows - 1, batch_rows - 1, pairs[1])[inverse.ravel()]
        return (p_values * len(seeds) * len(sizes)).clip(max=1)

    def count(mask: np.ndarray) -> np.ndarray:
        return np.cumsum(mask[order], axis=1, dtype=np.int32)[:, sizes - 1]

    counts, among = count(in_batch), np.tile(sizes, (len(seeds), 1))
    p_values = p_values_of(counts, among)
    found: list[Neighbourhood] = []
    free, left = np.ones(rows, dtype=bool), p_values
    while left.min() <= alpha and len(found) < MOST_TOPICS:
        best, step = divmod(int(np.where(left <= alpha, strength(counts, among), -1).argmax()), len(sizes))
        # Only a few sizes were tested, so the edge is then placed to the row.
        ranked = order[best, : sizes[min(step + 1, len(sizes) - 1)]]
        edge = strength(np.cumsum((in_batch & free)[ranked]), np.cumsum(free[ranked]).clip(1)).argmax()
        members = np.append(seeds[best], ranked[: edge + 1])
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
        counts, among = count(in_batch & free), count(free).clip(1)
        left = np.maximum(p_values, p_values_of(counts, among))
        left[~free[seeds]] = 1
    return found, float(p_values.min())
