"""Signs in a confusion matrix that a model's labels are matched to the wrong ones of the data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from seal_runner.intervals import wilson

# The number of rows for each pair of an expected and a given label.
Cells = Mapping[tuple[str, str], int]

# A small file cannot be significantly worse than chance, so this share of an even guess counts too.
_FAR_BELOW = 0.7
# Of the rows of two labels that the model tells from all others, the share that it must surely exchange.
_EXCHANGED = 0.6


def swap_warning(confusions: Sequence[Mapping[str, Any]]) -> str:
    """What to tell the reader, if anything, about a single-label model's `confusions`, as `summarise` gives them."""
    cells = {(cell["expected"], cell["got"]): cell["rows"] for cell in confusions if cell["got"]}
    if is_worse_than_chance(cells):
        return "Worse than chance. A model that does worse than chance usually has its labels matched the wrong way."
    if pair := swapped_pair(cells):
        return f"Labels look swapped. The model nearly always exchanges “{pair[0]}” and “{pair[1]}”."
    return ""


def is_worse_than_chance(cells: Cells) -> bool:
    """Chance is what the same answers would score in a shuffled order, as in Cohen's kappa."""
    expected: Counter[str] = Counter()
    given: Counter[str] = Counter()
    for (label, answer), rows in cells.items():
        expected[label] += rows
        given[answer] += rows
    if not (total := expected.total()):
        return False
    right = sum(cells.get((label, label), 0) for label in expected)
    chance = sum(rows * given[label] for label, rows in expected.items()) / total**2
    return wilson(right, total)[1] < chance or right / total < min(chance, _FAR_BELOW / max(len(expected), 2))


def swapped_pair(cells: Cells) -> tuple[str, str] | None:
    """Two labels that the model each gives for the other more often than for itself, the largest pair first."""
    for (first, second), rows in sorted(cells.items(), key=lambda cell: -cell[1]):
        back, kept = cells.get((second, first), 0), [cells.get((label, label), 0) for label in (first, second)]
        if rows > kept[0] and back > kept[1] and wilson(rows + back, rows + back + sum(kept))[0] > _EXCHANGED:
            return first, second
    return None
