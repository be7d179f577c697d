"""What a person who labels may see. Nothing here tells a hidden check from any other item."""

from typing import Any

from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.verdicts import shown_for
from seal_platform.projects.models import User

HISTORY = 50
EDITABLE = ("kind", "labels", "verdict", "comment", "flagged", "revision")


def hints(user: User, task: Task) -> dict[str, Any]:
    """The model's suggestion and other people's answers, each only if the queue shows it."""
    if task.queue.kind == Queue.Kind.VERDICT:
        return shown_for(task)
    shown: dict[str, Any] = {}
    if task.queue.show_model and task.entry and task.entry.suggested is not None:
        shown["suggested"] = task.entry.suggested
    if task.queue.show_others:
        others = task.answers.standing().exclude(user=user).filter(labels__isnull=False).order_by("pk")
        # A check collects more answers than other items can, which would give it away.
        shown["others"] = list(others.values_list("labels", flat=True)[: task.queue.first_wanted - 1])
    return shown


def presented(user: User, task: Task) -> dict[str, Any]:
    return {"task": task.pk, "text": task.item.text, "text_pair": task.item.text_pair, **hints(user, task)}


def recent_answers(user: User, queue: Queue) -> list[dict[str, Any]]:
    """The person's latest answers and skips, oldest first, for going back to edit."""
    answers = queue.answers.filter(user=user, current=True).exclude(kind=Answer.Kind.WITHDRAWN)
    return [
        {
            "task": answer.task_id,
            "text": answer.task.item.text,
            "text_pair": answer.task.item.text_pair,
            **answer.shown,
            **{field: getattr(answer, field) for field in EDITABLE},
        }
        for answer in reversed(answers.select_related("task__item").order_by("-pk")[:HISTORY])
    ]
