"""Finds the columns that hold models' predictions or embeddings, and turns their cells into numbers."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.labels import RawLabel, Vocabulary, raw_label
from seal_platform.corpus.readers.profiles import Profile
from seal_platform.corpus.readers.records import Cell, Notes, counted, listing, places

DEFAULT_MODEL = "From the file"
_WORD = r"p|pr|probs?|probas?|probability|probabilities|scores?|logits?|logprobs?|conf|confidence|pred"
_GAP = r"[\s_.:/\-]+"
PER_LABEL = (
    re.compile(rf"(?:(?P<model>.+?){_GAP})??(?P<word>{_WORD})(?:[\s_.:/\-]|\s?[(\[])(?P<label>.+)", re.IGNORECASE),
    re.compile(rf"(?P<model>)(?P<label>.+?){_GAP}(?P<word>{_WORD})", re.IGNORECASE),
)
WHOLE_ROW = re.compile(r"(?:(.+)_)?(probs|probas?|probabilities|scores|logits|predictions?|preds|pred_probs)")
PREDICTED = re.compile(
    r"(?:(.+?)_)??(?:y_)?(?:predictions?|predicted|preds?|suggestion|y_?hat|model_label|model_output)(?:_labels?|_class)?(?:_(.+))?"
)
DIMENSION = re.compile(r"(emb|embedding|dim|vec|vector|e)_?(\d+)")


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
    members = re.findall(r"[^\s,;\[\](){}]+", cell) if isinstance(cell, str) else cell
    return [to_number(member) for member in members]


def _named_scores(cell: Cell) -> dict[str, float] | None:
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
class Model:
    """One model's columns. `survey` sees every row, then `settle` fixes the labels and the scale."""

    name: str
    kind: str  # "columns" (one a label), "list", "named" (label and score in one cell) or "label"
    columns: list[str]
    positions: list[int]
    labels: list[str] = field(default_factory=list)
    logits: bool = False
    predicted: set[RawLabel] = field(default_factory=set)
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
            if cell == "":
                self._missing.append(line)
            return
        if self.kind == "named":
            self.labels += [
                label for label in _named_scores(cells[self.positions[0]]) or () if label not in self.labels
            ]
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

        def convert(cells: list[Cell]) -> list[float] | None:
            chosen = meaning[raw_label(cells[self.positions[0]])]
            if chosen is None or not (chosen or multi_label):
                return None
            confidence = to_number(cells[self.positions[1]]) if self.positions[1:] else 1.0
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
            scores = _named_scores(cells[self.positions[0]])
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


def find_models(columns: list[str], profiles: dict[str, Profile], label_values: set[str], forced: bool) -> list[Model]:
    """`profiles` holds the columns that are still free; `label_values` the folded labels seen in the sample."""
    models: dict[str, Model] = {}

    def add(name: str | None, kind: str, used: list[str], **details: Any) -> None:
        name = name or DEFAULT_MODEL
        if name not in models or (models[name].logits and kind == "columns"):
            models[name] = Model(name, kind, used, [columns.index(column) for column in used], **details)

    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column, profile in profiles.items():
        if not profile.numeric:
            continue
        match = next(filter(None, (pattern.fullmatch(column) for pattern in PER_LABEL)), None)
        if match:
            label = match["label"].strip()
            label = label[:-1] if column[match.start("label") - 1] in "([" and label[-1:] in ")]" else label
            groups[match["model"] or "", match["word"].lower()][label] = column
        elif profile.fractional and (forced or names.fold(column) in label_values):
            groups["", "p"][column] = column
    for (name, word), group in groups.items():
        matching = sum(names.fold(label) in label_values for label in group)
        fractional = any(profiles[column].fractional for column in group.values())
        # `p_value`, or `score_food` beside `score_service`, are not a model's.
        certain = word.startswith(("p", "logit")) and len(group) > 1 and fractional
        if (matching and (fractional or word != "pred")) or certain or forced:
            add(name, "columns", list(group.values()), labels=list(group), logits=word.startswith("log"))
    taken = {column for model in models.values() for column in model.columns}
    free = {column: profile for column, profile in profiles.items() if column not in taken and profile.values}
    for column, profile in free.items():
        cell = next(cell for cell in profile.cells if cell)
        if match := WHOLE_ROW.fullmatch(names.fold(column)):
            vector = to_vector(cell)
            if _named_scores(cell):
                add(match[1], "named", [column])
            elif len(vector) > 1 and not profile.numeric and not math.isnan(sum(vector)) and any(n % 1 for n in vector):
                add(match[1], "list", [column], logits=match[2] == "logits")
    taken = {column for model in models.values() for column in model.columns}
    for column, profile in free.items():
        match = PREDICTED.fullmatch(names.fold(column))
        if column in taken or profile.fractional or (profile.prose and not profile.categorical):
            continue
        if match and (match[2] or "") not in (*names.CONFIDENCE, "id", "time", "date", "at", "correct"):
            spelled = column.partition(":")[2].strip() if column.startswith("prediction:") else None
            own = [f"{names.fold(column)}_{word}" for word in names.CONFIDENCE]
            own += [f"{match[1] or 'prediction'}_{word}" for word in names.CONFIDENCE]
            shared = () if match[1] or match[2] else names.CONFIDENCE
            confidence = [other for other in names.named(list(free), (*own, *shared)) if free[other].fractional]
            add(spelled or match[1] or match[2], "label", [column, *confidence[:1]])
        elif forced and not match:
            add(column, "label", [column])
    return list(models.values())


def is_prediction_name(column: str) -> bool:
    return bool(PREDICTED.fullmatch(names.fold(column)) or WHOLE_ROW.fullmatch(names.fold(column)))


def find_embedding(profiles: dict[str, Profile]) -> list[str]:
    """One column of vectors, or one column a dimension."""
    for column, profile in profiles.items():
        if not profile.values or (profile.values[0][0] not in "[-0123456789"):
            continue
        vector = to_vector(next(cell for cell in profile.cells if cell))
        is_named = bool(set(names.fold(column).split("_")) & set(names.EMBEDDING))
        if len(vector) >= (2 if is_named else 32) and not profile.numeric and any(n % 1 > 0 for n in vector):
            return [column]
    dimensions = [column for column in profiles if DIMENSION.fullmatch(names.fold(column)) and profiles[column].numeric]
    return dimensions if len(dimensions) >= 4 else []
