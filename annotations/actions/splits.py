"""The queue in which people say which of the new labels each row of a split label gets."""

from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from annotations.actions.deletion import discard_queue
from annotations.actions.queues import create_queue
from annotations.actions.split_gold import withdraw_split
from annotations.models.queues import Queue
from annotations.models.tasks import Lease, Task
from annotations.queries.deletion import why_it_stays
from seal_platform.bulk import among, batched, insert_rows, update_rows
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.corpus.models.items import GoldBy, Item
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import LabelChange, Project, User
from seal_platform.projects.queries.splits import standing_splits

# For each item, in the order of its files: the labels that it has now.
Waiting = dict[int, list[str]]


def follow(relabelling: Relabelling) -> None:
    change, user = relabelling.change, relabelling.user
    if change is None:
        return
    if change.kind == LabelChange.Kind.SPLIT:
        (_close if change.undone_at else _gather)(change, user)
    elif change.kind == LabelChange.Kind.MERGE and change.undone_at:
        _ask_again(change, relabelling)


def after_import(version: DatasetVersion, user: User) -> None:
    """A file that still has a split label adds its rows to that split's queue."""
    for change in standing_splits(version.project).filter(retired=True):
        if change.label.retired and not change.label.removed and change.label.name in version.label_counts:
            _gather(change, user)
            change.save(update_fields=["queue"])


def follow_decisions(project: Project) -> None:
    """A split's queue stops asking about the items that were decided outside it, and asks again after a revert."""
    for queue in project.queues.exclude(labels=None):
        decided = Q(item__gold_by=GoldBy.PERSON, item__gold_at__gt=queue.created_at) & ~Q(item__gold_queue=queue.pk)
        for name in project.labels.filter(retired=True, name__in=queue.labels or ()).values_list("name", flat=True):
            decided &= ~Q(item__gold__has=name)
        # The caller holds items, so it must not wait for a task. One that is locked is being answered just now.
        tasks = queue.tasks.select_for_update(of=["self"], skip_locked=True).values_list("pk", flat=True)
        needless = list(tasks.filter(decided, state__in=Task.UNFINISHED))
        for batch in batched(needless):
            Lease.objects.filter(task__in=among(batch)).delete()
        update_rows(Task, needless, {"state": Task.State.DONE, "leased": 0, "decided_at": timezone.now()})
        # A task that was adjudicated is frozen too, and stays decided.
        reverted = list(tasks.filter(decided_at__isnull=False, frozen=False).exclude(decided))
        update_rows(Task, reverted, {"state": Task.State.OPEN, "decided_at": None})


def _gather(change: LabelChange, user: User) -> None:
    naming = change.project.naming()
    name = naming.names[change.label_id]
    rows = Row.objects.filter(version__dataset__project=change.project, version__dataset__current=F("version"))
    unreviewed = rows.filter(labels__has=name, item__gold_status="").order_by("version_id", "position")
    waiting: Waiting = dict(unreviewed.values_list("item", "labels"))  # type: ignore[arg-type]
    waiting |= _with_gold(change.project.items.all(), name)
    _send(change, user, waiting, f"Split “{name}”", naming.renaming().as_set([name, *change.new_names]))


def _with_gold(items: QuerySet[Item], name: str) -> Waiting:
    return dict(items.exclude(gold_status="").filter(gold__has=name).order_by("pk").values_list("pk", "gold"))  # type: ignore[arg-type]


def _ask_again(change: LabelChange, relabelling: Relabelling) -> None:
    """Whoever confirmed the merged label on a row that had the other one did not mean to correct it."""
    name, into = relabelling.after.names[change.label_id], relabelling.before.names.get(change.label_id)
    if into is None:
        return
    meanwhile = Q(decisions__created_at__gt=change.made_at, decisions__labels__has=into)
    items = change.project.items.filter(meanwhile, gold_at__gt=change.made_at, rows__labels__has=name)
    labels = relabelling.after.renaming().as_set([name, into])
    _send(change, relabelling.user, _with_gold(items.distinct(), into), f"“{name}” or “{into}”?", labels)


def _send(change: LabelChange, user: User, waiting: Waiting, title: str, labels: list[str]) -> None:
    project = change.project
    queue = project.queues.filter(pk=change.queue or 0).exclude(state=Queue.State.CLOSED).first()
    if queue:
        start = queue.tasks.aggregate(last=Max("priority", default=-1))["last"] + 1
        tasks = ((queue.pk, *each, at, queue.first_wanted) for at, each in enumerate(waiting.items(), start))
        insert_rows(Task, ["queue", "item", "given", "priority", "wanted"], tasks)
    elif waiting:
        picks = [Pick(item, given=given) for item, given in waiting.items()]
        selection = create_selection(user, project, title, "split", picks, source_url=change.get_absolute_url())
        change.queue = create_queue(user, project, title, selection=selection, labels=labels, grid=True).pk


def _close(change: LabelChange, user: User) -> None:
    for queue in change.project.queues.filter(selection__source_url=change.get_absolute_url()).exclude(labels=None):
        withdraw_split(user, queue)
        if why_it_stays(queue):
            Queue.objects.filter(pk=queue.pk).update(state=Queue.State.CLOSED)
        else:
            discard_queue(queue)
