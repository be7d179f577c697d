"""Before the labelling: keep, edit or drop each sentence, and add new ones."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max

from annotations.actions.queues import deal
from annotations.actions.seats import NOT_SEATED
from annotations.models.queues import Queue
from annotations.models.tasks import Rewording, Task
from seal_platform.bulk import batched
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, ensure_items, finish_version
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import BadInput, Conflict, NotAllowed, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, allowed, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

MOST_CONTRIBUTED = 500
SCREENED = (Task.State.PROPOSED, Task.State.KEPT, Task.State.DROPPED)


def require_a_place(user: User, queue: Queue) -> None:
    role = require(user, queue.project, Can.LABEL)
    if not (role in Can.EDIT.value or queue.admits(user)):
        raise NotAllowed(NOT_SEATED)


def require_first_pass(user: User, queue: Queue) -> None:
    require_a_place(user, queue)
    if queue.state != Queue.State.FIRST_PASS:
        raise Conflict("The first pass is over, so the sentences can no longer change.")


def _lock(user: User, queue: Queue) -> None:
    """Nothing may change a sentence while the first pass is being finished."""
    queue.state = find(Queue.objects.select_for_update(no_key=True), queue.pk).state
    require_first_pass(user, queue)


@transaction.atomic
def screen(
    user: User,
    task: Task,
    keep: bool,
    text: str | None = None,
    text_pair: str | None = None,
    replaces: int | None = None,
) -> Task:
    """Keep or drop a sentence. With another `text` or `text_pair`, it is reworded too.

    `replaces` is the id of the item whose wording the person saw, if they looked.
    """
    _lock(user, task.queue)
    task.refresh_from_db(fields=["item", "state"])
    if task.state not in SCREENED:
        raise NotFound(NOT_YOURS)
    before = task.item
    wording = _reworded(before.text, text), _reworded(before.text_pair, text_pair)
    if wording != (before.text, before.text_pair):
        if replaces not in (None, before.pk):
            raise Conflict(
                f"This sentence has just been changed to “{before.text}”. "
                "To change it again, copy your wording and reload the page."
            )
        if not wording[0]:
            raise BadInput("A sentence cannot be empty. Drop it instead.")
        [task.item_id] = ensure_items(task.project, [wording])
        if task.queue.tasks.filter(item=task.item_id).exists():
            raise BadInput("This queue already has that sentence. Drop this one instead.")
        Rewording.objects.create(task=task, before=before, user=user)
    task.state = Task.State.KEPT if keep else Task.State.DROPPED
    task.save(update_fields=["item", "state"])
    return task


def _reworded(old: str, new: str | None) -> str:
    """Browsers trim and change line endings, which is no edit."""
    cleaned = None if new is None else new.replace("\r\n", "\n").strip()
    return old if cleaned is None or cleaned == old.replace("\r\n", "\n").strip() else cleaned


@transaction.atomic
def contribute(user: User, queue: Queue, texts: Sequence[str]) -> list[Task]:
    """Add sentences. Blank ones, and those that the queue already has, are passed over."""
    _lock(user, queue)
    if not (queue.contributions or allowed(user, queue.project, Can.EDIT)):
        raise NotAllowed("The lead has turned off adding sentences in this queue. Send yours to them.")
    sentences = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    if not 0 < len(sentences) <= MOST_CONTRIBUTED:
        raise BadInput(f"Add from 1 to {MOST_CONTRIBUTED} sentences at a time, one on each line.")
    item_ids = ensure_items(queue.project, [(sentence, "") for sentence in sentences])
    present = set(queue.tasks.filter(item__in=item_ids).values_list("item", flat=True))
    start = queue.tasks.aggregate(last=Max("priority", default=-1))["last"] + 1
    tasks = Task.objects.bulk_create(
        Task(queue=queue, item_id=item, priority=priority, state=Task.State.PROPOSED)
        for priority, item in enumerate(item_ids, start)
        if item not in present
    )
    Rewording.objects.bulk_create(Rewording(task=task, user=user) for task in tasks)
    return tasks


@transaction.atomic
def finish_first_pass(user: User, queue: Queue) -> None:
    """Keep whatever was not dropped, share it among the groups, and open the queue."""
    require(user, queue.project, Can.EDIT)
    _lock(user, queue)
    kept = queue.tasks.filter(state__in=[Task.State.PROPOSED, Task.State.KEPT])
    task_ids = list(kept.order_by("priority").values_list("pk", flat=True))
    if not task_ids:
        raise BadInput("Every sentence was dropped. Keep or add at least one.")
    groups = deal(len(task_ids), queue.groups)
    if queue.tasks.filter(state=Task.State.DROPPED).exists() or Rewording.objects.filter(task__queue=queue).exists():
        queue.version = _checked_version(user, queue)
    for group in set(groups):
        for batch in batched(task for task, dealt in zip(task_ids, groups, strict=True) if dealt == group):
            Task.objects.filter(pk__in=batch).update(state=Task.State.OPEN, group=group, wanted=queue.first_wanted)
    queue.state = Queue.State.OPEN
    queue.save(update_fields=["state", "version"])
    summary = f"finished the first pass of {queue} with {len(task_ids):,} items"
    record(queue.project, user, "queue.changed", summary, queue=queue.pk)


def _checked_version(user: User, queue: Queue) -> DatasetVersion:
    """The sentences as they now stand, as rows that models can be run on. An edited one keeps its row's columns."""
    source = queue.version
    metadata = dict(source.rows.order_by("-position").values_list("item", "metadata")) if source else {}
    original = dict(Rewording.objects.filter(task__queue=queue).order_by("-pk").values_list("task", "before"))
    rows = [
        NewRow(task.item.text, task.given, task.item.text_pair, metadata.get(original.get(task.pk, task.item_id), {}))
        for task in queue.tasks.exclude(state=Task.State.DROPPED).select_related("item").order_by("priority", "pk")
        if task.state != Task.State.CHECK or (queue.selection is None and task.item_id in metadata)
    ]
    # A selection is only part of its dataset, so it cannot be that dataset's next version.
    version = begin_version(
        user,
        queue.project,
        queue.name,
        source.dataset if source and queue.selection is None else None,
        source_name=f"First pass of {queue}",
        metadata_columns=source.metadata_columns if source else [],
        has_pairs=any(row.text_pair for row in rows),
    )
    append_rows(version, 0, rows)
    finish_version(version)
    return version
