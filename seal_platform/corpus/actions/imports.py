"""Importing a file as a dataset, as a new version of one, or as rows to append to one."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.core.files import File
from django.db import transaction

from seal_platform.corpus.actions.appended_arrays import extend_arrays
from seal_platform.corpus.actions.appending import Overtaken, begin_appending, describe_addition
from seal_platform.corpus.actions.arrays import join_predictions
from seal_platform.corpus.actions.datasets import begin_version, touch
from seal_platform.corpus.actions.deletion import discard_version
from seal_platform.corpus.actions.roles import check_role, set_role
from seal_platform.corpus.actions.storing import Progress, publish, store
from seal_platform.corpus.actions.uploads import keep_file
from seal_platform.corpus.events import version_imported
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.queries.appending import Addition
from seal_platform.corpus.queries.item_uses import holds_items
from seal_platform.corpus.queries.roles import likely_role
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers import Options, Reading, read_file
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import local_path
from seal_platform.jobs.heartbeat import heartbeat
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.projects import create_project, discard_project
from seal_platform.projects.models import LabelChange, Mode, Project, User

FILE_SUFFIXES = re.compile(
    r"(\.([ct]sv|txt|jsonl?|ndjson|ya?ml|xls[xm]?|ods|parquet|t?gz|bz2|xz|zip|tar))+$", re.IGNORECASE
)


@dataclass(frozen=True)
class Choices:
    """What the person decided about an import. Every default is right for a file that needs no questions."""

    options: Options = field(default_factory=Options)
    name: str = ""
    mode: str = ""  # for a project that holds no data yet
    add_labels: bool = False  # even if the file shares no label with the project
    sampled: bool = False  # a second file of predictions may cover only some of the rows
    append: bool = False  # the rows follow those of the dataset's current version
    keep_duplicates: bool = False  # append even the rows whose text the dataset has
    role: str = ""  # with none, a new dataset's is guessed and an existing one keeps its own
    role_hint: str = ""  # a name that may say "training". Only a page gives one, since it shows the guess first


@dataclass(frozen=True, kw_only=True)
class ImportParams(JobParams):
    kind = "import"
    lane = Lane.FILES

    upload: int
    version: int
    choices: Choices


def dataset_name(file_name: str) -> str:
    return FILE_SUFFIXES.sub("", file_name) or file_name


def options_for(project: Project, options: Options, mode: str = "") -> Options:
    known = tuple(project.label_names())
    settled = mode or (project.mode if known or project.mode != Mode.SINGLE else "")
    multi_label = settled == Mode.MULTI if settled else None
    former, ids = tuple(project.naming().former), _earlier_ids(project)
    return replace(options, known_labels=known, former_labels=former, earlier_ids=ids, multi_label=multi_label)


def _earlier_ids(project: Project) -> tuple[tuple[int, str], ...]:
    """Nothing while no label has been merged or split, since each then has its place."""
    if not project.label_changes.filter(kind__in=[LabelChange.Kind.MERGE, LabelChange.Kind.SPLIT]).exists():
        return ()
    versions = DatasetVersion.objects.filter(dataset__project=project, ready=True).order_by("-pk")
    ids: dict[str, str] = next(filter(None, versions.values_list("reading__shape__label_ids", flat=True)), {})
    return tuple(sorted((int(number), name) for name, number in ids.items()))


@contextmanager
def reading_of(upload: Upload, choices: Choices, progress: Progress | None = None) -> Iterator[Reading]:
    options = replace(choices.options, label_names=choices.options.label_names or tuple(upload.label_names))
    with local_path(upload.file) as path:
        options = options_for(upload.project, options, choices.mode)
        earlier = version_to_extend(upload.dataset).reading if upload.appends else None
        with closing(read_file(path, options, upload.file.name, _surveying(progress), earlier)) as reading:
            yield reading


def version_to_extend(dataset: Dataset | None) -> DatasetVersion:
    if dataset is None:
        raise BadInput("There is no dataset to append these rows to. Name one (--dataset) that has not been deleted.")
    return version_of(dataset)


def _surveying(progress: Progress | None) -> Callable[[int], None] | None:
    return progress and (lambda rows: progress(0, 0, f"Checking the file: {rows:,} rows so far"))


def start_import(user: User, upload: Upload, choices: Choices, predictions: File | None = None) -> tuple[Dataset, Job]:
    """`predictions` is a second file, to be joined to the rows by id or text."""
    project = upload.project
    require(user, project, Can.EDIT)
    _check_mode(user, project, choices.mode)
    if choices.role:
        check_role(choices.role)
    if upload.appends:
        version_to_extend(upload.dataset)
    choices = replace(choices, append=upload.appends)
    second = None if predictions is None else keep_file(project, predictions)
    with transaction.atomic():
        if Upload.objects.select_for_update().filter(pk=upload.pk, job=None).first():
            name = choices.name or dataset_name(upload.file.name)
            version = begin_version(user, project, name, upload.dataset, source_name=upload.file.name)
            params = ImportParams(upload=upload.pk, version=version.pk, choices=choices, back_url=upload.form_url)
            verb = "Appending" if upload.appends else "Importing"
            upload.job = enqueue(params, project, user, f"{verb} {upload.file.name}")
            upload.predictions = second
            upload.save()
            return version.dataset, upload.job
    if second:
        second.delete()
    raise Conflict("This file is already being imported.")


def _check_mode(user: User, project: Project, mode: str) -> None:
    if mode and mode != project.mode:
        require(user, project, Can.MANAGE)
        if holds_items(project):
            raise Conflict("The label mode cannot change once a project holds data. Import into a new project.")


def fill_version(
    version: DatasetVersion,
    reading: Reading,
    choices: Choices,
    predictions: tuple[Path, str] | None,
    progress: Progress | None,
    finish: Callable[[str, Addition | None], None],
) -> None:
    """Store a file, and a second one of `predictions` by its path and name. `finish` publishes with the label mode.

    Rows that are appended are stored again if another version came first, so that neither's rows are lost.
    """
    if version.dataset.current_id is None:
        version.dataset.role = choices.role or likely_role(reading, choices.role_hint)
        version.dataset.save(update_fields=["role"])
    while True:
        addition = begin_appending(version, reading, choices.keep_duplicates, progress) if choices.append else None
        mode = store(version, reading, choices.mode, choices.add_labels, progress, addition)
        if addition:
            describe_addition(version, addition)
        if predictions:
            if progress:
                progress(0, 0, "Matching the predictions")
            version.warnings += join_predictions(version, *predictions, reading.labels, mode, choices.sampled)
        if addition:
            version.warnings += extend_arrays(version, addition.earlier, addition.rows)
        with suppress(Overtaken):
            return finish(mode, addition)


def announce(version: DatasetVersion, choices: Choices, run_hooks: bool = True) -> None:
    """Call it in the transaction that publishes the version."""
    if choices.role:
        set_role(version.created_by, version.dataset, choices.role)
    if run_hooks:
        version_imported.send(version, version.created_by)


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
    sampled: bool = False,
    append: bool = False,
    keep_duplicates: bool = False,
    role: str = "",
) -> DatasetVersion:
    """Import now, in this process. With no project or dataset, a project is made to fit the file."""
    path, options = Path(path), options or Options()
    project = dataset.project if dataset else project
    if role:
        check_role(role)
    if project:
        require(user, project, Can.EDIT)
        _check_mode(user, project, mode)
        options = options_for(project, options, mode)
    elif mode:
        options = replace(options, multi_label=mode == Mode.MULTI)
    earlier = version_to_extend(dataset).reading if append else None
    reading = read_file(path, options, progress=_surveying(progress), earlier=earlier)
    source_name = path.resolve().name.encode(errors="replace").decode()[:300]
    name = name or dataset_name(source_name)
    with closing(reading), ExitStack() as undo:
        if project is None:
            mode = mode or (Mode.MULTI if reading.multi_label else Mode.SINGLE)
            project = create_project(user, name, mode)
            undo.callback(discard_project, project)
        version = begin_version(user, project, name, dataset, source_name=source_name)
        undo.callback(discard_version, version, wait=True)

        @transaction.atomic
        def finish(mode: str, addition: Addition | None) -> None:
            publish(version, reading, mode, addition)
            announce(version, choices, run_hooks)

        choices = Choices(options, name, mode, add_labels, sampled, append, keep_duplicates, role)
        second = (predictions, predictions.name) if predictions else None
        with heartbeat(lambda: touch(version)):
            fill_version(version, reading, choices, second, progress, finish)
        undo.pop_all()
    return version
