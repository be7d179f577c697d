"""Handing out work.

Locks are taken in one order: the person's seat, then tasks, then leases. Only a transaction that holds no task waits
for one, so two requests cannot wait for each other.
"""

import random
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.models.answers import Answer
from annotations.models.queues import Queue, Seat
from annotations.models.tasks import Lease, Task
from seal_platform.errors import NotAllowed
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User

MOST_HELD = 10
# Places that came free behind a person's cursor wait at most this long for them.
REWIND_EVERY = timedelta(minutes=1)
NOT_SEATED = "This queue is only for the people who were added to it. Ask its lead to add you."


def claim(user: User, queue: Queue, count: int = 1, *, besides: Collection[int] = ()) -> list[Task]:
    """The tasks that the person holds, topped up to `count`. Those in `besides` are neither returned nor counted."""
    require(user, queue.project, Can.LABEL)
    return top_up(user, queue, count, besides)


def top_up(user: User, queue: Queue, count: int, besides: Collection[int] = ()) -> list[Task]:
    """`claim`, for a caller that has checked permission."""
    if queue.state != Queue.State.OPEN:
        return []
    now, term = timezone.now(), timedelta(minutes=queue.lease_minutes)
    _free_expired(queue, user, now)
    with transaction.atomic():
        seat = _locked_seat(user, queue)
        mine = Lease.objects.filter(queue=queue, user=user)
        leases = list(mine.select_related("task__item").order_by("pk"))
        tasks = [lease.task for lease in leases if lease.task_id not in besides][:count]
        if seat.rewound_at is None or now - seat.rewound_at > REWIND_EVERY:
            seat.cursor, seat.rewound_at = 0, now
        taken = 0
        while len(tasks) < count and len(leases) + taken < MOST_HELD:
            task = _next_task(queue, seat, may_wait=not taken)
            if task is None:
                break
            lease_to(user, task, now + term)
            tasks.append(task)
            taken += 1
        if any(lease.expires_at < now + term / 2 for lease in leases):
            mine.update(expires_at=now + term)
        seat.last_seen = now
        seat.save(update_fields=["cursor", "rewound_at", "until_check", "last_seen"])
    for task in tasks:
        task.queue = queue
    return tasks


def lease_to(user: User, task: Task, until: datetime) -> None:
    """The caller has locked the task, and knows that it has a free place."""
    Lease.objects.create(queue_id=task.queue_id, task=task, user=user, expires_at=until)
    task.leased += 1
    task.save_counters()


def _locked_seat(user: User, queue: Queue) -> Seat:
    seats = Seat.objects.select_for_update().filter(queue=queue, user=user)
    if seat := seats.first():
        return seat
    if not queue.open_to_all:
        raise NotAllowed(NOT_SEATED)
    # People who arrive together take turns, or they would all join the same smallest group.
    Queue.objects.select_for_update(no_key=True).get(pk=queue.pk)
    # Someone who looked in and left without answering does not count towards their group.
    in_use = Q(last_seen=None) | Q(user__in=queue.leases.values("user"))
    has_answered = Exists(queue.answers.filter(user=OuterRef("user")))
    sizes = Counter(queue.seats.filter(in_use | has_answered).values_list("group", flat=True))
    group = min(range(len(queue.groups) or 1), key=lambda index: sizes[index])
    return seats.first() or Seat.objects.create(queue=queue, user=user, group=group, until_check=_check_gap(queue))


def _check_gap(queue: Queue) -> int:
    return random.randint((queue.check_gap + 1) // 2, queue.check_gap)


def _new_to(seat: Seat, state: str, skip_locked: bool) -> QuerySet[Task]:
    """Tasks that the person has not answered or skipped, and does not hold."""
    theirs = {"task": OuterRef("pk"), "user": seat.user_id}
    answered = Answer.objects.filter(**theirs, current=True, kind__in=[Answer.Kind.ANSWER, Answer.Kind.SKIP])
    tasks = Task.objects.filter(~Exists(answered), ~Exists(Lease.objects.filter(**theirs)), queue=seat.queue_id)
    return tasks.filter(state=state).select_related("item").select_for_update(skip_locked=skip_locked, of=["self"])


def _next_task(queue: Queue, seat: Seat, may_wait: bool) -> Task | None:
    def first_open(start: int, skip_locked: bool) -> Task | None:
        tasks = _new_to(seat, Task.State.OPEN, skip_locked).filter(group=seat.group)
        return (tasks.filter(priority__gte=start) if start else tasks).order_by("priority").first()

    if queue.check_gap and not seat.until_check:
        seat.until_check = _check_gap(queue)
        if check := _new_to(seat, Task.State.CHECK, skip_locked=True).order_by("pk").first():
            return check
    # Re-ranking reorders a verdict queue at any time, so it has no use for the cursor.
    start = 0 if queue.kind == Queue.Kind.VERDICT else seat.cursor
    # A task that is locked just now may still need this very person, so look again before saying "nothing".
    task = first_open(start, skip_locked=True) or first_open(0, skip_locked=not may_wait)
    if task:
        seat.cursor, seat.until_check = task.priority, max(0, seat.until_check - 1)
    return task


def _free_expired(queue: Queue, asker: User, now: datetime) -> None:
    expired = Lease.objects.filter(queue=queue, expires_at__lte=now)
    for lease_id, task_id, holder in expired.values_list("pk", "task", "user"):
        if holder != asker.pk:
            _free(task_id, expired.filter(pk=lease_id))


@transaction.atomic
def _free(task_id: int, lease: QuerySet[Lease]) -> None:
    task = Task.objects.select_for_update().get(pk=task_id)
    if lease.delete()[0]:
        task.leased -= 1
        task.save_counters()


def release(user: User, queue: Queue) -> None:
    """Give back everything that the person holds, as when they close the page."""
    require(user, queue.project, Can.LABEL)
    queue.seats.filter(user=user).update(cursor=0)
    for lease_id, task_id in queue.leases.filter(user=user).values_list("pk", "task"):
        _free(task_id, Lease.objects.filter(pk=lease_id))
