"""A slice's rule: a question that can be asked of any row, whether or not the model got it right.

Every rule has `mask(frame)`, which marks the rows that it takes, and `describe()`, which says it in words. Rules are
stored as JSON under their `kind` and their field names.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, get_args

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.keywords import phrase_mask, tokenize
from seal_analysis.slices import columns


@dataclass(frozen=True)
class Topic:
    """The row's embedding lies far enough along a direction."""

    kind: ClassVar[str] = "topic"
    direction: tuple[float, ...]
    threshold: float

    def mask(self, frame: Frame) -> np.ndarray:
        return self.scores(frame) >= self.threshold

    def scores(self, frame: Frame) -> np.ndarray:
        """Project each row's embedding on the direction, giving (n,)."""
        return frame.embeddings @ np.array(self.direction, dtype=np.float32)

    def describe(self) -> str:
        return "Near a topic in meaning"


@dataclass(frozen=True)
class Phrase:
    """The text holds any of these, as whole words and in any case."""

    kind: ClassVar[str] = "phrase"
    phrases: tuple[str, ...]

    def mask(self, frame: Frame) -> np.ndarray:
        mask = np.zeros(len(frame.outcomes), dtype=bool)
        for phrase in self.phrases:
            mask[_rows_with(frame, phrase)] = True
        return mask

    def describe(self) -> str:
        return f"Contains {_either([f'“{phrase}”' for phrase in self.phrases])}"


@dataclass(frozen=True)
class Form:
    """The text holds one of `columns.FORMS`, such as a negation or a number."""

    kind: ClassVar[str] = "form"
    form: str

    def mask(self, frame: Frame) -> np.ndarray:
        return columns.has_form(frame, self.form)

    def describe(self) -> str:
        return f"Contains {columns.FORMS[self.form][0]}"


@dataclass(frozen=True)
class Range:
    """A `columns.measure` lies between two bounds, both included. None leaves that side open."""

    kind: ClassVar[str] = "range"
    measure: str
    low: float | None = None
    high: float | None = None
    column: str = ""

    def mask(self, frame: Frame) -> np.ndarray:
        return self.holds(columns.measure(frame, self.measure, self.column))

    def holds(self, values: np.ndarray) -> np.ndarray:
        low, high = (-np.inf if self.low is None else self.low), (np.inf if self.high is None else self.high)
        return (values >= low) & (values <= high)

    def describe(self) -> str:
        low, high = (None if bound is None else f"{bound:.10g}" for bound in (self.low, self.high))
        span = f"at most {high}" if low is None else f"at least {low}" if high is None else f"{low} to {high}"
        span = str(low) if low == high else span
        if self.measure == columns.LENGTH:
            return f"{span.capitalize()} words long"
        if self.measure == columns.OVERLAP:
            return f"The two texts share {span}% of their words"
        return f"{self.column} is {span}"


@dataclass(frozen=True)
class Metadata:
    """The row's cell in a column is exactly one of these values."""

    kind: ClassVar[str] = "metadata"
    column: str
    values: tuple[str, ...]

    def mask(self, frame: Frame) -> np.ndarray:
        wanted = set(self.values)
        return np.array([value in wanted for value in columns.metadata_values(frame, self.column)], dtype=bool)

    def describe(self) -> str:
        return f"{self.column} is {_either([f'“{value}”' if value else 'empty' for value in self.values])}"


@dataclass(frozen=True)
class Labelled:
    """The row has any of these labels."""

    kind: ClassVar[str] = "label"
    labels: tuple[str, ...]

    def mask(self, frame: Frame) -> np.ndarray:
        return _holds(frame.outcomes.truth, frame.outcomes.labels, self.labels)

    def describe(self) -> str:
        return f"Labelled {_either(self.labels)}"


