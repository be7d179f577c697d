"""What reading gives: records, and an account of everything that was decided, changed or left out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from seal_platform.corpus.readers.options import Options
from seal_platform.errors import BadInput

# Numbers and dates are text, as typed. Only JSON and Parquet hold lists.
Cell = str | list[Any]
Line = tuple[int, list[Cell]]

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
PROBLEMS_LISTED = 1000
# Stands in a label cell for a person who was shown the item and passed.
SKIPPED = "(skipped)"
# These stand there for a reviewer who set the item aside. An import stores them as skips.
AMBIGUOUS_MARK, EXCLUDED_MARK = "(ambiguous)", "(excluded)"
NO_LABEL_MARKS = (SKIPPED, AMBIGUOUS_MARK, EXCLUDED_MARK)


class FileAnswer(NamedTuple):
    annotator: str
    labels: list[str] | None  # None is a skip


@dataclass(slots=True)
class Record:
    line: int
    text: str
    text_pair: str
    labels: list[str] | None
    metadata: dict[str, Cell]
    scores: dict[str, list[float]]
    embedding: list[float] | None
    answers: list[FileAnswer]


class Detection(NamedTuple):
    """One thing that was detected, such as ("Separator", "semicolon", "gives 4 columns on every line")."""

    subject: str
    value: str
    reason: str


class Problem(NamedTuple):
    """A line that is left out."""

    line: int
    reason: str
    excerpt: str


class Vector(list[float]):
    """A cell that is known to hold only finite numbers."""


class Unreadable(list[Cell]):
    """Stands in a table for a row that could not be split into cells."""

    def __init__(self, reason: str, content: str) -> None:
        super().__init__()
        self.reason = reason
        self.content = content


@dataclass
class Notes:
    findings: list[Detection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    problem_count: int = 0

    def found(self, subject: str, value: str, reason: str) -> None:
        self.findings.append(Detection(subject, value, reason))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def leave_out(self, line: int, reason: str, content: str) -> None:
        self.problem_count += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append(Problem(line, reason, excerpt(content)))


@dataclass
class Table:
    """Any format, as named columns and rows that can be streamed again and again."""

    columns: list[str]
    rows: Callable[[], Iterator[Line]]
    has_header: bool = True
    unit: str = "line"  # what the numbers of its rows count
    roles: dict[str, Any] = field(default_factory=dict)  # Options that the format itself settles
    multi_label: bool = False
    blank_is_answer: bool = False  # an empty label beside a name means "none of these", not a skip
    sheets: list[str] = field(default_factory=list)

    @cached_property
    def position(self) -> dict[str, int]:
        return {column: position for position, column in enumerate(self.columns)}


def is_mark(labels: Sequence[Any] | None) -> bool:
    """Whether a list of labels holds one of `NO_LABEL_MARKS` instead."""
    return labels is not None and len(labels) == 1 and labels[0] in NO_LABEL_MARKS


def is_storable(text: str) -> bool:
    return "\0" not in text and (text.isascii() or not UNSTORABLE.search(text))


def storable(value: Any) -> Any:
    """Replace the characters that a database refuses by �."""
    if isinstance(value, str):
        return value if is_storable(value) else UNSTORABLE.sub("�", value)
    if isinstance(value, dict):
        return {storable(key): storable(inner) for key, inner in value.items()}
    return [storable(inner) for inner in value] if isinstance(value, list) else value


def excerpt(content: str, length: int = 120) -> str:
    """The start of something from a file, safe to store and print."""
    start = "".join(character if character.isprintable() else " " for character in content[:length])
    return start + "…" if len(content) > length else start


def listing(names: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(f"“{excerpt(name, 60)}”" if isinstance(name, str) else str(name) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def places(unit: str, numbers: Sequence[int]) -> str:
    return f"{unit}{'s' if len(numbers) > 1 else ''} {listing(numbers, 5)}"


LEFT_OUT = ", and was left out."
NAMED_IN_WARNINGS = 20


def describe_problems(notes: Notes, unit: str) -> list[str]:
    named = notes.problems[:NAMED_IN_WARNINGS]
    warnings = [f"{unit.capitalize()} {problem.line} {problem.reason}{LEFT_OUT}" for problem in named]
    if others := notes.problem_count - len(named):
        lines = listing([problem.line for problem in notes.problems[len(named) :]], 50)
        warnings.append(f"Left out as well: {counted(others, unit)} ({lines}).")
    return warnings


def check_problems(notes: Notes, options: Options, unit: str, kept: int) -> None:
    first = "".join(f" {unit.capitalize()} {problem.line} {problem.reason}." for problem in notes.problems[:3])
    if not kept:
        raise BadInput(f"The file has no usable rows.{first}" if first else "The file has no rows below its header.")
    if options.strict and first:
        raise BadInput(f"{counted(notes.problem_count, unit)} cannot be read.{first}")
