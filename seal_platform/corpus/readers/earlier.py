"""Reading a file the way a dataset's earlier one was read. A few rows say too little about what their columns are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seal_platform.corpus.readers.names import OWN_EXPORT, fold
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Notes, Table

_SUBJECTS = {"text_column": "Text", "pair_column": "Second text", "label_columns": "Label", "label_names": "Label ids"}
_SUBJECTS |= {"answer_columns": "Answers", "embedding_column": "Embedding"}


def missed_header(table: Table, options: Options, report: Mapping[str, Any]) -> int | None:
    """The line of a first row that was taken for data, although it names the earlier file's text column."""
    shape = report.get("shape")
    if not shape or table.has_header or options.header_line is not None:
        return None
    line, cells = next(iter(table.rows()), (None, []))
    return line if fold(shape["text"]) in {fold(cell) for cell in cells if isinstance(cell, str)} - {""} else None


def like_earlier(table: Table, options: Options, report: Mapping[str, Any]) -> Options:
    """`report` is the earlier reading's. It settles only what neither the person nor the file's format has."""
    if not (shape := report.get("shape")):
        return options
    own = {fold(column) or column: column for column in reversed(table.columns)}

    def here(columns: list[str]) -> tuple[str, ...]:
        found = (column if column in table.columns else own.get(fold(column) or column) for column in columns)
        return tuple(filter(None, found))

    has_only_known = set(table.columns) <= {*here(shape["columns"]), OWN_EXPORT}
    settled: dict[str, Any] = {}
    # A lone column needs no settling, and its texts are still to be checked.
    if options.text_column is None and table.columns[1:] and (text := here([shape["text"]])):
        settled["text_column"] = text[0]
        if options.pair_column is None and shape["pair"] and (pair := here([shape["pair"]])):
            settled["pair_column"] = pair[0]
    labels = here(shape["labels"])
    has_its_labels = labels and len(labels) == len(shape["labels"])
    numbers = shape.get("numbers")
    if options.chosen_labels is None and numbers and len(own_numbers := here(numbers[0])) == len(numbers[0]):
        by, cutoff = options.labels_by or numbers[1], options.cutoff or numbers[2]
        settled |= {"label_columns": own_numbers, "labels_by": by, "cutoff": cutoff}
    elif options.chosen_labels is None and (has_only_known or has_its_labels):
        settled["label_columns"] = labels
    if options.answer_columns is None and has_only_known and (people := here(list(report.get("annotators", ())))):
        settled["answer_columns"] = people
    if options.embedding_column is None and (vectors := here([shape.get("embedding") or ""])):
        settled["embedding_column"] = vectors[0]
    if not options.label_names and (names := {int(number): name for name, number in shape["label_ids"].items()}):
        settled["label_names"] = tuple(names.get(number, "") for number in range(max(names) + 1))
    return replace(options, **settled)


def credit_earlier(notes: Notes, asked: Options, used: Options) -> None:
    """Correct the reasons, which would say that the person chose these."""
    subjects = {subject for name, subject in _SUBJECTS.items() if getattr(asked, name) != getattr(used, name)}
    notes.findings[:] = [f._replace(reason="as in the dataset") if f.subject in subjects else f for f in notes.findings]
