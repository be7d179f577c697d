"""Labelling a screenful at a time. Its items are leased, answered and undone as any others are.

Locks are taken in the order that `leases.py` gives. The person's seat makes their tabs take turns.
"""

import random
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotations.actions import statements
from annotations.actions.answers import submit_answer, withdraw
from annotations.actions.leases import free, lease_to, top_up
from annotations.actions.seats import check_gap, take_a_seat
from annotations.methods.screenfuls import Gathered, LabelSet, gather
from annotations.models.answers import Answer
from annotations.models.queues import Queue, Seat
from annotations.models.screenfuls import Screenful
from annotations.models.suggestions import Offer
from annotations.models.tasks import Task
from annotations.queries.grid import GridWork
from seal_platform.errors import BadInput, Conflict, NotAllowed
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.models import User

SIZE = 24
MOST_SHOWN = 100
# Others may lease the chosen items between the look and the lock.
ATTEMPTS = 3


def require_grid(queue: Queue) -> None:
    if not queue.grid:
        raise NotAllowed("This queue is labelled one item at a time. Its lead can allow the grid in its settings.")


def next_screenful(user: User, queue: Queue, search: str = "", size: int = SIZE, tab: str = "") -> Screenful | None:
    """Lease a screenful. The person gets the same one until they confirm it, or search for something else."""
    require(user, queue.project, Can.LABEL)
    require_grid(queue)
    if queue.state != Queue.State.OPEN:
        return None
    # It seats the person, renews what they hold, and frees what others have let expire.
    top_up(user, queue, 0, tab=tab)
    search = " ".join(search.split())
    for _ in range(ATTEMPTS):
        with transaction.atomic():
            seat, work = take_a_seat(user, queue), GridWork(user, queue)
            earlier = work.screenfuls.filter(state=Screenful.State.OPEN).last()
            if earlier and earlier == work.screenfuls.last() and earlier.search == search and _is_held(earlier):
                return earlier
            candidates = work.candidates(seat.group, search)
            screenful = candidates and _deal(work, seat, gather(candidates, size, work.made_for_grid), search)
        if screenful or not candidates:
            break
    if earlier:
        _give_back(earlier, set(earlier.tasks) - set(screenful.tasks if screenful else ()))
    return screenful or None


def _is_held(screenful: Screenful) -> bool:
    held = screenful.queue.leases.filter(user=screenful.user_id, task__in=screenful.tasks)
    return held.count() == len(screenful.tasks)


def _deal(work: GridWork, seat: Seat, gathered: Gathered, search: str) -> Screenful | None:
    tasks = _lease(work, [*gathered.ticked, *gathered.unticked])
    if not tasks:
        return None
    label = _label_to_propose(work, gathered, tasks, search)
    unticked = [task for task in gathered.unticked if task in tasks]
    if work.queue.check_gap:
        available = work.checks(search, gathered.are_exceptions, label)
        checks = _lease(work, random.sample(available, min(len(available), _checks_due(work.queue, seat, len(tasks)))))
        # They take the places of other items, or a fuller screen would say how many there are.
        tasks, spare = _mixed(tasks, checks)
        for task in spare:
            free(task, work.queue.leases.filter(user=work.user, task=task))
        unticked = [task for task in tasks if task in unticked or not gathered.ticked]
    return work.queue.screenfuls.create(
        user=work.user,
        search=search,
        tasks=tasks,
        gathered_by=gathered.label,
        proposed=label,
        labels=label,
        unticked=unticked,
    )


def _mixed(tasks: list[int], checks: list[int]) -> tuple[list[int], list[int]]:
    """The tasks with the checks at random places among them, and the tasks that made room."""
    kept = max(1, len(tasks) - len(checks))
    mixed = tasks[:kept] + checks
    random.shuffle(mixed)
    return mixed, tasks[kept:]


def _label_to_propose(work: GridWork, gathered: Gathered, tasks: list[int], search: str) -> LabelSet | None:
    if gathered.are_exceptions:
        return gathered.label
    # Someone who gave such items another label last time will want it again.
    last = work.last_confirmed()
    is_alike = last and last.search == search and tuple(last.gathered_by or ()) == (gathered.label or ())
    if last and is_alike and len(last.unticked) < len(last.tasks) and (again := work.today(last.labels)) is not None:
        return again
    # A queue's next items are about anything, and their words point to no one label.
    is_one_topic = search or work.made_for_grid
    return gathered.label or next(iter(work.choices(tasks) if is_one_topic else ()), None)


def _checks_due(queue: Queue, seat: Seat, places: int) -> int:
    """As many as would come among that many items on the labelling screen."""
    due = 0
    for _ in range(places):
        due += not seat.until_check
        seat.until_check = seat.until_check - 1 if seat.until_check else check_gap(queue)
    statements.save_seat(seat)
    return due


def _lease(work: GridWork, wanted: Sequence[int]) -> list[int]:
    """Those of the tasks that the person now holds. It never waits for one."""
    queue = work.queue
    until = timezone.now() + timedelta(minutes=queue.lease_minutes)
    locked = list(queue.tasks.select_for_update(skip_locked=True).filter(pk__in=wanted))
    # Read after the locks, since another tab may have answered meanwhile.
    unanswered = set(work.unanswered().filter(pk__in=wanted).values_list("pk", flat=True))
    held = set(queue.leases.filter(user=work.user).values_list("task", flat=True))
    for task in locked:
        if task.pk in unanswered - held and task.state in (Task.State.OPEN, Task.State.CHECK):
            lease_to(work.user, task, until)
            held.add(task.pk)
            if queue.show_model:
                statements.add_offer(task, work.user.pk, queue.blind_share)
    return [task for task in wanted if task in held]


