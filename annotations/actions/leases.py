"""Handing out work.

Locks are taken in one order: the person's seat, then tasks, then leases. Only a transaction that holds no task starts
to wait for one, and it goes through them by priority, so two requests cannot wait for each other.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.actions import statements
from annotations.actions.seats import check_gap, take_a_seat
from annotations.models.queues import Queue, Seat
from annotations.models.tasks import Lease, Task
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User

MOST_HELD = 10
START = -(2**31)  # before every priority
# Places that came free behind a person's cursor wait at most this long for them.
REWIND_EVERY = timedelta(minutes=1)


def claim(user: User, queue: Queue, count: int = 1, *, besides: Collection[int] = ()) -> list[Task]:
    """The tasks that the person holds, topped up to `count`. Those in `besides` are neither returned nor counted."""
    require(user, queue.project, Can.LABEL)
    return top_up(user, queue, count, besides)


def top_up(user: User, queue: Queue, count: int, besides: Collection[int] = ()) -> list[Task]:
    """`claim`, for a caller that has checked permission."""
    if queue.state != Queue.State.OPEN:
        return []
    now, term = timezone.now(), timedelta(minutes=queue.lease_minutes)
    for lease_id, task_id in statements.others_expired_leases(queue.pk, user.pk, now):
        _free(queue, task_id, Lease.objects.filter(pk=lease_id, expires_at__lte=now))
    with transaction.atomic():
        seat = statements.lock_seat(queue.pk, user.pk) or take_a_seat(user, queue)
        held = statements.held_tasks(seat)
        tasks = [task for task in held if task.pk not in besides][:count]
        if seat.rewound_at is None or now - seat.rewound_at > REWIND_EVERY:
            seat.cursor, seat.rewound_at = 0, now
        for taken in range(min(count - len(tasks), MOST_HELD - len(held))):
            task = _next_task(queue, seat, may_wait=not taken)
            if task is None:
                break
            lease_to(user, task, now + term)
            tasks.append(task)
        statements.renew_leases(seat, now + term / 2, now + term)
        seat.last_seen = now
        statements.save_seat(seat)
    for task in tasks:
        task.queue = queue
    return tasks


def lease_to(user: User, task: Task, until: datetime) -> None:
    """The caller has locked the task, and knows that it has a free place."""
    statements.add_lease(task, user.pk, until)
    task.leased += 1
    statements.save_counters(task)


def _next_task(queue: Queue, seat: Seat, may_wait: bool) -> Task | None:
    if queue.check_gap and not seat.until_check:
        seat.until_check = check_gap(queue)
        if check := statements.lock_next_task(seat, Task.State.CHECK.value, 0, START, wait=False):
            return check
    first_open = partial(statements.lock_next_task, seat, Task.State.OPEN.value, seat.group)
    # Re-ranking reorders a verdict queue at any time, so it has no use for the cursor.
    task = first_open(START if queue.kind == Queue.Kind.VERDICT else seat.cursor, wait=False)
    # A task that is locked just now may still need this very person, so look again before saying "nothing".
    task = task or first_open(START, wait=may_wait)
    if task:
        seat.cursor, seat.until_check = task.priority, max(0, seat.until_check - 1)
    return task


@transaction.atomic
def _free(queue: Queue, task_id: int, lease: QuerySet[Lease]) -> None:
    task = Task.objects.select_for_update().get(pk=task_id)
    for holder in lease.values_list("user", flat=True) if queue.check_gap else ():
        task.lapsed_leases.get_or_create(user_id=holder)
    if lease.delete()[0]:
        task.leased -= 1
        statements.save_counters(task)


def release(user: User, queue: Queue) -> None:
    """Give back everything that the person holds, as when they close the page."""
    require(user, queue.project, Can.LABEL)
    queue.seats.filter(user=user).update(cursor=0)
    for lease_id, task_id in queue.leases.filter(user=user).values_list("pk", "task"):
        _free(queue, task_id, Lease.objects.filter(pk=lease_id))