@dataclass(frozen=True)
class ConfusionRule:
    """The model missed one label and wrongly gave another. Alone among the rules, it holds only errors."""

    kind: ClassVar[str] = "confusion"
    label: str
    predicted: str

    def mask(self, frame: Frame) -> np.ndarray:
        outcomes = frame.outcomes
        missed = _holds(outcomes.truth & ~outcomes.predicted, outcomes.labels, [self.label])
        extra = _holds(outcomes.predicted & ~outcomes.truth, outcomes.labels, [self.predicted])
        return outcomes.wrong & missed & extra

    def describe(self) -> str:
        return f"{self.label} mistaken for {self.predicted}"


@dataclass(frozen=True)
class Within:
    """Another rule, among the rows of one label."""

    kind: ClassVar[str] = "within"
    rule: "Rule"
    label: str

    def mask(self, frame: Frame) -> np.ndarray:
        return self.rule.mask(frame) & Labelled((self.label,)).mask(frame)

    def describe(self) -> str:
        return f"{self.rule.describe()}, labelled {self.label}"


@dataclass(frozen=True)
class AnyOf:
    """Any of several rules holds, as when a person merged slices."""

    kind: ClassVar[str] = "merged"
    rules: tuple["Rule", ...]

    def mask(self, frame: Frame) -> np.ndarray:
        return np.any([rule.mask(frame) for rule in self.rules], axis=0)

    def describe(self) -> str:
        return "; or ".join(rule.describe() for rule in self.rules)


Rule = Topic | Phrase | Form | Range | Metadata | Labelled | ConfusionRule | Within | AnyOf
_KINDS = {rule.kind: rule for rule in get_args(Rule)}


def parts(rule: Rule) -> list[Rule]:
    """List the simple rules that `rule` is made of."""
    if isinstance(rule, AnyOf):
        return [part for member in rule.rules for part in parts(member)]
    return parts(rule.rule) if isinstance(rule, Within) else [rule]


def uses(rule: Rule, kind: type) -> bool:
    """Whether any simple rule within `rule` is of the class `kind`."""
    return any(isinstance(part, kind) for part in parts(rule))


def only_labels(rule: Rule) -> bool:
    """Whether `rule` asks nothing of a row but its labels."""
    return all(map(only_labels, rule.rules)) if isinstance(rule, AnyOf) else isinstance(rule, Labelled)


def labels_of(rule: Rule) -> set[str]:
    """The labels that `rule` takes whole, if it asks nothing else of a row. Otherwise it is empty."""
    taken = {label for part in parts(rule) if isinstance(part, Labelled) for label in part.labels}
    return taken if only_labels(rule) else set()


def to_json(rule: Any) -> Any:
    """Turn a rule, or one of its fields, into plain JSON."""
    if isinstance(rule, Rule):
        return {"kind": rule.kind} | {field.name: to_json(getattr(rule, field.name)) for field in fields(rule)}
    return [to_json(item) for item in rule] if isinstance(rule, tuple) else rule


def from_json(data: Any) -> Any:
    """The inverse of `to_json`. It trusts its input: rules that people write are checked by `handmade.checked`."""
    if isinstance(data, dict):
        return _KINDS[data["kind"]](**{name: from_json(value) for name, value in data.items() if name != "kind"})
    return tuple(from_json(item) for item in data) if isinstance(data, list) else data


def _holds(matrix: np.ndarray, labels: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Mark the rows of the bool `matrix` (n, c) that have any of the `wanted` labels."""
    return matrix @ np.array([label in wanted for label in labels])


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _rows_with(frame: Frame, phrase: str) -> np.ndarray:
    """Return the numbers of the rows that hold the words of `phrase`, in that order."""
    rows = np.flatnonzero(phrase_mask(frame.terms, phrase))
    if phrase in frame.terms.vocabulary:
        return rows
    # The index knows only words and common pairs, so it narrows the search and the texts settle it.
    needle = f" {' '.join(tokenize(phrase))} "
    return np.array([row for row in rows if needle in f" {' '.join(tokenize(frame.texts[row]))} "], int)
