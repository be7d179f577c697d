"""What a reviewer of labels may see, and where reviewers differ."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Prefetch

from annotations.methods.verdicts import is_blind, verdict_for
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.corpus.models.selections import OF_COPIES
from seal_platform.corpus.selection_details import EntryDetails, Outlook

VERDICT_QUEUES = Queue.objects.filter(kind=Queue.Kind.VERDICT).select_related("project", "selection", "version")


def suggestion_for(task: Task) -> list[str] | None:
    return unless_given(task.entry.suggested if task.entry else None, task.given)


def unless_given(suggested: list[str] | None, given: list[str] | None) -> list[str] | None:
    """None where the suggestion is already the item's label, because the model is right or by a later decision."""
    return None if suggested is None or (given is not None and set(suggested) == set(given)) else suggested


def shown_for(task: Task) -> dict[str, Any]:
    """A blind item comes with nothing: its reasons and similar rows would give its labels away."""
    is_hidden = partial(is_blind, task.queue_id, share=task.queue.blind_share)
    if is_hidden(task.item_id):
        return {"blind": True}
    details = task.entry.info if task.entry else EntryDetails()
    # A near-copy is the very reason for the review, and is another dataset's row.
    of_copies = task.queue.selection is not None and task.queue.selection.source == OF_COPIES
    similar = [row for row in details.similar or [] if of_copies or not is_hidden(row["item"])]
    hidden = {row["sentence"] for row in details.copies or [] if is_hidden(row["item"])}
    origin = [f"From: {task.entry.reason}"] if task.entry and task.entry.reason else []
    return {
        "blind": False,
        "given": task.given,
        "suggested": suggestion_for(task),
        "reasons": [sentence for sentence in details.sentences or origin if sentence not in hidden],
        "words": details.words or [],
        "similar": [{"text": row["text"], "labels": row["labels"]} for row in similar],
    }


@dataclass(frozen=True)
class Side:
    """The reviewers who came to one outcome on an item."""

    verdict: str
    labels: list[str] | None
    answers: list[Answer]

    @property
    def people(self) -> str:
        return ", ".join(answer.annotator for answer in self.answers)


def sides_of(task: Task, answers: Iterable[Answer]) -> list[Side]:
    """The largest first. Verdicts are named by the task's label, so this is not for those who review it blind."""
    sides: dict[Any, Side] = {}
    for answer in answers:
        if answer.kind == Answer.Kind.ANSWER:
            labels = answer.labels
            verdict = answer.verdict if labels is None else verdict_for(labels, task.given, suggestion_for(task))
            sides.setdefault((verdict, frozenset(labels or ())), Side(verdict, labels, [])).answers.append(answer)
    return sorted(sides.values(), key=lambda side: -len(side.answers))


def other_verdicts(task: Task) -> list[tuple[Queue, Side]]:
    """What each other review of the task's item came to."""
    others = task.item.tasks.exclude(pk=task.pk).exclude(verdict_status="").select_related("queue", "entry")
    said = Answer.objects.standing().select_related("user").order_by("pk")
    return [
        (other.queue, side)
        for other in others.order_by("queue_id").prefetch_related(Prefetch("answers", said))
        for side in sides_of(other, other.answers.all())[:1]
    ]


def outlook(queue: Queue) -> Outlook | None:
    """What the ranking last expected of the rest of the queue; None if nothing re-ranks it."""
    return queue.selection.info.outlook if queue.selection else None


def advice(queue: Queue) -> str:
    """For the reviewers themselves. It names no hit rate, which would tell them what answer is expected."""
    ahead = outlook(queue)
    if ahead and ahead.worth_stopping:
        return "Few wrong labels are left, so the lead may soon close this review."
    return ""
