"""The confusion matrix, laid out to be read."""

import math
from dataclasses import dataclass
from typing import Any

from analysis.models.analyses import Analysis
from analysis.queries.examples import NOTHING, ExampleFilter

MOST_LABELS = 100
# Up to this many labels stay in the project's order.
FEW_LABELS = 12


@dataclass(frozen=True)
class ConfusionCell:
    expected: str
    got: str
    rows: int
    share: float  # of the rows in its line of the matrix
    of_worst: float  # its rows over those of the commonest error

    @property
    def right(self) -> bool:
        return self.expected == self.got

    @property
    def heat(self) -> int:
        """From 1 to 5. Right answers stay pale, so that the eye goes to the errors."""
        return math.ceil(3 * self.share if self.right else 5 * math.sqrt(self.of_worst))

    @property
    def query(self) -> str:
        """For the page of examples."""
        return ExampleFilter("all", expected=self.expected, got=self.got).as_query()


def cells_of(analysis: Analysis) -> list[ConfusionCell]:
    """Largest first."""
    counts = {
        (cell["expected"] or NOTHING, cell["got"] or NOTHING): cell["rows"] for cell in analysis.scores["confusions"]
    }
    totals: dict[str, int] = {}
    for (expected, _), rows in counts.items():
        totals[expected] = totals.get(expected, 0) + rows
    worst = max((rows for (expected, got), rows in counts.items() if expected != got), default=1)
    return [ConfusionCell(*pair, rows, rows / totals[pair[0]], rows / worst) for pair, rows in counts.items()]


def confusion_matrix(analysis: Analysis) -> dict[str, Any]:
    """`lines` pairs each of `labels` with its cells, of which the empty ones are None."""
    cells = cells_of(analysis)
    mistakes = [cell for cell in cells if not cell.right]
    seen = {label for cell in cells for label in (cell.expected, cell.got)}
    labels = [score["label"] for score in analysis.scores["labels"] if score["label"] in seen]
    if len(labels) > FEW_LABELS:
        labels = _confused_together(labels, mistakes)
    shown = [*labels[:MOST_LABELS], *([NOTHING] if NOTHING in seen else [])]
    # An abstention gives nothing, but only a multi-label row can expect nothing.
    expectations = shown if any(cell.expected == NOTHING for cell in cells) else labels[:MOST_LABELS]
    at = {(cell.expected, cell.got): cell for cell in cells}
    return {
        "labels": shown,
        "left_out": len(labels[MOST_LABELS:]),
        "large": len(labels) > FEW_LABELS,
        "lines": ((expected, [at.get((expected, got)) for got in shown]) for expected in expectations),
        "mistakes": mistakes,
    }


def _confused_together(labels: list[str], mistakes: list[ConfusionCell]) -> list[str]:
    """Chain labels end to end along their commonest mix-ups, which gathers the errors beside the diagonal."""
    chain_of = {label: [label] for label in labels}
    pairs = [(cell.expected, cell.got) for cell in mistakes if cell.expected in chain_of and cell.got in chain_of]
    for left, right in pairs:
        first, second = chain_of[left], chain_of[right]
        if first is not second and left in (first[0], first[-1]) and right in (second[0], second[-1]):
            joined = (first if first[-1] == left else first[::-1]) + (second if second[0] == right else second[::-1])
            chain_of.update(dict.fromkeys(joined, joined))
    worst_first = dict.fromkeys([*(left for left, _ in pairs), *labels])
    return list(dict.fromkeys(label for start in worst_first for label in chain_of[start]))
