"""Turns a model's cells, whether probabilities, logits or labels, into probabilities."""

import json
import math
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from seal_analysis.cell_numbers import are_percentages, parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import to_vector
from seal_platform.corpus.readers.labels.cells import YES_WORDS, RawLabel, raw_label
from seal_platform.corpus.readers.labels.vocabulary import Vocabulary
from seal_platform.corpus.readers.predictions.labels import ConfidenceColumn, read_predicted_labels
from seal_platform.corpus.readers.records import Cell, Notes, counted, listing, places
from seal_runner.strays import describe_strays

DEFAULT_MODEL = "From the file"
# The label of a lone probability: the positive one of two, whatever the data calls it.
POSITIVE = "(positive)"


def named_scores(cell: Cell) -> dict[str, float] | None:
    """Read a cell such as `{"joy": 0.9}` or `[{"label": "joy", "score": 0.9}]` as scores by label, if it is one."""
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
            return {label: parse_score(score) for label, score in value.items()}
        value = [value]
    if value and isinstance(value, list) and all(isinstance(entry, dict) and "label" in entry for entry in value):
        return {str(entry["label"]): parse_score(entry.get("score")) for entry in value}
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
    predicted: Counter[RawLabel] = field(default_factory=Counter)
    classes: list[str] = field(default_factory=list)  # the predicted labels that are no stray answers
    _confidence: ConfidenceColumn | None = None
    _missing: list[int] = field(default_factory=list)
    _low: float = 0.0
    _high: float = 0.0
    _sums: "array[float]" = field(default_factory=lambda: array("d"))
    _width: int = 0
    probabilities: Callable[[list[Cell]], list[float] | None] = lambda cells: None  # of a row, once settled

    def __post_init__(self) -> None:
        if self.kind == "label" and self.columns[1:]:
            self._confidence = ConfidenceColumn(self.columns[1])

    @property
    def labels_only(self) -> bool:
        return self.kind == "label" and self._confidence is None

    def survey(self, line: int, cells: list[Cell]) -> None:
        if self.kind == "label":
            cell = raw_label(cells[self.positions[0]])
            self.predicted[cell] += 1
            if cell == "":
                self._missing.append(line)
            elif self._confidence:
                self._confidence.survey(line, cell, cells[self.positions[1]])
            return
        if self.kind == "named":
            self.labels += [label for label in named_scores(cells[self.positions[0]]) or () if label not in self.labels]
        values = self._numbers(cells)
        if values is None:
            self._missing.append(line)
            return
        self._low, self._high = min(self._low, *values), max(self._high, *values)
        self._sums.append(sum(values))

    def settle(
        self, vocabulary: Vocabulary, labels: list[str], multi_label: bool, notes: Notes, unit: str
    ) -> list[str]:
        """Fix the scale, and return the model's labels in the order of its scores, or none if it is unusable."""
        title = "Predictions" if self.name == DEFAULT_MODEL else f"Predictions of {self.name}"
        source = listing(self.columns, 4)
        if self._missing:
            rows = counted(len(self._missing), "row")
            notes.warn(f"{title} are missing or are not numbers on {rows}: {places(unit, self._missing)}.")
        if self.kind == "label":
            return self._settle_labels(vocabulary, labels, multi_label, notes, title, unit)
        if not self._sums:
            return []
        own = self._spelled(vocabulary, labels)
        if self.labels == [POSITIVE]:
            unused = "not used: name it p_<label> to say what it is the probability of"
            notes.warn(f"{source} was read as the probability of “{own[0]}”." if own else f"{source} was {unused}.")
        elif not own:
            notes.warn(
                f"{source} holds {self._width} scores a row, but there are {len(labels)} labels. It was not used."
            )
        if not own:
            return []
        mean_sum = sum(self._sums) / len(self._sums) if len(own) > 1 and not multi_label else None
        percent = not self.logits and are_percentages(lowest=self._low, highest=self._high, mean_row_sum=mean_sum)
        logits = not percent and (self.logits or self._low < -0.001 or self._high > 1.01)
        if logits and not self.logits:
            self.logits = True
            notes.warn(f"{source} go from {self._low:g} to {self._high:g}, so they were read as logits.")
        complement = len(own) == 1 and len(labels) == 2 and own[0] in labels and not multi_label
        whole, least, most = 100 if percent else 1, min(self._sums), max(self._sums)
        if not (logits or multi_label or complement) and not 0.98 < least / whole <= most / whole < 1.02:
            notes.warn(f"{source} do not sum to {whole} on every row (from {least:.3g} to {most:.3g}).")
        notes.found(title, source, "logits" if logits else "percentages" if percent else "probabilities")

        def convert(cells: list[Cell]) -> list[float] | None:
            values = self._numbers(cells)
            if values is None:
                return None
            if logits and (multi_label or len(values) == 1):
                values = [_softmax([value, 0])[0] for value in values]
            elif logits:
                values = _softmax(values)
            elif percent:
                values = [value / 100 for value in values]
            return [values[0], 1 - values[0]] if complement else values

        self.probabilities = convert
        return own + [label for label in labels if label not in own] if complement else own

    def _spelled(self, vocabulary: Vocabulary, labels: list[str]) -> list[str]:
        if self.kind == "list":
            return list(labels) * (self._width == len(labels)) if labels else [str(n) for n in range(self._width)]
        if self.labels == [POSITIVE]:
            return [label for label in labels if label.casefold() in {"1", *YES_WORDS}][:1] * (len(labels) == 2)
        loose = {names.fold(label): label for label in labels}
        spelled = [vocabulary.spell(label) for label in self.labels]
        spelled = [label if label in labels else loose.get(names.fold(label), label) for label in spelled]
        return spelled if len(set(spelled)) == len(spelled) else self.labels

    def _settle_labels(
        self, vocabulary: Vocabulary, labels: list[str], multi_label: bool, notes: Notes, title: str, unit: str
    ) -> list[str]:
        meaning, own, strays = read_predicted_labels(self.predicted, vocabulary, labels, multi_label)
        if not own:
            return []
        if strays:
            notes.found(f"{title} that are no label", describe_strays(strays), "they count as invalid until mapped")
        self.classes = [label for label in own if label not in strays]
        class_count = len(self.classes)
        if self._confidence and not self._confidence.settle(class_count, multi_label, notes, unit):
            self._confidence = None
        if self._confidence:
            scale = " in percent" * self._confidence.in_percent
            notes.found(title, listing(self.columns), f"the predicted label, with its confidence{scale}")
        else:
            notes.found(title, listing(self.columns[:1]), "the predicted label only")

        def convert(cells: list[Cell]) -> list[float] | None:
            chosen = meaning[raw_label(cells[self.positions[0]])]
            if chosen is None or not (chosen or multi_label):
                return None
            confidence = self._confidence.read(cells[self.positions[1]]) if self._confidence else 1.0
            if not multi_label and all(label in strays for label in chosen):
                # The doubt about a stray answer speaks for no label: shared out, it would make a tie.
                return [float(label in chosen) for label in own]
            rest = 0.0 if multi_label else (1 - confidence) / max(class_count - 1, 1)
            return [confidence if label in chosen else 0.0 if label in strays else rest for label in own]

        self.probabilities = convert
        return own

    def _numbers(self, cells: list[Cell]) -> list[float] | None:
        if self.kind == "columns":
            values = [parse_score(cells[position]) for position in self.positions]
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
