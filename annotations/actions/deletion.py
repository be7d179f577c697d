"""Deleting a queue. It is hidden at once, and its tasks then go in short batches, with the texts that only it held."""

from collections.abc import Callable
from functools import partial

from django.db import transaction

from annotations.models.queues import DISCARDED, Queue
from annotations.queries.deletion import why_it_stays
from seal_platform.corpus.actions.deletion import delete_with_items, forget_quotations
from seal_platform.deleting import delete_in_batches
from seal_platform.errors import Conflict
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.jobs.sweeping import FEW_ROWS, Sweep, remove_soon
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.team import revoke_invitations_to
from seal_platform.projects.models import User


def delete_queue(user: User, queue: Queue) -> None:
    """Only while it holds nobody's work. Its join links go with it."""
    require(user, queue.project, Can.EDIT)
    with transaction.atomic():
        if not why_it_stays(queue):
            # Work is saved under the queue's lock or its task's, so none can arrive after the last look.
            find(Queue.objects.exclude(DISCARDED).select_for_update(no_key=True), queue.pk)
            list(queue.tasks.select_for_update().order_by("priority").values_list("pk"))
        if reason := why_it_stays(queue):
            raise Conflict(reason)
        record(queue.project, user, "queue.deleted", f"deleted the queue {queue}")
        _hide(queue)
    cancel_all(queue.project.jobs.filter(kind__startswith="annotations.", params__queue=queue.pk))
    _remove_soon(queue)


def discard_queue(queue: Queue) -> None:
    """For a caller that knows that nobody has worked in it."""
    with transaction.atomic():
        _hide(queue)
    _remove_soon(queue)


def _hide(queue: Queue) -> None:
    revoke_invitations_to(queue.project, queue.landing)
    queue.leases.all().delete()
    queue.screenfuls.all().delete()
    hidden = {"kind": Queue.Kind.IMPORTED, "state": Queue.State.FILLING, "version": None, "selection": None}
    Queue.objects.filter(pk=queue.pk).update(**hidden)


def _remove_soon(queue: Queue) -> None:
    is_small = not (queue.tasks.all()[FEW_ROWS:].exists() or queue.answers.all()[FEW_ROWS:].exists())
    remove_soon(partial(_remove, queue), now=is_small)


def _remove(queue: Queue, between: Callable[[], None] = lambda: None) -> None:
    delete_in_batches(queue.tasks.all(), between, partial(delete_with_items, queue.project_id))
    forget_quotations(queue.project_id)
    delete_in_batches(Queue.objects.filter(pk=queue.pk), between)


def sweep_queues(sweep: Sweep) -> None:
    for queue in Queue.objects.filter(DISCARDED):
        _remove(queue, sweep.between)
        sweep.removed["queues"] += 1
