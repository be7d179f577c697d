"""Turns a model's cells, whether probabilities, logits or labels, into probabilities."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.label_lists import RawLabel, raw_label
from seal_platform.corpus.readers.label_spelling import YES_WORDS
from seal_platform.corpus.readers.records import Cell, Notes, Vector, counted, listing, places
from seal_platform.corpus.readers.vocabulary import Vocabulary

DEFAULT_MODEL = "From the file"
# The label of a lone probability: the positive one of two, whatever the data calls it.
POSITIVE = "(positive)"


def to_number(cell: Any) -> float:
    """NaN for anything that is not a number. Takes decimal commas and percentages."""
    try:
        number = float(cell)
    except (TypeError, ValueError):
        if not isinstance(cell, str):
            return math.nan
        text = unicodedata.normalize("NFKC", cell).strip().lstrip("'").replace(",", ".").replace("−", "-")
        try:
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            return math.nan
    return number if abs(number) < 1e30 else math.nan


def to_vector(cell: Cell) -> list[float]:
    if isinstance(cell, Vector):
        return cell
    members = re.findall(r"[^\s,;\[\](){}]+", cell) if isinstance(cell, str) else cell
    return [to_number(member) for member in members]


def named_scores(cell: Cell) -> dict[str, float] | None:
    """`{"joy": 0.9}`, or a Hugging Face pipeline's `[{"label": "joy", "score": 0.9}]`."""
    value: Any = cell
    if isinstance(cell, str):
        if "{" not in cell[:3]:
            return None
        try:
            value = json.loads(cell if '"' in cell else cell.replace("'", '"'))
        except (ValueError, RecursionError):
            return None
    if isinstance(value, dict):
        if "label" not in value or "score" not in value:
            return {label: to_number(score) for label, score in value.items()}
        value = [value]
    if value and isinstance(value, list) and all(isinstance(entry, dict) and "label" in entry for entry in value):
        return {str(entry["label"]): to_number(entry.get("score")) for entry in value}
    return None


