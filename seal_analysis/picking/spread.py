"""Picks rows that stand for many others, and not for the same ones."""

import heapq
from dataclasses import dataclass

import numpy as np

from seal_analysis.encoders import unit_rows
from seal_analysis.picking.helper import Features

CANDIDATES_PER_PICK = 4
FEWEST_CANDIDATES = 400
MOST_PICKS_AT_ONCE = 500
MOST_EARLIER_ROWS = 3000
MEANING_SHARE = 0.5
# From this likeness on, a reason calls two rows similar.
ALIKE = 0.35


@dataclass(frozen=True)
class Likeness:
    """How much labelling one row teaches about another: they must read alike, and probably have the same label."""

    features: Features
    belief: np.ndarray  # (rows, c)

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return float32 (rows, others), from 0 to 1. Labels are compared by the Bhattacharyya coefficient."""
        words, meaning = self.features[rows].cosines(self.features[others])
        same_label = unit_rows(np.sqrt(self.belief[rows])) @ unit_rows(np.sqrt(self.belief[others])).T
        return ((1 - MEANING_SHARE) * words + MEANING_SHARE * meaning.clip(0) ** 2) * same_label


def spread_out(likeness: Likeness, rows: np.ndarray, worth: np.ndarray, count: int, earlier: np.ndarray) -> np.ndarray:
    """Return `count` of the `rows`, best first, that are unlike the `earlier` ones. `worth` has an entry for each."""
    order = np.argsort(-worth, kind="stable")
    rows, worth, picked = rows[order], worth[order].astype(np.float32), earlier[:0]
    while len(rows) and (size := min(count - len(picked), MOST_PICKS_AT_ONCE)) > 0:
        candidates = rows[: max(CANDIDATES_PER_PICK * size, FEWEST_CANDIDATES)]
        covered = likeness.between(candidates, np.append(earlier, picked)[-MOST_EARLIER_ROWS:]).max(axis=1, initial=0)
        chosen = facility_location(likeness.between(candidates, candidates), worth[: len(candidates)], covered, size)
        picked, rows, worth = np.append(picked, rows[chosen]), np.delete(rows, chosen), np.delete(worth, chosen)
    return picked


def count_alike(likeness: Likeness, picked: np.ndarray, pool_size: int) -> list[int]:
    """Return how many other rows of the pool each pick stands for: those that are like it, and liker no other pick."""
    others = np.setdiff1d(np.arange(pool_size), picked)
    nearest, best = np.full(len(others), -1), np.full(len(others), ALIKE)
    for start in range(0, len(picked), MOST_PICKS_AT_ONCE):
        similarity = likeness.between(others, picked[start : start + MOST_PICKS_AT_ONCE])
        nearest = np.where(similarity.max(axis=1) > best, start + similarity.argmax(axis=1), nearest)
        best = np.maximum(best, similarity.max(axis=1))
    return np.bincount(nearest[nearest >= 0], minlength=len(picked)).tolist()


def facility_location(similarity: np.ndarray, weights: np.ndarray, covered: np.ndarray, count: int) -> list[int]:
    """Choose up to `count` rows to maximise the weighted sum of each row's similarity to its nearest chosen one.

    `similarity` is (rows, rows), and `covered` is each row's similarity to what was chosen before. A row's gain can
    only fall, so the lazy greedy method (Minoux, 1978) need not work most of them out again.
    """
    heap, chosen = [(-np.inf, row) for row in range(len(weights))], list[int]()
    while heap and len(chosen) < count:
        row = heapq.heappop(heap)[1]
        entry = (-float((similarity[row] - covered).clip(0) @ weights), row)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            chosen.append(row)
            covered = np.maximum(covered, similarity[row])
    return chosen
