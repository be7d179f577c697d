"""What changed between two models on the same rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.outcomes import Outcomes, counted_truth, is_wrong
from seal_analysis.scores import count_rows
from seal_runner.decision import AnswerKind
from seal_runner.metrics import Counts, share_right
from seal_runner.significance import holm, mcnemar, mcnemar_worse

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
        return share_right(self.scored, self.errors_before)

    @property
    def accuracy_after(self) -> float | None:
        return share_right(self.scored, self.errors_before - self.fixed + self.broken)

    @property
    def points(self) -> float:
        """The gain in accuracy, in percentage points."""
        return 100 * (self.fixed - self.broken) / max(self.scored, 1)

    @property
    def p_value(self) -> float:
        return mcnemar(self.broken, self.fixed)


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
    # A row on which either model has no prediction says nothing about the two.
    shared = (earlier_row >= 0) & (earlier.kinds[earlier_row] != AnswerKind.NO_PREDICTION)
    shared &= later.kinds != AnswerKind.NO_PREDICTION
    _, before, after, truth = _side_by_side(earlier, later, earlier_row)
    scored = shared & later.scored
    return Comparison(
        earlier_row=np.where(shared, earlier_row, -1),
        changed=shared & ((before != after).any(axis=1) | (earlier.kinds[earlier_row] != later.kinds)),
        scored=scored,
        wrong_before=scored
        & (is_wrong(before, truth, later.mode) | (earlier.kinds[earlier_row] == AnswerKind.INVALID)),
        wrong_after=scored & later.wrong,
    )


def count_both(
    earlier: Outcomes, later: Outcomes, rows: Comparison, probabilities: tuple[np.ndarray, np.ndarray]
) -> tuple[Counts, Counts]:
    """Each model's confusion counts on the rows that both were scored on. `probabilities` are theirs, each (n, c)."""
    labels, before, after, truth = _side_by_side(earlier, later, rows.earlier_row)
    scores = (
        _in_columns(probabilities[0][rows.earlier_row], earlier.labels, labels),
        _in_columns(probabilities[1], later.labels, labels),
    )
    counts_before, counts_after = (
        count_rows(
            counted_truth(given, truth, own, later.mode)[rows.scored], given[rows.scored], labels, kinds[rows.scored]
        )
        for given, own, kinds in zip(
            (before, after), scores, (earlier.kinds[rows.earlier_row], later.kinds), strict=True
        )
    )
    return counts_before, counts_after


def _side_by_side(
    earlier: Outcomes, later: Outcomes, earlier_row: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The labels of both runs, and over them each model's answers and the later truth: bool (later rows, labels)."""
    labels = list(dict.fromkeys([*later.labels, *earlier.labels]))
    before = _in_columns(earlier.predicted[earlier_row], earlier.labels, labels)
    after, truth = (_in_columns(matrix, later.labels, labels) for matrix in (later.predicted, later.truth))
    return labels, before, after, truth


def _in_columns(matrix: np.ndarray, own: Sequence[str], labels: list[str]) -> np.ndarray:
    wide = np.zeros((len(matrix), len(labels)), matrix.dtype)
    wide[:, [labels.index(label) for label in own]] = matrix
    return wide


def target_p_values(changes: Sequence[Change]) -> list[float]:
    """A p-value for each group that was named beforehand as one to improve.

    Each is asked only whether it got better, by a one-sided test, and Holm's correction counts only the targets. One
    that got worse was not expected to, so it takes the two-sided test.
    """
    better = holm([mcnemar_worse(change.fixed, change.broken) for change in changes])
    either = holm([change.p_value for change in changes])
    return [
        one_sided if change.fixed >= change.broken else two_sided
        for change, one_sided, two_sided in zip(changes, better, either, strict=True)
    ]


def verdict(change: Change, p_value: float) -> str:
    if p_value > LEVEL:
        return "unclear"
    return "better" if change.fixed > change.broken else "worse"
