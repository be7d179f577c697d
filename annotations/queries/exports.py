"""Queues and people's answers, for a dataset's export."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from annotations.models.answers import Answer
from seal_platform.corpus.events import AnswerReader, ExportedQueue
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.access import find
from seal_platform.projects.models import Project

AnswersByItem = dict[int, list[dict[str, Any]]]


def exported_queue(project: Project, queue_id: int) -> ExportedQueue:
    queue = find(project.queues.all(), queue_id)
    return ExportedQueue(name=queue.name, item_ids=queue.tasks.values("item"))


def answers_by_item(version: DatasetVersion, queue_id: int | None) -> AnswerReader:
    """A function from item ids to each person's latest answer or skip in one queue, or in all the project's."""
    queues = version.project.queues.all()
    names = {queue.pk: queue.name for queue in (queues if queue_id is None else [find(queues, queue_id)])}
    current = Answer.objects.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN).order_by("pk")
    columns = ("task__item", "queue", "user__email", "imported_name", "labels", "verdict", "comment", "flagged")

    def answers_of(item_ids: Sequence[int]) -> AnswersByItem:
        found: AnswersByItem = defaultdict(list)
        rows = current.filter(task__item__in=item_ids).values_list(*columns, "seconds", "created_at")
        for item, queue, email, imported_name, labels, verdict, comment, flagged, seconds, created_at in rows:
            if queue in names:
                found[item].append(
                    {
                        "annotator": email or imported_name,
                        "label": labels,
                        "queue": names[queue],
                        "verdict": verdict,
                        "comment": comment,
                        "flagged": "yes" if flagged else "",
                        "seconds": "" if seconds is None else f"{seconds:.1f}",
                        "answered_at": created_at.isoformat(timespec="seconds") if email else "",
                    }
                )
        return found

    return answers_of
