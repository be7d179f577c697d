"""An analysis's figures: the runner's table of metrics over its confusion counts, and the confusion matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np

from seal_analysis.batches import Batch
from seal_analysis.outcomes import NO_LABEL, Outcomes
from seal_runner.decision import AnswerKind
from seal_runner.judge import INVALID
from seal_runner.metrics import METRICS, Counts, Labels, measure


@dataclass(frozen=True)
class Confusion:
    """A cell of the matrix. None is "nothing": no label was missed, or none was given."""

    expected: str | None
    got: str | None
    rows: int


def count(outcomes: Outcomes) -> Counts:
    """The confusion counts of the scored rows."""
    if outcomes.mode == "multi":
        scored = outcomes.scored
        return count_rows(outcomes.truth[scored], outcomes.predicted[scored], outcomes.labels, outcomes.kinds[scored])
    return Counts(outcomes.labels, {(_one(cell.expected), _one(cell.got)): cell.rows for cell in confusions(outcomes)})


def count_rows(
    expected: np.ndarray, given: np.ndarray, labels: Sequence[str], kinds: np.ndarray | None = None
) -> Counts:
    """The confusion counts of two bool (n, c): the labels that each row counts for, and those that it was given.

    With the answers' `kinds` (n,), an invalid one is not taken for the right answer to a row that has no label.
    """
    names = list(labels)
    if kinds is not None:
        given = np.column_stack([given, (kinds == AnswerKind.INVALID) & ~expected.any(axis=1)])
        names.append(INVALID)
    patterns = np.packbits(np.hstack([expected, given]), axis=1)
    _, firsts, sizes = np.unique(patterns, axis=0, return_index=True, return_counts=True)
    cells = {
        (tuple(compress(labels, expected[row])), tuple(compress(names, given[row]))): int(size)
        for row, size in zip(firsts, sizes, strict=True)
    }
    return Counts(labels, cells)


def confusions(outcomes: Outcomes) -> list[Confusion]:
    """The cells that are not empty, largest first, with the right answers among them."""
    width = len(outcomes.labels) + 1
    codes = (outcomes.expected - NO_LABEL) * width + outcomes.got - NO_LABEL
    cells, sizes = np.unique(codes[outcomes.scored], return_counts=True)
    return [
        Confusion(
            expected=outcomes.label_name(int(cells[cell]) // width + NO_LABEL),
            got=outcomes.label_name(int(cells[cell]) % width + NO_LABEL),
            rows=int(sizes[cell]),
        )
        for cell in np.argsort(-sizes, kind="stable")
    ]


def summarise(outcomes: Outcomes) -> dict[str, Any]:
    """The figures as an analysis stores them: each overall metric by name, and each label's under `labels`."""
    counts = count(outcomes)
    metrics = measure(counts)
    per_label = metrics.pop("per_label")
    accuracy = METRICS["accuracy"].of(counts)
    kinds = Counter(outcomes.kinds[outcomes.scored].tolist())
    return {
        "rows": len(outcomes),
        "scored": counts.rows,
        "errors": counts.rows - counts.right,
        "abstained": kinds[AnswerKind.ABSTAINED],
        "invalid": kinds[AnswerKind.INVALID],
        **metrics,
        "interval": accuracy and accuracy.interval,
        "labels": [
            {"label": label, "rows": own.rows, **own._asdict(), **per_label[label]}
            for label, own in counts.per_label.items()
        ],
        "confusions": [asdict(cell) for cell in confusions(outcomes)],
    }


def with_batch(summary: dict[str, Any], batch: Batch, wrong: np.ndarray) -> dict[str, Any]:
    """The summary of a partly labelled version, whose outcomes had `batch.left_out` set aside.

    `wrong` (n,) marks the model's errors on all the labelled rows.
    """
    summary = summary | {"left_out": int(batch.left_out.sum())}
    if batch.needs_estimate:
        estimate = batch.accuracy(wrong)
        summary |= {"batch": estimate.to_json(), "interval": estimate.interval if summary["scored"] else None}
    return summary


def metrics_in(summary: dict[str, Any]) -> dict[str, Any]:
    """A summary's metrics, in the shape of `metrics.measure`. One that is newer than the summary is None."""
    overall = {name: summary.get(name) for name, metric in METRICS.items() if not metric.per_label}
    per_label = {
        own["label"]: {name: own.get(name) for name, metric in METRICS.items() if metric.per_label}
        for own in summary.get("labels", [])
    }
    return {**overall, "per_label": per_label}


def _one(label: str | None) -> Labels:
    return () if label is None else (label,)
