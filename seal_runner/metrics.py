"""The table of metrics, and the confusion counts that they are all computed from.

Pages, the API, commands, the notebook and the gate list what ``METRICS`` holds, so a new metric is one entry here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from seal_runner.intervals import wilson

Labels = tuple[str, ...]
Interval = tuple[float, float]


class LabelCounts(NamedTuple):
    """One label's true positives, false negatives and false positives."""

    hits: int = 0
    missed: int = 0
    extra: int = 0

    @property
    def rows(self) -> int:
        """How many rows have the label."""
        return self.hits + self.missed


@dataclass(frozen=True)
class Counts:
    """``cells`` gives the number of rows for each pair of expected and given labels.

    A single-label row expects one label, even if it accepts several (see ``counted_label``). An abstention or an
    invalid answer gives no label, so it is a miss and never a false positive. Rows with no prediction are not counted.
    """

    labels: Sequence[str]
    cells: Mapping[tuple[Labels, Labels], int]

    @cached_property
    def rows(self) -> int:
        return sum(self.cells.values())

    @cached_property
    def right(self) -> int:
        return sum(rows for (expected, given), rows in self.cells.items() if set(expected) == set(given))

    @cached_property
    def per_label(self) -> dict[str, LabelCounts]:
        totals: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        for (expected, given), rows in self.cells.items():
            for label in expected:
                totals[label][0 if label in given else 1] += rows
            for label in given:
                totals[label][2] += rows * (label not in expected)
        return {label: LabelCounts(*totals[label]) for label in self.labels}


def counted_label(accepted: Sequence[str], given: Sequence[str], scores: Mapping[str, float]) -> str:
    """The one label that a row with several accepted ones counts for: the answer, else the highest rated of them.

    ``accepted`` is in the order of the data's labels, which settles a tie.
    """
    return next((label for label in given if label in accepted), None) or max(accepted, key=lambda k: scores.get(k, 0))


class Estimate(NamedTuple):
    """A metric's value, and its 95% interval."""

    value: float
    interval: Interval


@dataclass(frozen=True)
class Metric:
    """``estimate`` takes ``Counts``, or one label's ``LabelCounts`` if ``per_label``. It gives None where undefined.

    Values run from 0 to 1, and more is better. ``as_percent`` says how people usually write it.
    """

    title: str
    meaning: str
    estimate: Callable[[Any], Estimate | None]
    per_label: bool = False
    as_percent: bool = True

    def of(self, counts: Counts, label: str | None = None) -> Estimate | None:
        return self.estimate(counts.per_label.get(label or "", LabelCounts()) if self.per_label else counts)

    def value(self, counts: Counts, label: str | None = None) -> float | None:
        estimate = self.of(counts, label)
        return None if estimate is None else estimate.value

    def show(self, value: float | None) -> str:
        return "–" if value is None else f"{value:.1%}" if self.as_percent else f"{value:.3f}"


def proportion(part: float, whole: float) -> Estimate | None:
    return Estimate(part / whole, wilson(part, whole)) if whole else None


def share_right(rows: int, errors: int) -> float | None:
    """Accuracy, where only the two numbers are at hand."""
    return (rows - errors) / rows if rows else None


def accuracy(counts: Counts) -> Estimate | None:
    return proportion(counts.right, counts.rows)


def precision(label: LabelCounts) -> Estimate | None:
    return proportion(label.hits, label.hits + label.extra)


def recall(label: LabelCounts) -> Estimate | None:
    return proportion(label.hits, label.rows)


def f1(label: LabelCounts) -> Estimate | None:
    """F1 is 2J / (1 + J) of the Jaccard index J, which is a proportion and so has a Wilson interval."""
    if not sum(label):
        return None
    low, high = (2 * jaccard / (1 + jaccard) for jaccard in wilson(label.hits, sum(label)))
    return Estimate(2 * label.hits / (label.hits + sum(label)), (low, high))


def micro_f1(counts: Counts) -> Estimate | None:
    """Its interval counts a row as one trial, since a row's labels are not independent."""
    pooled = f1(LabelCounts(*map(sum, zip(*counts.per_label.values()))))
    return pooled and Estimate(pooled.value, wilson(pooled.value * counts.rows, counts.rows))


def macro_f1(counts: Counts) -> Estimate | None:
    """The mean F1 of the labels that are expected or given at least once.

    Its variance comes from the delta method over the multinomial cells. The interval is Wilson's for a proportion
    with that variance, which keeps it inside [0, 1].
    """
    scores = {label: score.value for label, own in counts.per_label.items() if (score := f1(own))}
    if not scores:
        return None
    mean = sum(scores.values()) / len(scores)
    variance = 0.0
    for (expected, given), rows in counts.cells.items():
        # How far one more row of this cell would move the sum of the labels' F1.
        slope = 0.0
        for label in scores.keys() & {*expected, *given}:
            own, is_hit = counts.per_label[label], label in expected and label in given
            slope += (2 * (1 - scores[label]) if is_hit else -scores[label]) / (own.hits + sum(own))
        variance += rows * (slope / len(scores)) ** 2
    trials = min(counts.rows, mean * (1 - mean) / variance) if variance > 1e-12 else counts.rows
    return Estimate(mean, wilson(mean * trials, trials))


METRICS = {
    "accuracy": Metric("Accuracy", "The share of rows that the model gets right", accuracy),
    "macro_f1": Metric("Macro F1", "The mean of the labels’ F1: a rare one counts fully", macro_f1, as_percent=False),
    "micro_f1": Metric("Micro F1", "F1 over all labels’ rows together", micro_f1, as_percent=False),
    "recall": Metric("Recall", "Of the rows with this label, those that the model found", recall, per_label=True),
    "precision": Metric("Precision", "Of the rows given this label, those that have it", precision, per_label=True),
    "f1": Metric("F1", "The harmonic mean of precision and recall", f1, per_label=True, as_percent=False),
}


def overall_metrics() -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if not metric.per_label}


def label_metrics() -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if metric.per_label}


def measure(counts: Counts) -> dict[str, Any]:
    """Every metric as JSON: ``{accuracy, macro_f1, ..., per_label: {label: {precision, recall, ...}}}``."""
    return _tabulate(counts, "value")


def measure_intervals(counts: Counts) -> dict[str, Any]:
    """Every metric's 95% interval, in the shape of ``measure``."""
    return _tabulate(counts, "interval")


def _tabulate(counts: Counts, part: str) -> dict[str, Any]:
    def figures(metrics: Mapping[str, Metric], label: str | None = None) -> dict[str, Any]:
        return {name: getattr(metric.of(counts, label), part, None) for name, metric in metrics.items()}

    per_label = {label: figures(label_metrics(), label) for label in counts.labels}
    return {**figures(overall_metrics()), "per_label": per_label}
