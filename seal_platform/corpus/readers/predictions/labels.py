"""A column of predicted labels, which may hold a model's words instead, and the confidence beside it."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from seal_analysis.cell_numbers import has_percent_sign, parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.labels.cells import RawLabel, as_list, split_at
from seal_platform.corpus.readers.labels.vocabulary import Vocabulary
from seal_platform.corpus.readers.records import Cell, Notes, counted, places
from seal_runner.labels import are_numbers, label_finder, namesake
from seal_runner.strays import answer_columns, find_strays, name_answers


def read_predicted_labels(
    cells: Mapping[RawLabel, int], vocabulary: Vocabulary, labels: Sequence[str], multi_label: bool
) -> tuple[dict[RawLabel, set[str] | None], list[str], dict[str, int]]:
    """What each cell predicts, if anything; the model's labels; and its strays. `cells` counts the rows of each."""
    known = list(dict.fromkeys([*labels, *vocabulary.known_labels]))
    find = label_finder(known)
    said = {cell: _answers_in(cell, vocabulary, find, multi_label) for cell in cells}
    names = name_answers(_tally(said, cells), known, multi_label=multi_label)
    meaning = {
        cell: None if answers is None else {name for answer in answers if (name := names[answer]) is not None}
        for cell, answers in said.items()
    }
    counts = _tally(meaning, cells)
    if not counts:
        return meaning, [], {}
    in_use = [label for label in known if label in labels or label in counts]
    return meaning, answer_columns(counts, in_use or known), find_strays(counts, in_use or known)


def classes_of_errors(classes: list[str], labels: list[str]) -> list[str]:
    """The labels that a file of errors alone has only among its predictions, unless they are names for its own."""
    new = [label for label in classes if label not in labels]
    shares_names = len(labels) == 1 or len(new) < len(classes)
    return (
        new if shares_names and are_numbers(new) == are_numbers(labels) and not any(map(namesake(labels), new)) else []
    )


def _answers_in(
    cell: RawLabel, vocabulary: Vocabulary, find: Callable[[str], str | None], multi_label: bool
) -> list[str] | None:
    answers = vocabulary.predicted(cell)
    if not answers or not isinstance(cell, str) or any(map(find, answers)) or as_list(cell) is not None:
        return answers
    if label := find(cell):
        return [label]
    # A model may join its labels with another mark than the data does. A sentence is not taken apart at its commas.
    parts = split_at(cell, "|;,") if multi_label else []
    if any(map(find, parts)):
        return parts
    return [cell] if len(answers) > 1 and cell.rstrip().endswith(tuple(".!?")) else answers


def _tally(answers: Mapping[RawLabel, Sequence[str] | set[str] | None], cells: Mapping[RawLabel, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, found in answers.items():
        counts.update(dict.fromkeys(found or (), cells[cell]))
    return counts


_ROUNDING = 0.001


def confidence_column(free: Mapping[str, Profile], choices: tuple[str, ...]) -> list[str]:
    """The first column with one of these names that holds fractions or whole percentages, if there is one.

    Whole numbers under the bare name "score", or on a scale up to ten, are more often a rating.
    """
    named = names.named(list(free), choices)
    percents = [c for c in named if names.fold(c) != "score" and free[c].numeric]
    percents = [c for c in percents if any(parse_score(cell) > 10 for cell in free[c].values)]
    return [c for c in named if free[c].fractional or c in percents][:1]


class ConfidenceColumn:
    """Call `survey` on every row that has a prediction, then `settle` once, and then `read` on any cell."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lines = array("l")
        self._scores = array("d")
        self._signed = array("b")  # 1 where the cell has a percent sign
        self._labels = array("q")  # by their hashes
        self.in_percent = self._of_positive_label = False
        self._chance = 0.0

    def survey(self, line: int, label: RawLabel, cell: Cell) -> None:
        """Note one row's predicted label and confidence."""
        self._lines.append(line)
        self._scores.append(parse_score(cell))
        self._signed.append(has_percent_sign(cell))
        self._labels.append(hash(label))

    def settle(self, label_count: int, multi_label: bool, notes: Notes, unit: str) -> bool:
        """Choose the column's scale, warn of the cells that do not fit it, and return whether the column is usable."""
        large = [s or n > 1 + _ROUNDING for n, s in zip(self._scores, self._signed, strict=True) if math.isfinite(n)]
        self.in_percent = 2 * sum(large) > len(large)
        self._chance = 0.5 if multi_label else 1 / label_count
        probabilities = list(map(self._probability, self._scores, self._signed))
        # A positive label's probability is always low beside one label, and high beside the other.
        low, high = (
            {k for k, p in zip(self._labels, probabilities, strict=True) if (p - 0.5) * side > 0} for side in (-1, 1)
        )
        self._of_positive_label = label_count == 2 and len(low) == len(high) == 1 and low != high

        unreadable, too_low = [], []
        for line, probability in zip(self._lines, probabilities, strict=True):
            if math.isnan(probability):
                unreadable.append(line)
            elif label_count > 1 and self._of_predicted_label(probability) < self._chance - _ROUNDING:
                too_low.append(line)
        if len(self._lines) - len(unreadable) - len(too_low) < max(len(large) / 2, 1):
            cause = "its values are neither probabilities nor percentages that the predicted label could have"
            scales = f"from {self._chance:.2g} to 1, or from {self._chance:.0%} to 100%"
            notes.warn(f"“{self.name}” was not used: {cause}. Give each a value {scales}.")
            return False
        top, chance = 100 if self.in_percent else 1, f"{self._chance:.0%}"
        if unreadable:
            where = f"{counted(len(unreadable), 'row')}: {places(unit, unreadable)}"
            notes.warn(
                f"“{self.name}” is empty or not between 0 and {top} on {where}. Those predictions count as certain."
            )
        if too_low:
            fault = f"is under {chance}, too low for the label that was predicted, on {counted(len(too_low), 'row')}"
            notes.warn(f"“{self.name}” {fault}: {places(unit, too_low)}. It was raised to {chance} there.")
        return True

    def read(self, cell: Cell) -> float:
        """The probability of the predicted label. It is always above chance, so that this label stays on top."""
        probability = self._probability(parse_score(cell), has_percent_sign(cell))
        # With only one label ever named, the rest of the probability has nowhere to go.
        if math.isnan(probability) or self._chance == 1:
            return 1.0
        return max(self._of_predicted_label(probability), self._chance + _ROUNDING)

    def _probability(self, score: float, signed: int) -> float:
        """The score on a scale of 0 to 1, or NaN if it lies outside the column's scale."""
        probability = score / 100 if self.in_percent and not signed else score
        return min(probability, 1.0) if 0 <= probability <= 1 + _ROUNDING else math.nan

    def _of_predicted_label(self, probability: float) -> float:
        return max(probability, 1 - probability) if self._of_positive_label else probability
