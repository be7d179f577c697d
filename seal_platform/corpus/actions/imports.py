"""Importing a file as a dataset, or as a new version of one."""

import math
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db import transaction

from seal_platform.bulk import BATCH, insert_rows
from seal_platform.corpus.actions.arrays import ArrayFile, join_predictions
from seal_platform.corpus.actions.datasets import (
    NewRow,
    append_rows,
    begin_version,
    discard_version,
    finish_version,
    run_after_import,
)
from seal_platform.corpus.actions.uploads import keep_file
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, ImportedAnswer, RowArray
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.readers import Options, Reading, Record, read_file
from seal_platform.corpus.readers.records import counted, listing
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import local_path
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Mode, Project, User

# Takes rows done, rows in all (0 if unknown) and what is being done.
Progress = Callable[[float, float, str], None]
# On SQLite other people wait while a batch is written, here for about a second.
LARGEST_BATCH = 20_000
BATCH_BYTES = 20_000_000
FILE_SUFFIXES = re.compile(r"(\.([ct]sv|txt|jsonl?|ndjson|xls[xm]?|ods|parquet|t?gz|bz2|xz|zip|tar))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the person decided about an import. Every default is right for a file that needs no questions."""

    options: Options = field(default_factory=Options)
    name: str = ""
    mode: str = ""  # for a project that holds no data yet
    add_labels: bool = False  # even if the file shares no label with the project

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Choices":
        options: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stored["options"].items()
        }
        return cls(Options(**options), stored["name"], stored["mode"], stored["add_labels"])


@dataclass(frozen=True)
class Fit:
    """How a file fits its project."""

    mode: str
    new_labels: list[str]
    shares_no_label: bool
    warnings: list[str]


def dataset_name(file_name: str) -> str:
    return FILE_SUFFIXES.sub("", file_name) or file_name


def options_for(project: Project, options: Options, mode: str = "") -> Options:
    known = tuple(project.label_names())
    settled = mode or (project.mode if known or project.mode != Mode.SINGLE else "")
    return replace(options, known_labels=known, multi_label=settled == Mode.MULTI if settled else None)


@contextmanager
def reading_of(upload: Upload, choices: Choices, progress: Progress | None = None) -> Iterator[Reading]:
    options = replace(choices.options, label_names=choices.options.label_names or tuple(upload.label_names))
    with local_path(upload.file) as path:
        options = options_for(upload.project, options, choices.mode)
        with closing(read_file(path, options, upload.file.name, _surveying(progress))) as reading:
            yield reading


def _surveying(progress: Progress | None) -> Callable[[int], None] | None:
    return progress and (lambda rows: progress(0, 0, f"Checking the file: {rows:,} rows so far"))


def fit(project: Project, reading: Reading, mode: str = "") -> Fit:
    known = project.label_names()
    new = [label for label in reading.labels if label not in known]
    warnings = []
    if not mode:
        mode = project.mode
        if reading.multi_label and mode == Mode.SINGLE and not known and not project.items.exists():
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


def start_import(user: User, upload: Upload, choices: Choices, predictions: File | None = None) -> tuple[Dataset, Job]:
    """`predictions` is a second file, to be joined to the rows by id or text."""
    project = upload.project
    require(user, project, Can.EDIT)
    _check_mode(user, project, choices.mode)
    second = None if predictions is None else keep_file(project, predictions)
    with transaction.atomic():
        if Upload.objects.select_for_update().filter(pk=upload.pk, job=None).first():
            name = choices.name or dataset_name(upload.file.name)
            version = begin_version(user, project, name, upload.dataset, source_name=upload.file.name)
            params = {
                "upload": upload.pk,
                "version": version.pk,
                "choices": asdict(choices),
                "back_url": upload.form_url,
            }
            upload.job = enqueue("import", project, user, f"Importing {upload.file.name}", **params)
            upload.predictions = second
            upload.save()
            return version.dataset, upload.job
    if second:
        second.delete()
    raise Conflict("This file is already being imported.")


