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
from seal_platform.projects.models import Project, User

MOST_HELD = 10
MOST_TABS = 20
START = -(2**31)  # before every priority
# Places that came free behind a person's cursor wait at most this long for them.
REWIND_EVERY = timedelta(minutes=1)


def claim(user: User, queue: Queue, count: int = 1, *, besides: Collection[int] = ()) -> list[Task]:
    """The tasks that the person holds, topped up to `count`. Those in `besides` are neither returned nor counted."""
    require(user, queue.project, Can.LABEL)
    return top_up(user, queue, count, besides)


def top_up(user: User, queue: Queue, count: int, besides: Collection[int] = (), tab: str = "") -> list[Task]:
    """`claim`, for a caller that has checked permission. `tab` names the browser tab that asks, if one does."""
    if queue.state != Queue.State.OPEN:
        return []
    now, term = timezone.now(), timedelta(minutes=queue.lease_minutes)
    for lease_id, task_id in statements.others_expired_leases(queue.pk, user.pk, now):
        free(task_id, Lease.objects.filter(pk=lease_id, expires_at__lte=now))
    with transaction.atomic():
        seat = take_a_seat(user, queue)
        # On a busy server, a tab's goodbye can overtake its last request.
        if seat.tabs.get(tab, 0) < 0:
            return []
        held = statements.held_tasks(seat)
        tasks = [task for task in held if task.pk not in besides][:count]
        if seat.rewound_at is None or now - seat.rewound_at > REWIND_EVERY:
            seat.cursor, seat.rewound_at = 0, now
        for taken in range(min(count - len(tasks), MOST_HELD - len(held))):
            task = _next_task(queue, seat, may_wait=not taken)
            if task is None:
                break
            lease_to(user, task, now + term)
            # A check is always ranked, which would give it away while the ranking of other items lags behind.
            if queue.show_model and not (task.state == Task.State.CHECK and statements.next_is_unranked(seat)):
                statements.add_offer(task, user.pk, queue.blind_share)
            tasks.append(task)
        statements.renew_leases(seat, now + term / 2, now + term)
        seat.last_seen = now
        if tab:
            seat.tabs = {**_other_tabs(seat, tab, now - term), tab: now.timestamp()}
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


def _other_tabs(seat: Seat, tab: str, since: datetime) -> dict[str, float]:
    """A tab that crashed never says that it has closed, so one counts only for as long as its leases would."""
    live = sorted((seen, name) for name, seen in seat.tabs.items() if name != tab and abs(seen) > since.timestamp())
    return {name: seen for seen, name in live[-MOST_TABS:]}


@transaction.atomic
def free(task_id: int, lease: QuerySet[Lease]) -> None:
    task = Task.objects.select_for_update().get(pk=task_id)
    if holder := lease.values_list("user", flat=True).first():
        _lapse(task, holder, lease)


def _lapse(task: Task, holder: int, lease: QuerySet[Lease], honoured_until: datetime | None = None) -> None:
    """End a lease on a locked task, and remember who held it."""
    if lease.delete()[0]:
        task.lapsed_leases.update_or_create(user_id=holder, defaults={"honoured_until": honoured_until})
        task.leased -= 1
        statements.save_counters(task)


def displace_surplus(task: Task) -> None:
    """After a late answer on a locked task, end the newest leases that it has made needless."""
    surplus = min(task.leased, task.answered + task.leased - task.wanted)
    if surplus > 0 and task.state in Task.IN_PLAY:
        until = timezone.now() + timedelta(minutes=task.queue.lease_minutes)
        for holder in task.leases.order_by("-pk").values_list("user", flat=True)[:surplus]:
            _lapse(task, holder, task.leases.filter(user=holder), until)


def release(user: User, queue: Queue, tab: str = "") -> None:
    """Give back everything that the person holds. For a `tab` that closes, only if no other of theirs is open."""
    require(user, queue.project, Can.LABEL)
    now = timezone.now()
    since = now - timedelta(minutes=queue.lease_minutes)
    with transaction.atomic():
        if seat := statements.lock_seat(queue.pk, user.pk):
            seat.cursor, seat.tabs = 0, {**_other_tabs(seat, tab, since), tab: -now.timestamp()} if tab else {}
            statements.save_seat(seat)
    for lease_id, task_id in queue.leases.filter(user=user).values_list("pk", "task"):
        with transaction.atomic():
            # Read for each lease, because on a reload the new page asks for work while the old one gives it back.
            seat = statements.lock_seat(queue.pk, user.pk)
            if seat and any(seen > 0 for seen in seat.tabs.values()):
                return
            free(task_id, Lease.objects.filter(pk=lease_id))


def release_all(project: Project, user: User) -> None:
    """Give the items of someone who can no longer label in the project to the others."""
    leases = Lease.objects.filter(queue__project=project, user=user).order_by("queue", "task__priority")
    for lease_id, task_id in leases.values_list("pk", "task"):
        free(task_id, Lease.objects.filter(pk=lease_id))
