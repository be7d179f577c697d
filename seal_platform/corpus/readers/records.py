"""What reading gives: records, and an account of everything that was decided, changed or left out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from seal_platform.corpus.readers.names import fold
from seal_platform.errors import BadInput

# Numbers and dates are text, as typed. Only JSON and Parquet hold lists.
Cell = str | list[Any]
Line = tuple[int, list[Cell]]
Sample = list[list[Cell]]
# The answers to a question, by title, each with the `Options` that give it.
Alternatives = dict[str, dict[str, Any]]

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
PROBLEMS_LISTED, NAMED_IN_WARNINGS = 1000, 20
LEFT_OUT = ", and was left out."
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


class Question(NamedTuple):
    message: str
    alternatives: Alternatives

    def as_json(self) -> dict[str, Any]:
        listed = [{"title": title, "options": options} for title, options in self.alternatives.items()]
        return {"message": self.message, "alternatives": listed}


class Vector(list[float]):
    """A cell that is known to hold only finite numbers."""


class Unreadable(list[Cell]):
    """Stands in a table for a row that could not be split into cells."""

    def __init__(self, reason: str, content: str) -> None:
        super().__init__()
        self.reason, self.content = reason, content


@dataclass
class Notes:
    findings: list[Detection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    problem_count: int = 0
    questions: list[Question] = field(default_factory=list)

    def found(self, subject: str, value: str, reason: str) -> None:
        self.findings.append(Detection(subject, value, reason))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def ask(self, message: str, alternatives: Alternatives) -> None:
        """A question is a warning too, so that it reaches whoever is shown those."""
        if message not in self.warnings:
            self.questions.append(Question(message, alternatives))
        self.warn(message)

    def leave_out(self, line: int, reason: str, content: str) -> None:
        self.problem_count += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append(Problem(line, reason, excerpt(content)))

    def all_warnings(self, unit: str) -> list[str]:
        named = self.problems[:NAMED_IN_WARNINGS]
        warnings = [f"{unit.capitalize()} {problem.line} {problem.reason}{LEFT_OUT}" for problem in named]
        if others := self.problem_count - len(named):
            lines = listing([problem.line for problem in self.problems[len(named) :]], 50)
            warnings.append(f"Left out as well: {counted(others, unit)} ({lines}).")
        return warnings + self.warnings

    def check_problems(self, strict: bool, unit: str, kept: int) -> None:
        first = "".join(f" {unit.capitalize()} {problem.line} {problem.reason}." for problem in self.problems[:3])
        if not kept:
            raise BadInput(
                f"The file has no usable rows.{first}" if first else "The file has no rows below its header."
            )
        if strict and first:
            raise BadInput(f"{counted(self.problem_count, unit)} cannot be read.{first}")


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
    separator: str = ","
    class_names: dict[str, tuple[str, ...]] = field(default_factory=dict)  # for the ids in some columns
    paths: list[str] = field(default_factory=list)  # other places in nested data that hold texts

    @cached_property
    def position(self) -> dict[str, int]:
        return {column: position for position, column in enumerate(self.columns)}

    def column(self, name: str) -> str:
        """The column that a person means by a name, or by a number counted from 1."""
        if name in self.columns:
            return name
        if loose := [column for column in self.columns if fold(column) == fold(name) != ""]:
            return loose[0]
        if re.fullmatch("[0-9]{1,5}", name) and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise BadInput(f"There is no column “{name}”. The columns are {listing(self.columns, 20)}.")

    def readable(self, notes: Notes | None = None, max_rows: int | None = None) -> Iterator[Line]:
        """The rows that could be split into cells. `notes` are told of the others."""
        for line, cells in islice(self.rows(), max_rows):
            if not isinstance(cells, Unreadable):
                yield line, cells
            elif notes:
                notes.leave_out(line, cells.reason, cells.content)

    def sample(self, max_rows: int | None, enough: Callable[[Sample], object] = lambda _: False) -> Sample:
        """Take the first rows if they are `enough`, and else rows from all over: files are often sorted."""
        size = max(50, min(1000, 100_000 // max(len(self.columns), 1)))
        rows = (cells for _, cells in self.readable(None, max_rows))
        sample, step = list(islice(rows, size)), 1
        for number, cells in enumerate(() if enough(sample) else rows):
            if number % step == 0:
                sample.append(cells)
                if len(sample) == 2 * size:
                    sample, step = sample[::2], step * 2
        return sample

    def changed(self, change: Callable[[int, list[Any]], list[Cell]], *added: str, **details: Any) -> "Table":
        """The table with each readable row changed, given its number and its cells, and with columns `added`."""

        def rows() -> Iterator[Line]:
            return ((n, cells if isinstance(cells, Unreadable) else change(n, cells)) for n, cells in self.rows())

        new = [f"{name} (added)" if name in self.columns else name for name in added]
        return replace(self, columns=[*self.columns, *new], rows=rows, **details)


def is_mark(labels: Sequence[Any] | None) -> bool:
    """Whether a list of labels holds one of `NO_LABEL_MARKS` instead."""
    return labels is not None and len(labels) == 1 and labels[0] in NO_LABEL_MARKS


def storable(value: Any) -> Any:
    """Replace the characters that a database refuses by �."""
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else UNSTORABLE.sub("�", value)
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
