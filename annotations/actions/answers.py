"""Answering, skipping and undoing. Each is one new Answer row, written while the task is locked."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Unpack

from django.db import transaction
from django.utils import timezone

from annotations.actions import statements
from annotations.actions.leases import displace_surplus, lease_to
from annotations.actions.seats import NOT_SEATED
from annotations.actions.sequence import Sent, Step, already_stored
from annotations.actions.settling import settle
from annotations.actions.split_gold import settle_split
from annotations.methods.stopping import disagreement, is_clear
from annotations.models.answers import Answer
from annotations.models.queues import NO, YES, Queue
from annotations.models.tasks import LapsedLease, Task
from annotations.queries.label_list import LabelList
from annotations.queries.queues import QUEUES
from annotations.queries.suggestions import Offered, offers_to
from annotations.queries.work import hints
from seal_platform.errors import BadInput, Conflict, NotAllowed
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.models import Mode, User


def submit_answer(
    user: User,
    task: Task,
    labels: Sequence[str] | None,
    *,
    verdict: str = "",
    shown: dict[str, Any] | None = None,
    comment: str = "",
    flagged: bool = False,
    seconds: float | None = None,
    bulk: bool = False,
    offer: int | None = None,
    **sent: Unpack[Sent],
) -> Answer:
    """An empty list of labels is the answer "none of these". Only a verdict may come with no labels at all.

    `offer` is the id that came with the item's suggestions, or 0 if it came with none. By default it is the newest.
    """
    require(user, task.project, Can.LABEL)
    if labels is None and not verdict:
        raise BadInput("An answer needs labels. Send an empty list for “none of these”, or skip the item.")
    label_list = LabelList(task.queue)
    if task.queue.kind == Queue.Kind.LABEL and task.queue.question:
        if list(labels or ()) not in ([YES], [NO]):
            raise BadInput(f"This queue asks a question. Answer “{YES}” or “{NO}”, or skip the item.")
    elif labels is not None:
        labels = label_list.in_order(labels) or in_project_order(task.project, labels)
        _check_offered(task.queue, labels)
        if len(labels) > 1 and task.project.mode == Mode.SINGLE and not verdict:
            raise BadInput(f"This project takes one label for each item, and this answer has {len(labels)}.")
    answer = Answer(labels=labels, verdict=verdict, comment=comment.strip(), flagged=flagged, seconds=seconds)
    if shown is None:
        offered = _offer_seen(user, task, offer)
        shown, answer.offer_id = hints(user, task, offered, label_list), offered.id if offered else None
    answer.bulk, answer.shown = bulk, shown
    return _append(user, task, answer, Step(**sent))


def _offer_seen(user: User, task: Task, offer: int | None) -> Offered | None:
    if offer == 0 or (offer is None and not task.queue.show_model):
        return None
    # An id that is not theirs counts as none. An answer may have waited while a backup was restored.
    return offers_to(user.pk, [task.pk], only=offer).get(task.pk)


def _check_offered(queue: Queue, labels: Sequence[str]) -> None:
    if queue.labels is not None and (others := [name for name in labels if name not in queue.labels]):
        offered = ", ".join(label.name for label in queue.offered_labels())
        raise BadInput(f"This queue does not offer “{others[0]}”. Choose from: {offered}.")


def skip(user: User, task: Task, *, comment: str = "", flagged: bool = False, **sent: Unpack[Sent]) -> Answer:
    """The place goes to someone else, and the item is not offered to this person again."""
    require(user, task.project, Can.LABEL)
    return _append(user, task, Answer(kind=Answer.Kind.SKIP, comment=comment.strip(), flagged=flagged), Step(**sent))


def withdraw(user: User, task: Task, **sent: Unpack[Sent]) -> Answer:
    """Undo the person's answer or skip, and lease the task back to them."""
    require(user, task.project, Can.LABEL)
    return _append(user, task, Answer(kind=Answer.Kind.WITHDRAWN), Step(**sent))