def _give_back(screenful: Screenful, tasks: Collection[int]) -> None:
    leases = screenful.queue.leases.filter(user=screenful.user_id)
    for task in leases.filter(task__in=tasks).order_by("task__priority", "task").values_list("task", flat=True):
        free(task, leases.filter(task=task))


def _lock(user: User, screenful: Screenful) -> list[Task]:
    """Bring the screenful up to date, and lock its tasks."""
    require(user, screenful.project, Can.LABEL)
    if screenful.user_id != user.pk:
        raise NotAllowed("That screenful was shown to someone else. Ask the queue for your own.")
    queue = screenful.queue
    statements.lock_seat(queue.pk, user.pk)
    screenful.refresh_from_db(fields=["state", "labels", "unticked", "refused"])
    return list(queue.tasks.select_for_update().filter(pk__in=screenful.tasks).order_by("priority", "pk"))


def _require_not_closed(queue: Queue) -> None:
    if queue.state == Queue.State.CLOSED:
        raise Conflict("This queue is closed.")


@transaction.atomic
def confirm(user: User, screenful: Screenful, labels: Sequence[str] | None, ticked: Collection[int]) -> None:
    """Answer the ticked tasks with these labels, and give the others back. Sending the same again changes nothing.

    A ticked task that can take no answer does not hold up the rest. It is listed in the screenful's `refused`.
    """
    tasks, queue = _lock(user, screenful), screenful.queue
    if strangers := set(ticked) - set(screenful.tasks):
        raise BadInput(f"The task {min(strangers)} is not on this screenful.")
    if ticked and labels is None:
        raise BadInput("Choose a label for the ticked items.")
    work = GridWork(user, queue)
    labels = None if labels is None else in_project_order(queue.project, labels)
    if labels and (others := [name for name in labels if not work.ids([name])]):
        raise BadInput(f"This queue does not offer “{others[0]}”. Reload the page to see its labels.")
    ids = work.ids(labels)
    unticked = [task for task in screenful.tasks if task not in ticked]
    is_same = (work.today(screenful.labels), screenful.unticked) == (ids, unticked)
    if screenful.state == Screenful.State.CONFIRMED and is_same:
        return
    if screenful.state != Screenful.State.OPEN:
        raise Conflict(f"You have already {screenful.state} this screenful, perhaps in another tab, and that stands.")
    require_grid(queue)
    _require_not_closed(queue)

    proposed = work.names(screenful.proposed)
    said = {each.task_id: each for each in queue.answers.filter(user=user, task__in=ticked, current=True)}
    for task in tasks:
        if task.pk in ticked and (reason := _answer(screenful, task, labels, proposed, said.get(task.pk))):
            screenful.refused.append({"task": task.pk, "reason": reason})
    # The grid takes the items whose suggestion is right. Without them, the board would think that suggestions repel.
    offers = Offer.objects.filter(task=OuterRef("task"), user=user).order_by("-pk")
    _answers_of(screenful).update(offer=Subquery(offers.values("pk")[:1]))
    _give_back(screenful, screenful.tasks)
    screenful.state, screenful.labels, screenful.unticked = Screenful.State.CONFIRMED, ids, unticked
    screenful.save()


def _answer(
    screenful: Screenful, task: Task, labels: list[str] | None, proposed: list[str] | None, said: Answer | None
) -> str:
    """Why the task took no answer, or "" if it did."""
    if said and said.kind != Answer.Kind.WITHDRAWN:
        return f"You have {'skipped' if said.kind == Answer.Kind.SKIP else 'answered'} it since, and that stands."
    try:
        # It has no `seconds`, so the time per item stays that of items which were looked at one by one.
        shown = {} if proposed is None else {"proposed": proposed}
        submit_answer(screenful.user, task, labels, shown=shown, bulk=True, action=screenful.action)
    except (Conflict, NotAllowed) as refusal:
        return str(refusal)
    return ""


def _answers_of(screenful: Screenful) -> QuerySet[Answer]:
    """Those that it gave, and that have not been changed since."""
    given = screenful.queue.answers.standing().filter(user=screenful.user_id, task__in=screenful.tasks)
    return given.filter(action=screenful.action)


@transaction.atomic
def undo(user: User, screenful: Screenful) -> int:
    """Take back its answers, and put its items on the screen again as they were ticked. Return how many went.

    An answer that was changed since stays, and so does one on an item that the team has started to settle.
    """
    tasks, queue = _lock(user, screenful), screenful.queue
    if screenful.state == Screenful.State.UNDONE:
        return 0
    if screenful.state == Screenful.State.OPEN:
        raise Conflict("This screenful has not been confirmed, so there is nothing to undo.")
    _require_not_closed(queue)
    given, withdrawn = {answer.task_id: answer for answer in _answers_of(screenful)}, 0
    for task in tasks:
        if task.pk in given:
            try:
                withdraw(user, task, revision=given[task.pk].revision, action=f"{screenful.action}-undo")
                withdrawn += 1
            except Conflict:
                continue
    screenful.state = Screenful.State.UNDONE
    screenful.save(update_fields=["state"])
    _show_again(GridWork(user, queue), screenful)
    return withdrawn


def _show_again(work: GridWork, undone: Screenful) -> None:
    replaced = work.screenfuls.filter(state=Screenful.State.OPEN).last()
    if tasks := _lease(work, undone.tasks):
        kept = {field: getattr(undone, field) for field in ("search", "gathered_by", "proposed", "labels")}
        unticked = [task for task in undone.unticked if task in tasks]
        work.queue.screenfuls.create(user=work.user, tasks=tasks, unticked=unticked, **kept)
        if replaced:
            # Afterwards, since a transaction that holds tasks must not wait for others.
            transaction.on_commit(lambda: _give_back(replaced, set(replaced.tasks) - set(tasks)))
