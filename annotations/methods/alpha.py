"""Krippendorff's alpha, in memory that grows with the answers rather than with items × values².

Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability"; for MASI, Passonneau (2006).
Every function takes a table in which each item has at least two answers (`AnswerTable.comparable`).
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from annotations.methods.answers import AnswerTable
from annotations.methods.label_sets import BLOCK, set_distance, summed_set_distances

Level = Literal["nominal", "ordinal", "masi", "jaccard"]

RESAMPLES = 1000
EXACT_BOOTSTRAP_VALUES = 700


def pairs_within_items(table: AnswerTable) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, in blocks, every ordered pair of different values on one item, as indices of `table.value_counts.data`."""
    starts = table.value_counts.indptr.astype(np.int64)
    widths = np.diff(starts)
    # For each stored cell: where its item's cells start, and how many there are.
    first, width = np.repeat(starts[:-1], widths), np.repeat(widths, widths)
    cuts = np.flatnonzero(np.diff(np.cumsum(width) // (BLOCK // 5))) + 1
    for cells in np.split(np.arange(len(width)), cuts):
        left = np.repeat(cells, width[cells])
        offsets = np.arange(len(left)) - np.repeat(np.cumsum(width[cells]) - width[cells], width[cells])
        right = first[left] + offsets
        yield left[left != right], right[left != right]


class Alpha:
    """Krippendorff's alpha of a table: one minus its observed disagreement over the disagreement expected by chance.

    `level` chooses the distance between two values.
    """

    def __init__(self, table: AnswerTable, level: Level) -> None:
        self.table, self.level = table, level
        self.value_totals = np.bincount(table.value, minlength=len(table.values)).astype(float)  # (values,)
        self.set_sizes = np.diff(table.membership.indptr)  # (values,)
        if level == "ordinal":
            per_label = self.value_totals @ table.membership
            self.midranks = table.membership @ (np.cumsum(per_label) - per_label / 2)
        self.distance_to_all = self._distance_to_all_answers()
        self.distance_to_others = self._distance_to_other_answers()

    @property
    def value(self) -> float | None:
        """Alpha itself, or None when there is nothing to compare or only one value was ever given."""
        if len(self.table.values) < 2:
            return None
        return float(1 - self.distance_to_others.mean() / self._expected_disagreement())

    def per_person(self) -> list[float | None]:
        """Compute alpha over the pairs of answers that each of `table.people` is part of."""
        people = len(self.table.people)
        if self.value is None:
            return [None] * people
        observed = np.bincount(self.table.person, self.distance_to_others, minlength=people)
        expected = np.bincount(self.table.person, minlength=people) * self._expected_disagreement()
        return [float(1 - seen / chance) if chance else None for seen, chance in zip(observed, expected, strict=True)]

    def interval(self, seed: int = 0) -> tuple[float, float] | None:
        """Compute a 95% percentile bootstrap interval by resampling whole items, or None if there are too few."""
        table, items = self.table, len(self.table.items)
        if self.value is None or items < 2:
            return None
        observed_per_item = np.bincount(table.item, self.distance_to_others)
        exact = len(table.values) <= EXACT_BOOTSTRAP_VALUES
        distances = self._all_distances() if exact else None
        rng = np.random.default_rng(seed)
        alphas = []
        batch = max(1, BLOCK // max(items, len(table.values)))
        for done in range(0, RESAMPLES, batch):
            drawn = rng.integers(items, size=(min(batch, RESAMPLES - done), items))
            times_drawn = np.array([np.bincount(resample, minlength=items) for resample in drawn], dtype=float)
            value_totals = times_drawn @ table.value_counts
            answer_counts = value_totals.sum(axis=1)
            if distances is not None:
                expected = np.sum(value_totals @ distances * value_totals, axis=1)
            else:
                # With this many label sets, the first-order expansion round the real totals is all but exact.
                scale = answer_counts / len(table)
                real_expected = self.value_totals @ self.distance_to_all
                expected = scale * (2 * value_totals @ self.distance_to_all - scale * real_expected)
            defined = np.count_nonzero(value_totals, axis=1) > 1
            observed = (answer_counts - 1) * (times_drawn @ observed_per_item)
            alphas.extend(1 - observed[defined] / expected[defined])
        low, high = np.percentile(alphas, [2.5, 97.5])
        return float(min(low, self.value)), float(max(high, self.value))

    def _expected_disagreement(self) -> float:
        """The mean distance between two answers drawn from the whole table."""
        return float(self.value_totals @ self.distance_to_all) / (len(self.table) * (len(self.table) - 1))

    def _distance(self, left: np.ndarray, right: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The distance between the values at the indices `left` and `right`, which have `shared` labels in common."""
        if self.level == "nominal":
            return (left != right).astype(float)
        if self.level == "ordinal":
            return (self.midranks[left] - self.midranks[right]) ** 2
        return set_distance(self.set_sizes[left], self.set_sizes[right], shared, self.level)

    def _all_distances(self) -> np.ndarray:
        """The distance (values, values) between every two values, for when there are few."""
        each, membership = np.arange(len(self.value_totals)), self.table.membership
        return self._distance(each[:, None], each[None, :], (membership @ membership.T).toarray())

    def _distance_to_all_answers(self) -> np.ndarray:
        """For each value, its summed distance to every answer in the table."""
        count = len(self.table)
        if self.level == "nominal" or not count:
            return count - self.value_totals
        if self.level == "ordinal":
            centred = self.midranks - self.value_totals @ self.midranks / count
            return count * centred**2 + self.value_totals @ centred**2
        return summed_set_distances(self.table.membership, self.value_totals, self.level)

    def _distance_to_other_answers(self) -> np.ndarray:
        """For each answer, its mean distance to the other answers on its item."""
        table, counts = self.table, self.table.value_counts
        summed = np.zeros(counts.nnz)
        for left, right in pairs_within_items(table):
            one, other = counts.indices[left], counts.indices[right]
            shared = table.membership[one].multiply(table.membership[other]).sum(axis=1)
            summed += np.bincount(left, counts.data[right] * self._distance(one, other, shared), minlength=counts.nnz)
        # Sorting the (item, value) pairs numbers them in the order in which the sparse matrix stores them.
        cell = np.unique(table.item * len(table.values) + table.value, return_inverse=True)[1]
        return summed[cell] / (table.answers_per_item[table.item] - 1)
