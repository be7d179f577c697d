"""Putting what was read from a file into a dataset version."""

import math
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from seal_platform.bulk import BATCH, insert_rows
from seal_platform.corpus.actions.appending import take_turn
from seal_platform.corpus.actions.arrays import ArrayFile
from seal_platform.corpus.actions.datasets import (
    NewRow,
    append_rows,
    finish_version,
)
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, ImportedAnswer, RowArray
from seal_platform.corpus.queries.appending import Addition
from seal_platform.corpus.queries.item_uses import holds_items
from seal_platform.corpus.readers import Reading, Record
from seal_platform.corpus.readers.names import OWN_EXPORT
from seal_platform.corpus.readers.records import counted, listing
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.models import Mode, Project

# Takes rows done, rows in all (0 if unknown) and what is being done.
Progress = Callable[[float, float, str], None]
# On SQLite other people wait while a batch is written, here for about a second.
LARGEST_BATCH = 20_000
BATCH_BYTES = 20_000_000


@dataclass(frozen=True)
class Fit:
    """How a file fits its project."""

    mode: str
    new_labels: list[str]
    shares_no_label: bool
    warnings: list[str]


def fit(project: Project, reading: Reading, mode: str = "") -> Fit:
    naming = project.naming()
    known = naming.ids
    new = [label for label in reading.labels if label not in known]
    old = [f"“{label}” as “{naming.today(label)}”" for label in reading.labels if label in naming.former]
    warnings = [f"Some labels have changed since, so the project reads {', '.join(old[:20])}."] if old else []
    if not mode:
        mode = project.mode
        if reading.multi_label and mode == Mode.SINGLE and not known and not holds_items(project):
            mode = Mode.MULTI
            warnings.append(
                "A row can have several labels or none, so the project’s label mode becomes “All labels that apply”."
            )
    if mode == Mode.SINGLE and reading.several_labels:
        warnings.append(
            f"The project takes one label a row, and the file has several on {counted(reading.several_labels, 'row')}. "
            "Any of a row's labels counts as right."
        )
    if new and known:
        warnings.append(f"New to the project, and added to its labels: {listing(new, 20)}.")
    return Fit(mode, new, bool(known and new) and len(new) == len(reading.labels), warnings)


def store(
    version: DatasetVersion,
    reading: Reading,
    mode: str,
    add_labels: bool,
    progress: Progress | None = None,
    addition: Addition | None = None,
) -> str:
    """Fill an unfinished version, and return the label mode that its project needs. Safe to repeat after a crash.

    With an `addition`, the version holds the earlier rows already, and gets what is new in the file.
    """
    project = version.project
    fitting = fit(project, reading, mode or version.reading.get("mode", ""))
    if fitting.shares_no_label and not add_labels:
        raise BadInput(
            f"The file's labels ({listing(reading.labels)}) are not this project's ({listing(project.label_names())}). "
            "Choose another label column, give names for label ids, or ask for them to be added (--add-labels)."
        )
    version.has_pairs = reading.layout.pair is not None
    version.metadata_columns = reading.layout.metadata
    # The mode is noted before any row is stored: to a second attempt, the project no longer looks empty.
    version.reading = reading.report() | {"mode": fitting.mode}
    version.warnings = reading.warnings + fitting.warnings
    version.save()
    version.imported_answers.all().delete()
    # Old names are put into today's, and into order, when the version is finished.
    in_turn = dict.fromkeys([*project.label_names(), *fitting.new_labels, *reading.labels])
    place = {label: position for position, label in enumerate(in_turn)}

    def in_order(labels: list[str] | None) -> list[str] | None:
        return sorted(labels, key=place.__getitem__) if labels and len(labels) > 1 else labels

    # Where a row takes one label, an empty list is a gap in other files, but a decision of "none" in SEAL's own.
    keeps_empty = fitting.mode == Mode.MULTI or OWN_EXPORT in reading.table.columns
    all_new = not (reading.duplicates or project.items.exists())
    with _row_arrays(version, reading) as keep_numbers:
        done, position = 0, addition.earlier.row_count if addition else 0
        for batch in _batches(reading):
            records, said = addition.sift(batch) if addition else (batch, [])
            rows = [
                NewRow(
                    record.text,
                    in_order(record.labels if keeps_empty else record.labels or None),
                    record.text_pair,
                    record.metadata,
                )
                for record in records
            ]
            item_ids = append_rows(version, position, rows, all_new=all_new)
            said += [(item, each) for item, record in zip(item_ids, records, strict=True) for each in record.answers]
            answers = ((version.pk, item, answer.annotator, in_order(answer.labels)) for item, answer in said)
            insert_rows(ImportedAnswer, ["version", "item", "annotator", "labels"], answers)
            keep_numbers(records)
            done, position = done + len(batch), position + len(records)
            if progress:
                progress(done, reading.count, "Storing rows")
    return fitting.mode


def _batches(reading: Reading) -> Iterator[list[Record]]:
    """Larger for larger files: keys fall all over the items' index, and each commit rewrites every page it touched."""
    size = min(max(reading.count // 50, min(reading.count // 10, LARGEST_BATCH // 2), BATCH), LARGEST_BATCH)
    batch: list[Record] = []
    weight = 0
    for record in reading.records():
        batch.append(record)
        weight += len(record.text) + len(record.text_pair) + 32 * reading.embedding_size + 100 * len(record.metadata)
        if len(batch) == size or weight > BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


@contextmanager
def _row_arrays(version: DatasetVersion, reading: Reading) -> Iterator[Callable[[list[Record]], None]]:
    """Spools scores and embeddings to disk, so that memory does not grow with the file."""
    ArrayFile.remove_all(version)
    with ExitStack() as stack:
        scores = {name: stack.enter_context(ArrayFile(len(labels))) for name, labels in reading.models.items()}
        vectors = stack.enter_context(ArrayFile(reading.embedding_size))

        def keep(records: list[Record]) -> None:
            for name, file in scores.items():
                absent = [math.nan] * file.width
                file.append(array("f", [score for record in records for score in record.scores.get(name, absent)]))
            if vectors.width:
                vectors.append(array("f", [number for record in records for number in record.embedding or ()]))

        yield keep
        for model in reading.layout.models:
            if model.name in scores:
                details = {"labels": reading.models[model.name], "labels_only": model.labels_only}
                scores[model.name].save(version, RowArray.Kind.SCORES, model.name, **details)
        if vectors.width:
            vectors.save(version, RowArray.Kind.EMBEDDING, reading.layout.embedding[0])


def publish(version: DatasetVersion, reading: Reading, mode: str, addition: Addition | None = None) -> None:
    """The step that makes a stored version visible. Call it in a transaction. It may raise `Overtaken`."""
    take_turn(version, addition)
    project = version.project
    if mode != project.mode:
        if Dataset.objects.filter(project=project, current__isnull=False).exists():
            raise Conflict("Another import has settled the project's label mode meanwhile. Import the file again.")
        project.mode = mode
        project.save(update_fields=["mode"])
    finish_version(version, reading.labels)
