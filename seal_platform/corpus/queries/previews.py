"""How a file would be imported, worked out without storing a row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from seal_platform.bulk import batched
from seal_platform.corpus.actions.imports import Choices, reading_of, version_to_extend
from seal_platform.corpus.actions.storing import Fit, fit
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.queries.appending import Addition
from seal_platform.corpus.readers import Reading, Record, limits
from seal_platform.corpus.readers.formats.bundles import OpenedFile
from seal_platform.corpus.readers.records import counted
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import local_path

# Enough for nearly every file, and answered in a few seconds. The import itself checks every row.
PREVIEW_ROWS = 100_000
SHOWN_ROWS = 6
# Each alternative opens the file again, so a large file's are offered by their titles alone.
ALTERNATIVE_BYTES = 50 * limits.MB
ALTERNATIVE_ROWS = 1000


@dataclass(frozen=True)
class Alternative:
    """One answer to the reader's question, with a few rows as it would read them."""

    title: str
    options: dict[str, Any]
    records: Sequence[Record] = ()
    refusal: str = ""
    summary: str = ""


@dataclass(frozen=True)
class ImportPreview:
    reading: Reading
    fit: Fit
    records: list[Record]
    # Where the rows are to be appended to a dataset.
    addition: Addition | None = None

    @cached_property
    def report(self) -> dict[str, Any]:
        return self.reading.report()

    @property
    def notes(self) -> list[str]:
        """The warnings, less those about single lines, which have their own list, and the question that is asked."""
        warnings = map(without_flags, self.reading.notes.warnings + self.fit_warnings)
        return [warning for warning in warnings if warning != self.question]

    @property
    def question(self) -> str:
        """The first of the reader's questions. Its answer often settles the others."""
        return next((without_flags(question.message) for question in self.reading.notes.questions), "")

    @property
    def fit_warnings(self) -> list[str]:
        return self.fit.warnings + (self.addition.warnings if self.addition else [])

    @property
    def answer_count(self) -> int:
        return self.reading.annotators.total()

    @property
    def label_shares(self) -> list[tuple[str, int, float]]:
        """Each label's rows, and those as a share of the commonest label's."""
        counts = self.reading.label_counts
        most = max(counts.values(), default=1)
        return [
            (label, counts[label], counts[label] / most)
            for label in sorted(self.reading.labels, key=lambda label: -counts[label])
        ]

    @property
    def has_label_ids(self) -> bool:
        named = any(finding.subject == "Label ids" for finding in self.reading.notes.findings)
        return named or (bool(self.reading.labels) and all(label.isdecimal() for label in self.reading.labels))

    @property
    def rows(self) -> list[tuple[Record, list[tuple[str, float] | None]]]:
        """The first records, each with every model's top label and its probability."""
        models = self.reading.models.items()
        return [(record, [_top(labels, record.scores.get(name)) for name, labels in models]) for record in self.records]


def without_flags(message: str) -> str:
    """A message for a page, where a menu stands in for the command's "(--text-column)"."""
    return re.sub(r" \(--[a-z][a-z0-9 ,.-]*+\)", "", message)


def _top(labels: list[str], scores: list[float] | None) -> tuple[str, float] | None:
    return max(zip(labels, scores, strict=True), key=lambda pair: pair[1]) if scores else None


def preview(upload: Upload, choices: Choices) -> ImportPreview:
    quick = replace(choices, options=replace(choices.options, max_rows=PREVIEW_ROWS))
    with reading_of(upload, quick) as reading:
        addition = None
        if upload.appends:
            addition = Addition(version_to_extend(upload.dataset), reading, choices.keep_duplicates)
            for records in batched(reading.records()):
                addition.sift(records)
        first = list(islice(reading.records(), SHOWN_ROWS))
        return ImportPreview(reading, fit(upload.project, reading, choices.mode), first, addition)


def preview_alternatives(upload: Upload, choices: Choices, shown: ImportPreview) -> list[Alternative]:
    """The answers to the first open question, if there is one."""
    questions = shown.reading.notes.questions
    answers = questions[0].alternatives if questions else {}
    if upload.file.size > ALTERNATIVE_BYTES:
        return [Alternative(title, options) for title, options in answers.items()]
    return [_alternative(upload, choices, title, options) for title, options in answers.items()]


def _alternative(upload: Upload, choices: Choices, title: str, options: dict[str, Any]) -> Alternative:
    answered = replace(choices, options=replace(choices.options, **options, max_rows=ALTERNATIVE_ROWS))
    try:
        with reading_of(upload, answered) as reading:
            records = list(islice(reading.records(), ALTERNATIVE_ROWS))
    except BadInput as refusal:
        return Alternative(title, options, refusal=without_flags(str(refusal)))
    # A sorted file starts with one label only, so each label's first row comes first.
    firsts = {str(record.labels): record for record in reversed(records)}
    lines = [*sorted(record.line for record in firsts.values()), *(record.line for record in records)]
    wanted = list(dict.fromkeys(lines))[:3]
    shown = [record for record in records if record.line in wanted][:3]
    counts = [f"{label} {rows:,}" for label, rows in reading.label_counts.most_common(4)]
    size = f"{'' if reading.complete else 'The first '}{counted(reading.count, 'row')}"
    summary = f"{size}: {', '.join(counts) or 'no labels'}{', …' * (len(reading.label_counts) > 4)}"
    return Alternative(title, options, shown, summary=summary)


def table_outline(upload: Upload, choices: Choices) -> tuple[list[str], list[str]]:
    """The columns and sheets of a file that cannot be read as it is, as far as they can be told."""
    with local_path(upload.file) as path:
        for options in (choices.options, replace(choices.options, sheet=None, label_file="", records=None)):
            try:
                table = OpenedFile(path, replace(options, max_rows=1000), upload.file.name).table
            except BadInput:
                continue
            return table.columns, table.sheets
    return [], []
