"""Reads the column that says how sure a model was of the label that it predicted."""

import math
from array import array

from seal_analysis.cell_numbers import has_percent_sign, parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.label_lists import RawLabel
from seal_platform.corpus.readers.profiles import Profile
from seal_platform.corpus.readers.records import Cell, Notes, counted, places

_ROUNDING = 0.001


def could_be_confidence(column: str, profile: Profile) -> bool:
    """Whether a column that is named like a confidence holds fractions, or whole percentages.

    Whole numbers under the bare name "score", or on a scale up to ten, are more often a rating.
    """
    if profile.fractional:
        return True
    return profile.numeric and names.fold(column) != "score" and any(parse_score(cell) > 10 for cell in profile.values)


class ConfidenceColumn:
    """Call `survey` on every row that has a prediction, then `settle` once, and then `read` on any cell."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lines = array("l")
        self._scores = array("d")
        self._signed = array("b")  # 1 where the cell has a percent sign
        self._labels: list[RawLabel] = []
        self._distinct_labels: dict[RawLabel, RawLabel] = {}
        self._in_percent = False
        self._of_positive_label = False
        self._chance = 0.0

    def survey(self, line: int, label: RawLabel, cell: Cell) -> None:
        """Note one row's predicted label and confidence."""
        self._lines.append(line)
        self._scores.append(parse_score(cell))
        self._signed.append(has_percent_sign(cell))
        self._labels.append(self._distinct_labels.setdefault(label, label))

    def settle(self, *, label_count: int, multi_label: bool, notes: Notes, unit: str) -> bool:
        """Choose the column's scale, warn of the cells that do not fit it, and return whether the column is usable."""
        numbers = [(score, signed) for score, signed in zip(self._scores, self._signed, strict=True) if _known(score)]
        self._in_percent = 2 * sum(signed or score > 1 + _ROUNDING for score, signed in numbers) > len(numbers)
        self._chance = 0.5 if multi_label else 1 / label_count
        probabilities = list(map(self._probability, self._scores, self._signed))
        self._of_positive_label = label_count == 2 and self._splits_by_label(probabilities)

        unreadable, too_low = [], []
        for line, probability in zip(self._lines, probabilities, strict=True):
            if not _known(probability):
                unreadable.append(line)
            elif label_count > 1 and self._of_predicted_label(probability) < self._chance - _ROUNDING:
                too_low.append(line)
        if len(self._lines) - len(unreadable) - len(too_low) < max(len(numbers) / 2, 1):
            notes.warn(
                f"“{self.name}” was not used: its values are neither probabilities nor percentages that the predicted "
                f"label could have. Give each a value from {self._chance:.2g} to 1, or from {self._chance:.0%} to 100%."
            )
            return False
        if unreadable:
            notes.warn(
                f"“{self.name}” is empty or not between 0 and {100 if self._in_percent else 1} on "
                f"{counted(len(unreadable), 'row')}: {places(unit, unreadable)}. Those predictions count as certain."
            )
        if too_low:
            notes.warn(
                f"“{self.name}” is under {self._chance:.0%}, too low for the label that was predicted, on "
                f"{counted(len(too_low), 'row')}: {places(unit, too_low)}. It was raised to {self._chance:.0%} there."
            )
        return True

    @property
    def description(self) -> str:
        return "its confidence in percent" if self._in_percent else "its confidence"

    def read(self, cell: Cell) -> float:
        """The probability of the predicted label. It is always above chance, so that this label stays on top."""
        probability = self._probability(parse_score(cell), has_percent_sign(cell))
        if not _known(probability):
            return 1.0
        if self._chance == 1:
            # With only one label ever named, the rest of the probability has nowhere to go.
            return 1.0
        return max(self._of_predicted_label(probability), self._chance + _ROUNDING)

    def _probability(self, score: float, signed: int) -> float:
        """The score on a scale of 0 to 1, or NaN if it lies outside the column's scale."""
        probability = score / 100 if self._in_percent and not signed else score
        return min(probability, 1.0) if 0 <= probability <= 1 + _ROUNDING else math.nan

    def _of_predicted_label(self, probability: float) -> float:
        return max(probability, 1 - probability) if self._of_positive_label else probability

    def _splits_by_label(self, probabilities: list[float]) -> bool:
        """Whether one label always has a low number and the other a high one, as a positive label's probability has."""
        low: set[RawLabel] = set()
        high: set[RawLabel] = set()
        for label, probability in zip(self._labels, probabilities, strict=True):
            if _known(probability) and probability != 0.5:
                (high if probability > 0.5 else low).add(label)
        return len(low) == len(high) == 1 and low != high


def _known(number: float) -> bool:
    return not math.isnan(number)
