"""One slice's errors as a single-label problem, with the measures that several causes share."""

from collections import Counter
from functools import cached_property

import numpy as np

from seal_analysis.causes.pool import Pool
from seal_analysis.causes.region import region_around, worded_like
from seal_analysis.causes.significance import Share
from seal_analysis.outcomes import NO_LABEL
from seal_analysis.slices.rules import Rule

_FEWEST_PEERS = 5


class Weakness:
    """`rows` and `errors` are positions in the pool, and `expected` and `got` are the errors' classes.

    A class is a label. With multi-label data there are two: having, and lacking, the label that is most often wrong.
    """

    def __init__(self, pool: Pool, rows: np.ndarray, rule: Rule | None = None) -> None:
        outcomes = pool.frame.outcomes
        errors = rows[outcomes.wrong[rows]]
        self.pool, self.rows, self.names = pool, pool.positions(rows), outcomes.labels
        self.rule = rule
        self.label: int | None = None
        if outcomes.mode == "multi":
            differs = outcomes.truth[errors] != outcomes.predicted[errors]
            self.label = int(differs.sum(axis=0).argmax())
            errors = errors[differs[:, self.label]]
            self.names = (outcomes.labels[self.label],) * 2
            self.truth = np.column_stack([pool.truth[:, self.label], ~pool.truth[:, self.label]])
            self.got = outcomes.truth[errors, self.label].astype(np.intp)
            self.expected = 1 - self.got
        else:
            self.truth = pool.truth
            self.expected, self.got = outcomes.expected[errors], outcomes.got[errors]
            # Where the model gave no label, it was nearest to giving the best of the wrong ones.
            nearest = np.where(outcomes.truth[errors], -1, pool.frame.probabilities[errors]).argmax(axis=1)
            self.got = np.where(self.got == NO_LABEL, nearest, self.got)
        self.errors = pool.positions(errors)

    def labelled(self, index: int) -> str:
        """A class in words."""
        return f"{'not ' if self.label is not None and index else ''}labelled {self.names[index]}"

    def by_class(self, scores: np.ndarray) -> np.ndarray:
        """Turn a reference's scores for the labels into scores for the classes."""
        if self.label is None:
            return scores
        lead = scores[:, self.label] - self._threshold
        return np.column_stack([0.5 + lead, 0.5 - lead])

    def disputed(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Mark those of `rows` for which a reference's `scores` choose a class that they do not have."""
        return ~self.truth[rows][np.arange(len(scores)), self.by_class(scores).argmax(axis=1)]

    def lead(self, scores: np.ndarray) -> np.ndarray:
        """For each error, how far its `scores` by class prefer its label to the model's answer."""
        each = np.arange(len(self.errors))
        return scores[each, self.expected] - scores[each, self.got]

    @cached_property
    def main_class(self) -> int:
        return int(np.bincount(self.expected).argmax())

    @cached_property
    def main_answer(self) -> int:
        return int(np.bincount(self.got).argmax())

    @cached_property
    def is_one_class(self) -> bool:
        return bool((self.expected == self.main_class).mean() >= 0.7)

    @cached_property
    def is_whole_class(self) -> bool:
        """Whether the errors are of one class, and the slice holds most of that class's rows or of its errors."""
        has = self.truth[:, self.main_class] & ~self.pool.in_training
        wrong = self.pool.frame.outcomes.wrong[self.pool.in_frame(np.flatnonzero(has))]
        most_rows, most_errors = has[self.rows].sum() > has.sum() / 2, has[self.errors].sum() > 0.6 * wrong.sum()
        return self.is_one_class and bool(most_rows or most_errors)

    @cached_property
    def region(self) -> np.ndarray:
        return region_around(self.pool, self.errors)

    @cached_property
    def alike_in_training(self) -> np.ndarray:
        return np.flatnonzero(self.region & self.pool.in_training)

    @cached_property
    def alike_here(self) -> np.ndarray:
        return np.flatnonzero(self.region & ~self.pool.in_training)

    @cached_property
    def worded_alike(self) -> np.ndarray | None:
        return worded_like(self.pool, self.rule)

    @property
    def is_foreign(self) -> bool:
        """Whether training has under a quarter of its share of rows like these, whatever their labels."""
        kinds = (self.pool.shares(rows) for rows in (self.region, self.worded_alike) if rows is not None)
        return any(here.exceeds(trained, by=0.75 * here.value) for trained, here in kinds)

    @cached_property
    def reproduced(self) -> float:
        """The share of the errors that a reference makes too, corrected for chance as Cohen's kappa is."""
        here, shares = slice(self.pool.training_count, None), []
        for fit in (self.pool.by_training, self.pool.by_words):
            usual = Share.of(self.disputed(fit.scores[here], here)).value
            shares.append((self.disputed(fit.scores[self.errors], self.errors).mean() - usual) / max(1 - usual, 1e-9))
        return float(max(shares))

    @property
    def is_learned(self) -> bool:
        """Whether the training data teaches most of these errors, to any model."""
        return self.reproduced >= 0.5

    @property
    def is_wholly_learned(self) -> bool:
        """Needed beside weak evidence, such as a minority label, of which the references miss much in any case."""
        return self.reproduced >= 0.7

    @property
    def is_partly_learned(self) -> bool:
        """Enough, beside strong evidence in the data: a reference can be less easily misled than the model."""
        return self.reproduced >= 0.25

    def typicality(self, scores: np.ndarray) -> float:
        """How much the errors look like the model's answers, by a reference's `scores` for the whole pool.

        It is their mean percentile among the frame's rows that have that answer as their label. Ordinary errors lie
        near the boundary and score low. Rows whose labels were changed at random are like any other, and score 0.5.
        """
        scores, start = self.by_class(scores), self.pool.training_count
        percentiles = np.empty(len(self.errors))
        for expected, got in set(zip(self.expected, self.got, strict=True)):
            peers = start + np.flatnonzero(self.truth[start:, got])
            if len(peers) < _FEWEST_PEERS:
                peers = np.flatnonzero(self.truth[:, got])
            margins, own = scores[:, got] - scores[:, expected], (self.expected == expected) & (self.got == got)
            percentiles[own] = np.searchsorted(np.sort(margins[peers]), margins[self.errors[own]]) / max(len(peers), 1)
        return float(percentiles.mean())

    def separation(self, scores: np.ndarray) -> float | None:
        """How well a reference's `scores` tell the errors' labels from the model's answers, on the frame's other rows.

        It is the area under the ROC curve, averaged over the errors, or None if there are too few such rows to say.
        """
        scores, others = self.by_class(scores), ~self.pool.in_training
        others[self.rows] = False
        areas: list[float] = []
        for (expected, got), count in Counter(zip(self.expected, self.got, strict=True)).items():
            margins = scores[:, got] - scores[:, expected]
            low, high = (np.sort(margins[others & self.truth[:, index]]) for index in (expected, got))
            if min(len(low), len(high)) >= _FEWEST_PEERS:
                areas += [np.searchsorted(low, high).mean() / len(low)] * count
        return float(np.mean(areas)) if len(areas) >= len(self.errors) / 2 else None

    @cached_property
    def _threshold(self) -> float:
        """The score above which a multi-label reference gives the label as often as the rows it learned from do."""
        pool = self.pool
        fit, own = (pool.by_training, pool.in_training) if pool.training else (pool.by_frame, ~pool.in_training)
        if not (share := pool.truth[own, self.label].mean()):
            return 0.5
        return float(np.quantile(fit.scores[own, self.label], 1 - share))
