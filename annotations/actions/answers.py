"""Answering, skipping and undoing. Each is one new Answer row, written while the task is locked.

`revision` is the revision that the sender believes it is replacing. It is how a retry is told from an edit, and an
edit from an old tab.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotations.actions import statements
from annotations.actions.leases import lease_to
from annotations.actions.seats import NOT_SEATED
from annotations.actions.settling import settle
from annotations.methods.stopping import disagreement, is_clear
from annotations.models.answers import Answer
from annotations.models.queues import NO, YES, Queue
from annotations.models.tasks import Task
from annotations.queries.work import hints
from seal_platform.errors import BadInput, Conflict, NotAllowed
from seal_platform.projects.access import Can, require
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
    revision: int | None = None,
) -> Answer:
    """An empty list of labels is the answer "none of these". Only a verdict may come with no labels at all."""
    require(user, task.project, Can.LABEL)
    if labels is None and not verdict:
        raise BadInput("An answer needs labels. Send an empty list for “none of these”, or skip the item.")
    if task.queue.kind == Queue.Kind.LABEL and task.queue.question:
        if list(labels or ()) not in ([YES], [NO]):
            raise BadInput(f"This queue asks a question. Answer “{YES}” or “{NO}”, or skip the item.")
    elif labels is not None:
        labels = in_project_order(task.project, labels)
        if len(labels) > 1 and task.project.mode == Mode.SINGLE and not verdict:
            raise BadInput(f"This project takes one label for each item, and this answer has {len(labels)}.")
    answer = Answer(labels=labels, verdict=verdict, comment=comment.strip(), flagged=flagged, seconds=seconds)
    answer.shown = hints(user, task) if shown is None else shown
    return _append(user, task, answer, revision)


def skip(user: User, task: Task, *, comment: str = "", flagged: bool = False, revision: int | None = None) -> Answer:
    """The place goes to someone else, and the item is not offered to this person again."""
    require(user, task.project, Can.LABEL)
    return _append(user, task, Answer(kind=Answer.Kind.SKIP, comment=comment.strip(), flagged=flagged), revision)


def withdraw(user: User, task: Task, *, revision: int | None = None) -> Answer:
    """Undo the person's answer or skip, and lease the task back to them."""
    require(user, task.project, Can.LABEL)
    return _append(user, task, Answer(kind=Answer.Kind.WITHDRAWN), revision)


@transaction.atomic
def _append(user: User, task: Task, answer: Answer, revision: int | None) -> Answer:
    queue = task.queue
    decided = statements.lock_task(task)
    everyones = statements.answers_on(task)
    mine = [each for each in everyones if each.user_id == user.pk]
    if stored := _already_stored(answer, mine, revision):
        return stored
    last = mine[-1] if mine else None
    held = statements.drop_lease(task, user.pk)
    task.leased -= held
    _check_accepted(user, task, answer, last, held=bool(held), decided=decided)

    if last:
        Answer.objects.filter(pk=last.pk).update(current=False)
    answer.queue, answer.task, answer.user, answer.revision = queue, task, user, len(mine) + 1
    answer.save()
    _recount(task, [each for each in everyones if each.current and each is not last] + [answer])
    if answer.kind == Answer.Kind.WITHDRAWN and task.state in (Task.State.OPEN, Task.State.CHECK):
        lease_to(user, task, timezone.now() + timedelta(minutes=queue.lease_minutes))
    if queue.kind == Queue.Kind.VERDICT:
        settle(task, user)
    return answer


def _already_stored(answer: Answer, mine: list[Answer], revision: int | None) -> Answer | None:
    """The row that this request wrote when it first arrived; None for a new request. A stale one is refused."""
    if not mine and answer.kind == Answer.Kind.WITHDRAWN:
        raise Conflict("You have not answered this item, so there is nothing to undo.")
    if not mine or revision == len(mine):
        return None
    for earlier in mine[-1:] if revision is None else [*mine[revision : revision + 1], mine[-1]]:
        # A bare set of labels in a verdict queue has had its verdict filled in since.
        same_verdict = not answer.verdict or answer.verdict == earlier.verdict
        if same_verdict and _content(earlier) == _content(answer):
            return earlier
    if revision is None and (mine[-1].kind != Answer.Kind.ANSWER or answer.kind == Answer.Kind.WITHDRAWN):
        return None
    said = ", ".join(mine[-1].labels or []) or mine[-1].verdict or ("none" if mine[-1].labels == [] else mine[-1].kind)
    raise Conflict(
        f"You have already answered this item ({said}), perhaps in another tab, and that stands. "
        f"To change it, reload the page and go back to it, or send “revision”: {len(mine)}."
    )


def _content(answer: Answer) -> tuple[Any, ...]:
    return answer.kind, answer.labels, answer.comment, answer.flagged


def _check_accepted(user: User, task: Task, answer: Answer, last: Answer | None, *, held: bool, decided: bool) -> None:
    queue = task.queue
    has_answered = last is not None and last.kind == Answer.Kind.ANSWER
    if queue.state in (Queue.State.CLOSED, Queue.State.FIRST_PASS):
        raise Conflict(f"This queue is {'closed' if queue.state == Queue.State.CLOSED else 'in its first pass'}.")
    if queue.check_gap and not (held or last or task.lapsed_leases.filter(user=user).exists()):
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
    if queue.groups and (seat is None or (seat.group != task.group and task.state != Task.State.CHECK)):
        raise NotAllowed("This item is in another group’s share. Ask the queue for your next item.")
    if answer.kind == Answer.Kind.ANSWER and task.state not in (Task.State.OPEN, Task.State.CHECK):
        raise Conflict("This item was no longer held for you, and other people have taken its places.")


def _recount(task: Task, current: list[Answer]) -> None:
    # Setting an item aside differs from every set of labels; no label holds a control character.
    given = [
        frozenset([f"\0{each.verdict}"] if each.labels is None else each.labels)
        for each in current
        if each.kind == Answer.Kind.ANSWER
    ]
    task.answered, task.disagreement = len(given), disagreement(given)
    task.flags = sum(each.flagged for each in current)
    if task.wanted <= task.answered < task.queue.most_wanted and not is_clear(given):
        task.wanted = task.answered + 1
    statements.save_counters(task)
