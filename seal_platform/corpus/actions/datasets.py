"""Storing a dataset's rows: begin a version, append rows in short batches, then finish it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, Max
from django.utils import timezone

from seal_platform.bulk import batched, insert_rows
from seal_platform.corpus.actions.indexing import index_soon
from seal_platform.corpus.actions.item_locks import keep_out_sweepers
from seal_platform.corpus.actions.label_changes import carry_into, count_labels
from seal_platform.corpus.events import training_changed
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import Item, item_key
from seal_platform.corpus.readers.records import counted
from seal_platform.deleting import persistently
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import ensure_labels
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import Project, User


@dataclass(slots=True)
class NewRow:
    text: str
    labels: Sequence[str] | None = None
    text_pair: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)


def ensure_items(project: Project, texts: Sequence[tuple[str, str]], *, all_new: bool = False) -> list[int]:
    """The id of the item for each (text, pair or ""), made if it is new. Use them in the same transaction.

    `all_new` is a guess that saves looking for them first. If it is wrong, it costs only time.
    """
    project_id = project.pk
    keep_out_sweepers(project_id)
    found: list[int] = []
    for batch in batched(texts):
        keys = [item_key(*pair) for pair in batch]
        # COPY takes only rows that are new. SQLite skips the others faster than they could be looked up.
        ids = _item_ids(project, keys) if connection.vendor == "postgresql" and not all_new else {}
        if new := {key: pair for key, pair in zip(keys, batch, strict=True) if key not in ids}:
            values = [(project_id, key, text, text_pair) for key, (text, text_pair) in new.items()]
            last = Item.objects.aggregate(last=Max("pk", default=0))["last"]
            insert_rows(Item, ["project", "key", "text", "text_pair"], values)
            ids |= _items_after(project, last)
            ids |= _item_ids(project, [key for key in new if key not in ids])
        found += [ids[key] for key in keys]
    return found


def _items_after(project: Project, last: int) -> dict[str, int]:
    """The newest items lie side by side, so they are read faster than they are looked up by their keys."""
    with connection.cursor() as cursor:
        # The "+ 0" keeps the database from reading the whole project instead.
        cursor.execute("SELECT key, id FROM corpus_item WHERE id > %s AND project_id + 0 = %s", [last, project.pk])
        return dict(cursor.fetchall())


def _item_ids(project: Project, keys: Sequence[str]) -> dict[str, int]:
    """One look-up for each key. Given a list, PostgreSQL may read the whole of a project that is new to its planner."""
    if not keys:
        return {}
    each = "json_array_elements_text(%s::json)" if connection.vendor == "postgresql" else "json_each(%s)"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT value, (SELECT item.id FROM corpus_item item WHERE item.project_id = %s AND item.key = value) "
            f"FROM {each}",
            [project.pk, json.dumps(keys)],
        )
        return {key: pk for key, pk in cursor.fetchall() if pk}


@transaction.atomic
def begin_version(
    user: User, project: Project, name: str, dataset: Dataset | None = None, **fields: Any
) -> DatasetVersion:
    """An empty version, of a new dataset unless one is given. Nobody sees it until `finish_version`."""
    require(user, project, Can.EDIT)
    if dataset is None:
        dataset = Dataset.objects.create(project=project, name=name.strip()[:200] or "Untitled")
    find(Dataset.objects.select_for_update(), dataset.pk)
    number = (dataset.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    return DatasetVersion.objects.create(dataset=dataset, number=number, created_by=user, **fields)


def touch(version: DatasetVersion) -> bool:
    """Tell the sweeper that an unfinished version is still being filled. False if it has been deleted."""
    version.touched_at = timezone.now()
    wanted = Dataset.objects.filter(pk=version.dataset_id, project__deleted_at=None)
    return bool(DatasetVersion.objects.filter(pk=version.pk, dataset__in=wanted).update(touched_at=version.touched_at))


def require_wanted(version: DatasetVersion) -> None:
    if not touch(version):
        raise NotFound("The dataset was deleted while its rows were being stored.")


def append_rows(version: DatasetVersion, start: int, rows: Sequence[NewRow], *, all_new: bool = False) -> list[int]:
    """Store a batch from position `start` on, and return its item ids. Repeating a batch stores nothing new."""
    # On PostgreSQL, two imports that bring the same new texts in different orders wait for each other.
    return persistently(lambda: _append_rows(version, start, rows, all_new))


def _append_rows(version: DatasetVersion, start: int, rows: Sequence[NewRow], all_new: bool) -> list[int]:
    require_wanted(version)
    item_ids = ensure_items(version.project, [(row.text, row.text_pair) for row in rows], all_new=all_new)
    version_id = version.pk
    values = (
        (version_id, position, item_id, row.labels, row.metadata)
        for position, (item_id, row) in enumerate(zip(item_ids, rows, strict=True), start)
    )
    insert_rows(Row, ["version", "position", "item", "labels", "metadata"], values)
    return item_ids


@transaction.atomic
def finish_version(version: DatasetVersion, labels: Sequence[str] = ()) -> None:
    """Make it the dataset's current version, unless one that was begun later has finished first.

    The project gains `labels` in that order, then any others in the rows.
    """
    dataset = Dataset.objects.select_for_update().filter(pk=version.dataset_id).first()
    require_wanted(version)
    later = dataset.current if dataset and dataset.current and dataset.current.number > version.number else None
    if later:
        version.warnings += [f"Version {later.number} was begun later and finished first, so it stays the current one."]
    sizes = version.rows.aggregate(rows=Count("position"), labelled=Count("labels"))
    if not sizes["rows"]:
        raise BadInput("There are no rows to import.")
    counts = count_labels(version.rows.all())
    ensure_labels(version.project, [*labels, *sorted(counts)])
    if carry_into(version, Relabelling.catching_up(version.project, version.created_by)):
        counts = count_labels(version.rows.all())
    version.row_count, version.unlabelled_count = sizes["rows"], sizes["rows"] - sizes["labelled"]
    version.label_counts, version.ready = counts, True
    version.save()
    version.dataset.current = later or version
    version.dataset.save(update_fields=["current"])
    index_soon(version)
    summary = f"imported {version.row_count:,} rows as {version}"
    if version.appended_to:
        summary = f"appended {counted(version.appended_rows, 'row')}, which makes {version}"
    record(version.project, version.created_by, "dataset.imported", summary, dataset=version.dataset_id)
    if Dataset.objects.filter(pk=version.dataset_id, role=DatasetRole.TRAINING).exists():
        training_changed.send(version.project, version.created_by)


@transaction.atomic
def rename_dataset(user: User, dataset: Dataset, name: str) -> None:
    require(user, dataset.project, Can.EDIT)
    if not name.strip():
        raise BadInput("A dataset needs a name.")
    record(dataset.project, user, "dataset.renamed", f"renamed {dataset.name} to {name.strip()}")
    dataset.name = name.strip()[:200]
    dataset.save(update_fields=["name"])