def _check_mode(user: User, project: Project, mode: str) -> None:
    if mode and mode != project.mode:
        require(user, project, Can.MANAGE)
        if project.items.exists():
            raise Conflict("The label mode cannot change once a project holds data. Import into a new project.")


def import_path(
    user: User,
    path: Path | str,
    options: Options | None = None,
    project: Project | None = None,
    name: str = "",
    dataset: Dataset | None = None,
    run_hooks: bool = True,
    progress: Progress | None = None,
    *,
    mode: str = "",
    add_labels: bool = False,
    predictions: Path | None = None,
) -> DatasetVersion:
    """Import now, in this process. With no project or dataset, a project is made to fit the file."""
    path, options = Path(path), options or Options()
    project = dataset.project if dataset else project
    if project:
        require(user, project, Can.EDIT)
        _check_mode(user, project, mode)
        options = options_for(project, options, mode)
    elif mode:
        options = replace(options, multi_label=mode == Mode.MULTI)
    reading = read_file(path, options, progress=_surveying(progress))
    source_name = path.resolve().name.encode(errors="replace").decode()[:300]
    name = name or dataset_name(source_name)
    with closing(reading), ExitStack() as undo:
        if project is None:
            mode = mode or (Mode.MULTI if reading.multi_label else Mode.SINGLE)
            project = create_project(user, name, mode)
            undo.callback(project.delete)
        version = begin_version(user, project, name, dataset, source_name=source_name)
        undo.callback(discard_version, version)
        mode = store(version, reading, Choices(mode=mode, add_labels=add_labels), progress)
        if predictions:
            version.warnings += join_predictions(version, predictions, predictions.name, reading.labels, mode)
        with transaction.atomic():
            publish(version, reading, mode)
            if run_hooks:
                run_after_import(version)
        undo.pop_all()
    return version


def store(version: DatasetVersion, reading: Reading, choices: Choices, progress: Progress | None = None) -> str:
    """Fill an unfinished version, and return the label mode that its project needs. Safe to repeat after a crash."""
    project = version.project
    fitting = fit(project, reading, choices.mode or version.reading.get("mode", ""))
    if fitting.shares_no_label and not choices.add_labels:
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
    place = {label: position for position, label in enumerate([*project.label_names(), *fitting.new_labels])}

    def in_order(labels: list[str] | None) -> list[str] | None:
        return sorted(labels, key=place.__getitem__) if labels and len(labels) > 1 else labels

    keeps_empty = fitting.mode == Mode.MULTI
    with _row_arrays(version, reading) as keep_numbers:
        done = 0
        for records in _batches(reading):
            rows = [
                NewRow(
                    record.text,
                    in_order(record.labels if keeps_empty else record.labels or None),
                    record.text_pair,
                    record.metadata,
                )
                for record in records
            ]
            item_ids = append_rows(version, done, rows)
            answers = (
                (version.pk, item_id, answer.annotator, in_order(answer.labels))
                for item_id, record in zip(item_ids, records, strict=True)
                for answer in record.answers
            )
            insert_rows(ImportedAnswer, ["version", "item", "annotator", "labels"], answers)
            keep_numbers(records)
            done += len(records)
            if progress:
                progress(done, reading.count, "Storing rows")
    return fitting.mode


def _batches(reading: Reading) -> Iterator[list[Record]]:
    """Larger for larger files: keys fall all over the items' index, and each commit rewrites every page it touched."""
    size = min(max(reading.count // 50, BATCH), LARGEST_BATCH)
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
        scores = {
            name: stack.enter_context(ArrayFile(reading.count, len(labels))) for name, labels in reading.models.items()
        }
        vectors = stack.enter_context(ArrayFile(reading.count, reading.embedding_size))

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


def publish(version: DatasetVersion, reading: Reading, mode: str) -> None:
    """The step that makes a stored version visible. Call it in a transaction."""
    project = version.project
    if mode != project.mode:
        if Dataset.objects.filter(project=project, current__isnull=False).exists():
            raise Conflict("Another import has settled the project's label mode meanwhile. Import the file again.")
        project.mode = mode
        project.save(update_fields=["mode"])
    finish_version(version, reading.labels)
