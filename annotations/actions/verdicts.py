"""Giving a verdict on the label that a row already has, and siding with one."""

from collections.abc import Sequence
from typing import Any

from annotations.actions.answers import submit_answer
from annotations.actions.gold import adjudicate
from annotations.actions.settling import STATUS_OF_VERDICT, stored_verdict
from annotations.methods import verdicts
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.verdicts import other_verdicts, shown_for, sides_of
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User


def give_verdict(user: User, task: Task, verdict: str, labels: Sequence[str] | None = None, **notes: Any) -> Answer:
    """`labels` go with the verdict "other"; several are all acceptable. `notes` are as for `submit_answer`."""
    require(user, task.project, Can.LABEL)
    if task.queue.kind != Queue.Kind.VERDICT:
        raise BadInput("This queue asks for labels, not verdicts. Send them to the task’s answers.")
    shown = shown_for(task)
    chosen = _labels_of(verdict, labels, shown)
    verdict = verdict if chosen is None else stored_verdict(task, chosen)
    return submit_answer(user, task, chosen, verdict=verdict, shown=shown, **notes)


def _labels_of(verdict: str, labels: Sequence[str] | None, shown: dict[str, Any]) -> Sequence[str] | None:
    if verdict not in verdicts.CAPTIONS:
        raise BadInput(f"“{verdict}” is not a verdict. Choose from: {', '.join(verdicts.CAPTIONS)}.")
    if (labels is not None) != (verdict == verdicts.OTHER):
        raise BadInput("The verdict “other” needs labels, and no other verdict takes any.")
    if verdict == verdicts.OTHER or verdict in verdicts.SETTING_ASIDE:
        return labels
    if shown["blind"]:
        raise BadInput("This item is reviewed blind. Give its labels with the verdict “other”, or set it aside.")
    needed = {verdicts.KEEP: ["given"], verdicts.SUGGESTION: ["suggested"], verdicts.BOTH: ["given", "suggested"]}
    for part in needed[verdict]:
        if shown[part] is None:
            raise BadInput(f"This item has no {part} label. Give its labels with the verdict “other”.")
    return [label for part in needed[verdict] for label in shown[part]]


def side_with(user: User, task: Task, answer: int, replaces: int | None = None) -> GoldDecision:
    """Settle an item as a reviewer would have it, in this queue or another. `answer` is the id of their verdict."""
    sides = sides_of(task, task.answers.standing().select_related("user").order_by("pk"))
    sides += [side for _, side in other_verdicts(task)]
    side = next((side for side in sides if answer in [each.pk for each in side.answers]), None)
    if side is None:
        raise Conflict("That verdict has been changed since. Look at the item again.")
    status = STATUS_OF_VERDICT.get(side.verdict, GoldStatus.LABELLED)
    return adjudicate(user, task, side.labels, reason=f"Sided with {side.people}", status=status, replaces=replaces)
