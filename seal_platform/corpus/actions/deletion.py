"""Deleting a dataset. It is hidden at once, and its rows and texts then go in short batches."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cache, partial
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from seal_platform.bulk import batched
from seal_platform.corpus.actions.indexing import forget_deleted
from seal_platform.corpus.actions.item_locks import keep_out_importers
from seal_platform.corpus.actions.selections import forget_quotations_of
from seal_platform.corpus.actions.uploads import forget_old_uploads
from seal_platform.corpus.events import dataset_deleting, training_changed
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion, ImportedAnswer, Row, RowArray
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.selections import OF_COPIES, Selection, SelectionEntry
from seal_platform.corpus.queries.item_uses import unused_items
from seal_platform.deleting import ROWS_AT_ONCE, delete_in_batches, let_go_of, persistently
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.jobs.models import ACTIVE, Artifact, Job
from seal_platform.jobs.sweeping import FEW_ROWS, Sweep, remove_soon
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User

# The kinds of job whose `version` is one that they write to.
FILLING_KINDS = ("import", "add-predictions", "finished-labels")


def delete_dataset(user: User, dataset: Dataset, *, wait: bool = False) -> None:
    """Its runs and analyses go with it. Items that people worked on stay, with their gold labels.

    With `wait`, even a large one is removed here, since a command may have no worker behind it.
    """
    project = dataset.project
    require(user, project, Can.MANAGE)
    versions = list(dataset.versions.values_list("pk", flat=True))
    cancel_all(project.jobs.filter(kind__in=FILLING_KINDS, params__source__in=versions))
    cancel_all(project.jobs.filter(kind__in=FILLING_KINDS, params__version__in=versions))
    dataset_deleting.send(dataset)

    def hide() -> None:
        record(project, user, "dataset.deleted", f"deleted the dataset {dataset.name}")
        # Cancelling its first import has hidden it already.
        if Dataset.objects.select_for_update().filter(pk=dataset.pk).exists():
            _hide(dataset)
        if dataset.role == DatasetRole.TRAINING:
            training_changed.send(project, user)

    persistently(hide)
    _remove_soon(dataset, wait)
    if wait:
        forget_deleted(project, wait)


def discard_version(version: DatasetVersion, *, wait: bool = False) -> None:
    """Remove an unfinished version with all that only it needed, and its dataset if that is now empty."""

    def hide() -> Dataset | None:
        dataset = Dataset.objects.select_for_update().filter(pk=version.dataset_id).first()
        if dataset is None or not dataset.versions.filter(pk=version.pk, ready=False).exists():
            return None
        if dataset.versions.exclude(pk=version.pk).exists():
            # It moves to a dataset of its own, so that its number is free at once.
            dataset = Dataset.objects.create(project_id=dataset.project_id, name=dataset.name)
            DatasetVersion.objects.filter(pk=version.pk).update(dataset=dataset)
        _hide(dataset)
        return dataset

    if hidden := persistently(hide):
        _remove_soon(hidden, wait)


def _hide(dataset: Dataset) -> None:
    """Afterwards it is like a file that is half imported: it has rows, nobody sees it, and nothing refers to it."""
    versions = list(dataset.versions.select_for_update().values_list("pk", flat=True))
    Artifact.objects.filter(pk__in=RowArray.objects.filter(version__in=versions).values("artifact")).delete()
    let_go_of(DatasetVersion, versions, keeping=[Row, ImportedAnswer])
    let_go_of(Dataset, [dataset.pk], keeping=[DatasetVersion])
    dataset.versions.update(ready=False)
    Dataset.objects.filter(pk=dataset.pk).update(deleted_at=timezone.now())


def _remove_soon(dataset: Dataset, wait: bool) -> None:
    is_small = not Row.objects.filter(version__dataset=dataset)[FEW_ROWS:].exists()
    remove_soon(partial(_remove, dataset), now=wait or is_small)


def _remove(dataset: Dataset, between: Callable[[], None] = lambda: None) -> None:
    for version in DatasetVersion.objects.filter(dataset=dataset):
        empty_version(version, between)
    forget_quotations(dataset.project_id)
    delete_in_batches(Dataset.stored.filter(pk=dataset.pk), between)


def empty_version(version: DatasetVersion, between: Callable[[], None] = lambda: None) -> None:
    """Remove an unfinished version's rows, and the items that only they needed."""
    project = version.dataset.project_id
    delete_in_batches(version.imported_answers.all(), between)
    delete_in_batches(version.rows.all(), between, partial(delete_with_items, project))


def delete_with_items(project_id: int, rows: QuerySet[Any]) -> None:
    """Delete a batch of rows that each have an `item`, and those of their items that are then unused."""
    item_ids = list(rows.values_list("item", flat=True))
    rows.delete()
    _delete_unused(project_id, item_ids)


def _delete_unused(project_id: int, item_ids: Iterable[int]) -> int:
    keep_out_importers(project_id)
    found = unused_items(Item.objects.filter(pk__in=item_ids)).order_by("pk").select_for_update()
    # Looked at again once they are locked, since someone may have decided one while we waited.
    unused = list(unused_items(Item.objects.filter(pk__in=list(found.values_list("pk", flat=True)))).values_list("pk"))
    items = Item.objects.filter(pk__in=[pk for (pk,) in unused])
    shrunk = Counter(SelectionEntry.objects.filter(item__in=items).order_by().values_list("selection", flat=True))
    items.only("pk").delete()
    for selection, lost in shrunk.items():
        Selection.objects.filter(pk=selection).update(size=F("size") - lost)
    Selection.objects.filter(pk__in=shrunk, size=0).delete()
    return len(unused)


def forget_quotations(project_id: int) -> None:
    """The entries that stay must not go on showing, as similar rows, the texts that are gone."""
    # Any other selection quotes only the rows of its own version.
    quoting = Selection.objects.filter(Q(version=None) | Q(source=OF_COPIES), project=project_id)
    forget_quotations_of(cache(lambda pk: not Item.objects.filter(pk=pk).exists()), quoting)


def sweep_corpus(sweep: Sweep) -> None:
    sweep.removed["uploads"] += forget_old_uploads()
    for version in _abandoned_versions(sweep):
        discard_version(version)
        sweep.removed["unfinished imports"] += 1
    for dataset in Dataset.stored.exclude(deleted_at=None):
        _remove(dataset, sweep.between)
        sweep.removed["datasets"] += 1
    # Earlier releases left these behind.
    for project in Project.objects.values_list("pk", flat=True):
        sweep.between()
        unused = list(unused_items(Item.objects.filter(project=project)).values_list("pk", flat=True))
        for batch in batched(unused, ROWS_AT_ONCE):
            sweep.between()
            sweep.removed["texts"] += persistently(partial(_delete_unused, project, batch))
        if unused:
            forget_quotations(project)


def _abandoned_versions(sweep: Sweep) -> list[DatasetVersion]:
    """Unfinished, with no job to finish them and no command that still beats for them."""
    silent_since = min(sweep.idle_since, timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT))
    filling = Job.objects.filter(kind__in=FILLING_KINDS, state__in=ACTIVE)
    unfinished = DatasetVersion.objects.filter(ready=False, dataset__deleted_at=None)
    silent = unfinished.alias(seen_at=Coalesce("touched_at", "created_at")).filter(seen_at__lt=silent_since)
    return [version for version in silent if not filling.filter(params__version=version.pk).exists()]
