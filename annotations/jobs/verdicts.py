"""Serving a queue in its selection's order, after that has been ranked again."""

from django.db import transaction
from django.db.models import F, OuterRef, Subquery

from annotations.actions.ordering import ReorderParams
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.bulk import batched
from seal_platform.corpus.models.selections import SelectionEntry
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def reorder(context: JobContext[ReorderParams]) -> None:
    tasks = Task.objects.filter(queue__selection=context.params.selection, queue__kind=Queue.Kind.VERDICT)
    moved = tasks.filter(entry__isnull=False).exclude(state=Task.State.DONE).exclude(priority=F("entry__rank"))
    rank = Subquery(SelectionEntry.objects.filter(pk=OuterRef("entry")).order_by().values("rank"))
    for batch in batched(list(moved.order_by("entry__rank").values_list("pk", flat=True)), 500):
        with transaction.atomic():
            # A task that is locked is being answered, so its place no longer matters.
            free = Task.objects.filter(pk__in=batch).select_for_update(skip_locked=True, no_key=True)
            Task.objects.filter(pk__in=list(free.values_list("pk", flat=True))).update(priority=rank)


KINDS = [JobKind(ReorderParams, reorder)]
