"""Accuracy, each label's precision and recall, and the confusion matrix."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.outcomes import NO_LABEL, Outcomes
from seal_runner.intervals import wilson


@dataclass(frozen=True)
class LabelScore:
    label: str
    rows: int  # that have the label
    hits: int
    missed: int
    extra: int  # rows that were given it wrongly
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Confusion:
    """A cell of the matrix. None is "nothing": a multi-label error that missed no label, or added none."""

    expected: str | None
    got: str | None
    rows: int


@dataclass(frozen=True)
class Scores:
    rows: int
    scored: int
    errors: int
    accuracy: float | None
    interval: tuple[float, float] | None
    macro_f1: float | None
    micro_f1: float | None
    labels: list[LabelScore]
    confusions: list[Confusion]  # the cells that are not empty, largest first, with the right answers among them


def score(outcomes: Outcomes) -> Scores:
    scored = int(outcomes.scored.sum())
    labels = _label_scores(outcomes)
    f1s = [label.f1 for label in labels if label.f1 is not None]
    hits = sum(label.hits for label in labels)
    return Scores(
        rows=len(outcomes),
        scored=scored,
        errors=outcomes.errors,
        accuracy=outcomes.accuracy(),
        interval=wilson(scored - outcomes.errors, scored) if scored else None,
        macro_f1=_ratio(sum(f1s), len(f1s)),
        micro_f1=_ratio(2 * hits, 2 * hits + sum(label.missed + label.extra for label in labels)),
        labels=labels,
        confusions=_confusions(outcomes),
    )


def _label_scores(outcomes: Outcomes) -> list[LabelScore]:
    predicted, truth = outcomes.predicted[outcomes.scored], outcomes.truth[outcomes.scored]
    if outcomes.mode != "multi":
        # An accepted set counts once, as the one of its labels that the model rated highest.
        truth = outcomes.expected[outcomes.scored, None] == np.arange(len(outcomes.labels))
    counts = np.array([truth & predicted, truth & ~predicted, predicted & ~truth]).sum(axis=1).T.tolist()
    return [
        LabelScore(
            label=label,
            rows=hits + missed,
            hits=hits,
            missed=missed,
            extra=extra,
            precision=_ratio(hits, hits + extra),
            recall=_ratio(hits, hits + missed),
            f1=_ratio(2 * hits, 2 * hits + missed + extra),
        )
        for label, (hits, missed, extra) in zip(outcomes.labels, counts, strict=True)
    ]


def _confusions(outcomes: Outcomes) -> list[Confusion]:
    width = len(outcomes.labels) + 1
    codes = ((outcomes.expected - NO_LABEL) * width + outcomes.got - NO_LABEL)[outcomes.scored]
    cells, counts = np.unique(codes, return_counts=True)
    return [
        Confusion(
            outcomes.label_name(int(cells[cell]) // width + NO_LABEL),
            outcomes.label_name(int(cells[cell]) % width + NO_LABEL),
            int(counts[cell]),
        )
        for cell in np.argsort(-counts, kind="stable")
    ]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