@dataclass
class PredictionColumns:
    """One model's columns. `survey` sees every row, then `settle` fixes the labels and the scale."""

    name: str
    kind: str  # "columns" (one a label), "list", "named" (label and score in one cell) or "label"
    columns: list[str]
    positions: list[int]
    labels: list[str] = field(default_factory=list)
    logits: bool = False
    predicted: set[RawLabel] = field(default_factory=set)
    _confident: tuple[set[RawLabel], set[RawLabel]] = field(default_factory=lambda: (set(), set()))
    _missing: list[int] = field(default_factory=list)
    _low: float = 0.0
    _high: float = 0.0
    _sums: tuple[float, float] = (math.inf, -math.inf)
    _width: int = 0
    _convert: Callable[[list[Cell]], list[float] | None] | None = None

    @property
    def labels_only(self) -> bool:
        return self.kind == "label" and len(self.columns) == 1

    def survey(self, line: int, cells: list[Cell]) -> None:
        if self.kind == "label":
            cell = raw_label(cells[self.positions[0]])
            self.predicted.add(cell)
            if self.positions[1:]:
                self._confident[to_number(cells[self.positions[1]]) > 0.5].add(cell)
            if cell == "":
                self._missing.append(line)
            return
        if self.kind == "named":
            self.labels += [label for label in named_scores(cells[self.positions[0]]) or () if label not in self.labels]
        values = self._numbers(cells)
        if values is None:
            self._missing.append(line)
            return
        total = sum(values)
        self._low, self._high = min(self._low, *values), max(self._high, *values)
        self._sums = min(self._sums[0], total), max(self._sums[1], total)

    def settle(
        self, vocabulary: Vocabulary, labels: list[str], multi_label: bool, notes: Notes, unit: str
    ) -> list[str]:
        """The model's labels, in the order of its scores; none if its columns turn out to be unusable."""
        title = "Predictions" if self.name == DEFAULT_MODEL else f"Predictions of {self.name}"
        source = listing(self.columns, 4)
        if self._missing:
            rows = counted(len(self._missing), "row")
            notes.warn(f"{title} are missing or are not numbers on {rows}: {places(unit, self._missing)}.")
        if self.kind == "label":
            return self._settle_labels(vocabulary, labels, multi_label, notes, title)
        if self._sums[0] == math.inf:
            return []
        own = self._spelled(vocabulary, labels)
        if self.labels == [POSITIVE]:
            reading = (
                f"read as the probability of “{own[0]}”"
                if own
                else "not used: name it p_<label> to say what it is the probability of"
            )
            notes.warn(f"{source} was {reading}.")
            if not own:
                return []
        if not own:
            notes.warn(
                f"{source} holds {self._width} scores a row, but there are {len(labels)} labels. It was not used."
            )
            return []
        percent = (
            not self.logits
            and self._low >= 0
            and 1.5 < self._high <= 100
            and (multi_label or len(own) == 1 or 98 < self._sums[0] <= self._sums[1] < 102)
        )
        logits = not percent and (self.logits or self._low < -0.001 or self._high > 1.01)
        if logits and not self.logits:
            self.logits = True
            notes.warn(f"{source} go from {self._low:g} to {self._high:g}, so they were read as logits.")
        complement = len(own) == 1 and len(labels) == 2 and own[0] in labels and not multi_label
        if not (logits or percent or multi_label or complement) and not 0.98 < self._sums[0] <= self._sums[1] < 1.02:
            notes.warn(f"{source} do not sum to 1 on every row (from {self._sums[0]:.3g} to {self._sums[1]:.3g}).")
        notes.found(title, source, "logits" if logits else "percentages" if percent else "probabilities")

        def convert(cells: list[Cell]) -> list[float] | None:
            values = self._numbers(cells)
            if values is None:
                return None
            if logits:
                values = (
                    [_softmax([value, 0])[0] for value in values]
                    if multi_label or len(values) == 1
                    else _softmax(values)
                )
            elif percent:
                values = [value / 100 for value in values]
            return [values[0], 1 - values[0]] if complement else values

        self._convert = convert
        return own + [label for label in labels if label not in own] if complement else own

    def probabilities(self, cells: list[Cell]) -> list[float] | None:
        return self._convert(cells) if self._convert else None

    def _spelled(self, vocabulary: Vocabulary, labels: list[str]) -> list[str]:
        if self.kind == "list":
            return (
                list(labels) if self._width == len(labels) else [] if labels else [str(n) for n in range(self._width)]
            )
        if self.labels == [POSITIVE]:
            return [label for label in labels if label.casefold() in {"1", *YES_WORDS}][:1] * (len(labels) == 2)
        loose = {names.fold(label): label for label in labels}
        spelled = [vocabulary.spell(label) for label in self.labels]
        spelled = [label if label in labels else loose.get(names.fold(label), label) for label in spelled]
        return spelled if len(set(spelled)) == len(spelled) else self.labels

    def _settle_labels(
        self, vocabulary: Vocabulary, labels: list[str], multi_label: bool, notes: Notes, title: str
    ) -> list[str]:
        meaning = {cell: vocabulary.predicted(cell) for cell in self.predicted}
        seen = sorted({label for found in meaning.values() for label in found or ()})
        if not seen:
            return []
        own = labels + [label for label in seen if label not in labels] if set(seen) & set(labels) else seen
        notes.found(
            title,
            listing(self.columns),
            "the predicted label" + (", with its confidence" if self.columns[1:] else " only"),
        )

        # If one of two labels always comes with a low number and the other with a high one, that is not a confidence.
        low, high = self._confident
        one_sided = len(own) == 2 and len(low) == len(high) == 1 and low != high

        def convert(cells: list[Cell]) -> list[float] | None:
            chosen = meaning[raw_label(cells[self.positions[0]])]
            if chosen is None or not (chosen or multi_label):
                return None
            confidence = to_number(cells[self.positions[1]]) if self.positions[1:] else 1.0
            confidence = max(confidence, 1 - confidence) if one_sided else confidence
            # The predicted label must stay on top, whatever the confidence column means.
            if not (0.5 if multi_label else 1 / len(own)) < confidence <= 1:
                confidence = 1.0
            rest = 0.0 if multi_label else (1 - confidence) / max(len(own) - 1, 1)
            return [confidence if label in chosen else rest for label in own]

        self._convert = convert
        return own

    def _numbers(self, cells: list[Cell]) -> list[float] | None:
        if self.kind == "columns":
            values = [to_number(cells[position]) for position in self.positions]
        elif self.kind == "named":
            scores = named_scores(cells[self.positions[0]])
            values = [scores.get(label, 0.0) for label in self.labels] if scores else []
        else:
            values = to_vector(cells[self.positions[0]])
            self._width = self._width or len(values)
            values = values if len(values) == self._width else []
        return values if values and not math.isnan(sum(values)) else None


def _softmax(values: list[float]) -> list[float]:
    top = max(values)
    powers = [math.exp(value - top) for value in values]
    total = sum(powers)
    return [power / total for power in powers]
