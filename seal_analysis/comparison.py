"""What changed between two models on the same rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.outcomes import Outcomes

LEVEL = 0.05


@dataclass(frozen=True)
class Change:
    """Counts over the rows of one group that both models saw."""

    rows: int
    changed: int  # the prediction differs
    scored: int
    errors_before: int
    fixed: int
    broken: int

    @property
    def accuracy_before(self) -> float | None:
        return 1 - self.errors_before / self.scored if self.scored else None

    @property
    def accuracy_after(self) -> float | None:
        return 1 - (self.errors_before - self.fixed + self.broken) / self.scored if self.scored else None

    @property
    def points(self) -> float:
        """The gain in accuracy, in percentage points."""
        return 100 * (self.fixed - self.broken) / max(self.scored, 1)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided: only the rows on which the models differ carry evidence."""
        from scipy.special import bdtr

        return min(1.0, 2 * float(bdtr(min(self.fixed, self.broken), self.fixed + self.broken, 0.5)))


@dataclass(frozen=True)
class Comparison:
    """Every array has an entry for each row of the later run."""

    earlier_row: np.ndarray  # the same item's row in the earlier run, or -1
    changed: np.ndarray
    scored: np.ndarray
    wrong_before: np.ndarray
    wrong_after: np.ndarray

    @property
    def fixed(self) -> np.ndarray:
        return self.wrong_before & ~self.wrong_after

    @property
    def broken(self) -> np.ndarray:
        return self.wrong_after & ~self.wrong_before

    def on(self, rows: np.ndarray | slice = slice(None)) -> Change:
        masks = (self.earlier_row >= 0, self.changed, self.scored, self.wrong_before, self.fixed, self.broken)
        return Change(*(int(mask[rows].sum()) for mask in masks))


def align(earlier_items: Sequence[Hashable], later_items: Sequence[Hashable]) -> np.ndarray:
    """For each later row, the first earlier row with the same item, or -1."""
    first = {item: row for row, item in reversed(list(enumerate(earlier_items)))}
    return np.array([first.get(item, -1) for item in later_items], dtype=int)


def compare(earlier: Outcomes, later: Outcomes, earlier_row: np.ndarray) -> Comparison:
    """Both models are judged by the later run's labels, so that a corrected label never passes for a better model."""
    shared = earlier_row >= 0
    labels = list(dict.fromkeys([*later.labels, *earlier.labels]))
    before, after, truth = np.zeros((3, len(later), len(labels)), dtype=bool)
    before[:, [labels.index(label) for label in earlier.labels]] = earlier.predicted[earlier_row]
    after[:, : len(later.labels)], truth[:, : len(later.labels)] = later.predicted, later.truth
    wrong = (before != truth).any(axis=1) if later.mode == "multi" else ~(before & truth).any(axis=1)
    scored = shared & later.scored
    return Comparison(earlier_row, shared & (before != after).any(axis=1), scored, scored & wrong, scored & later.wrong)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for the number of them (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def verdict(change: Change, p_value: float) -> str:
    if p_value > LEVEL:
        return "unclear"
    return "better" if change.fixed > change.broken else "worse"