@transaction.atomic
def _append(user: User, task: Task, answer: Answer, step: Step) -> Answer:
    queue = task.queue
    decided = statements.lock_task(task)
    everyones = statements.answers_on(task)
    mine = [each for each in everyones if each.user_id == user.pk]
    if stored := already_stored(answer, mine, step):
        return stored
    last = mine[-1] if mine else None
    held = statements.drop_lease(task, user.pk)
    task.leased -= held
    _check_accepted(user, task, answer, last, held=bool(held), decided=decided)

    if last:
        Answer.objects.filter(pk=last.pk).update(current=False)
    answer.queue, answer.task, answer.user, answer.revision = queue, task, user, len(mine) + 1
    answer.action, answer.restores = step.action, step.restores
    answer.save()
    recount(task, [each for each in everyones if each.current and each is not last] + [answer])
    displace_surplus(task)
    if answer.kind == Answer.Kind.WITHDRAWN and task.state in (Task.State.OPEN, Task.State.CHECK):
        lease_to(user, task, timezone.now() + timedelta(minutes=queue.lease_minutes))
    if queue.kind == Queue.Kind.VERDICT:
        settle(task, user)
    elif queue.labels is not None:
        settle_split(task, user)
    return answer


def _check_accepted(user: User, task: Task, answer: Answer, last: Answer | None, *, held: bool, decided: bool) -> None:
    queue = task.queue
    has_answered = last is not None and last.kind == Answer.Kind.ANSWER
    if queue.state in (Queue.State.CLOSED, Queue.State.FIRST_PASS):
        raise Conflict(f"This queue is {'closed' if queue.state == Queue.State.CLOSED else 'in its first pass'}.")
    if not held:
        # Deleting a queue ends its leases. This save may have been waiting for the task's lock meanwhile.
        find(QUEUES, queue.pk)
    lapsed = None if held or has_answered else task.lapsed_leases.filter(user=user).first()
    was_handed = bool(held or last or lapsed)
    if queue.check_gap and not was_handed:
        # Checks take any number of answers from any group, so the refusals below would tell them from other items.
        raise Conflict("This item was not handed to you. Ask the queue for your next item.")
    on_show = queue.open_discussion and task.state in (Task.State.DONE, Task.State.CHECK)
    if decided or (has_answered and (task.frozen or on_show)):
        raise Conflict("The team has started to settle this item, so its answers stay as they stood.")
    if held or has_answered:
        return
    seat = queue.seats.filter(user=user).first()
    if seat is None and not queue.open_to_all:
        raise NotAllowed(NOT_SEATED)
    in_share = not queue.groups or (seat and (seat.group == task.group or task.state == Task.State.CHECK))
    if not (in_share or was_handed):
        raise NotAllowed("This item is in another group’s share. Ask the queue for your next item.")
    if answer.kind == Answer.Kind.ANSWER and not _has_a_place(task, was_handed, lapsed):
        raise Conflict("This item was no longer held for you, and other people have taken its places.")


def _has_a_place(task: Task, was_handed: bool, lapsed: LapsedLease | None) -> bool:
    """For someone who does not hold the task. A late answer goes before a lease, which may never bring one."""
    if task.state == Task.State.DONE:
        return bool(lapsed and lapsed.honoured_until and lapsed.honoured_until > timezone.now())
    return task.state in (Task.State.OPEN, Task.State.CHECK) or (task.state == Task.State.LEASED and was_handed)


def as_compared(current: list[Answer]) -> list[frozenset[str]]:
    # Setting an item aside differs from every set of labels; no label holds a control character.
    return [
        frozenset([f"\0{each.verdict}"] if each.labels is None else each.labels)
        for each in current
        if each.kind == Answer.Kind.ANSWER
    ]


def recount(task: Task, current: list[Answer]) -> None:
    given = as_compared(current)
    task.answered, task.disagreement = len(given), disagreement(given)
    task.flags = sum(each.flagged for each in current)
    if task.wanted <= task.answered < task.queue.most_wanted and not is_clear(given):
        task.wanted = task.answered + 1
    statements.save_counters(task)
