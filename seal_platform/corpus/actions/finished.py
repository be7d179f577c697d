"""Sending finished labels to the training set or to the test set, and never to both."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from seal_platform.bulk import among, batched
from seal_platform.corpus.actions.appended_arrays import extend_arrays
from seal_platform.corpus.actions.appending import Overtaken, copy_rows, follow
from seal_platform.corpus.actions.arrays import ArrayFile
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, finish_version
from seal_platform.corpus.actions.deletion import empty_version
from seal_platform.corpus.actions.storing import Progress
from seal_platform.corpus.events import accept_agreed_answers, version_imported
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.queries.finished import DESTINATIONS, FinishedLabels, Sorted
from seal_platform.corpus.readers import limits
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.labels import lock_labels
from seal_platform.projects.models import Project, User


@dataclass(frozen=True, kw_only=True)
class FinishedParams(JobParams):
    kind = "finished-labels"
    lane = Lane.FILES

    source: int
    selection: int | None = None
    queue: int | None = None
    random: bool = False
    # The unfinished version that takes the rows, and the role that its dataset was chosen for.
    version: int
    role: str


def start_sending(user: User, labels: FinishedLabels, role: str, into: Dataset | None = None) -> tuple[Dataset, Job]:
    """With no dataset to put them `into`: the newest in that role, or else a new one."""
    source, project = labels.version, labels.version.project
    require(user, project, Can.EDIT)
    if role not in DESTINATIONS:
        raise BadInput(f"Finished labels go to one of: {', '.join(DESTINATIONS)}.")
    title = DatasetRole(role).label
    possible = labels.destinations(DatasetRole(role))
    if into and into not in possible:
        kind = "pairs of texts" if source.has_pairs else "single texts"
        raise BadInput(f"{into} is not a {title.lower()} of {kind} in this project. Choose one that is.")
    if not (found := labels.sort()).positions:
        raise Conflict(labels.why_nothing(found))
    with transaction.atomic():
        dataset = into or next(iter(possible), None) or _new_dataset(project, DatasetRole(role), source.has_pairs)
        fields = {"source_name": f"Finished labels of {source}"[:300], "has_pairs": source.has_pairs}
        version = begin_version(user, project, title, dataset, **fields)
        params = FinishedParams(
            source=source.pk,
            selection=labels.selection,
            queue=labels.queue,
            random=labels.random,
            version=version.pk,
            role=role,
            back_url=labels.url,
        )
        return dataset, enqueue(params, project, user, f"Adding finished labels to {dataset}")


def _new_dataset(project: Project, role: DatasetRole, has_pairs: bool) -> Dataset:
    """Or the one that someone else's labels are making just now."""
    begun = project.datasets.filter(role=role, name=role.label, current=None, versions__has_pairs=has_pairs).first()
    return begun or Dataset.objects.create(project=project, name=role.label, role=role)


def send(
    labels: FinishedLabels,
    version: DatasetVersion,
    role: str,
    progress: Progress,
    commit: Callable[[], AbstractContextManager[dict[str, Any]]],
) -> None:
    """Fill the unfinished `version`, and finish it inside `commit`, which yields the result to fill in.

    It is filled again if any training or test set has changed meanwhile, which is what keeps a text out of both.
    """
    user, project = version.created_by, version.project
    accept_agreed_answers.ask(user, labels.item_ids, labels.queue)
    while True:
        seen = _standing(project)
        version.refresh_from_db()
        earlier = version.dataset.current
        if version.dataset.role != role or (earlier and earlier.has_pairs != version.has_pairs):
            raise Conflict(f"{version.dataset} has another role or another kind of row by now. Choose again.")
        if not (found := labels.sort(with_agreed=False)).positions:
            raise Conflict(labels.why_nothing(found))
        _fill(version, earlier, labels.version, found, progress)
        with suppress(Overtaken), commit() as result:
            find(Dataset.objects.select_for_update(), version.dataset_id)
            lock_labels(project)
            if _standing(project) != seen:
                raise Overtaken
            if earlier:
                follow(earlier, version)
            finish_version(version)
            version_imported.send(version, user)
            result.update(
                dataset=version.dataset_id,
                version=version.number,
                rows=version.row_count,
                added=len(found.positions),
                left_out=dict(found.left_out),
                warnings=version.warnings,
                url=version.url_of("corpus:versions"),
                next_job=None,
            )
            return


def _standing(project: Project) -> tuple[set[Any], set[Any]]:
    """What the choice of rows, and their labels' names, depend on."""
    datasets = project.datasets.filter(role__in=DESTINATIONS).exclude(current=None)
    return set(datasets.values_list("role", "current")), set(project.label_changes.values_list("pk", "undone_at"))


def _fill(
    version: DatasetVersion, earlier: DatasetVersion | None, source: DatasetVersion, found: Sorted, progress: Progress
) -> None:
    start, added = earlier.row_count if earlier else 0, len(found.positions)
    if start + added > limits.ROWS:
        raise BadInput(f"That would make more than {limits.ROWS:,} rows in {version.dataset}. Choose another dataset.")
    version.warnings = [found.explanation] if found.left_out else []
    version.reading = {"finished_labels": True}
    version.metadata_columns = columns = (earlier or source).metadata_columns
    ArrayFile.remove_all(version)
    if earlier:
        copy_rows(earlier, version, progress)
        version.warnings += extend_arrays(version, earlier, added)
        version.reading |= {key: earlier.reading[key] for key in ("shape", "id_column") if key in earlier.reading}
        # Another file's ids could be those of the dataset's own rows.
        columns = [column for column in columns if column != earlier.reading.get("id_column")]
    else:
        empty_version(version)
    done = 0
    for positions in batched(found.positions):
        rows = source.rows.filter(position__in=among(positions)).order_by("position")
        new = [
            NewRow(text, gold, pair, {column: cells[column] for column in columns if column in cells})
            for text, gold, pair, cells in rows.values_list("item__text", "item__gold", "item__text_pair", "metadata")
        ]
        append_rows(version, start + done, new)
        done += len(new)
        progress(done, added, "Storing rows")
