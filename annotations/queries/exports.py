"""Queues and people's answers, for a dataset's export."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Q
from django.urls import reverse

from annotations.methods.verdicts import as_labels
from annotations.models.answers import Answer
from annotations.models.queues import DISCARDED, Queue
from annotations.models.tasks import Task
from annotations.queries.standing import AGREED, STALE, WITHOUT_GOLD
from seal_platform.corpus.events import AnswerReader, ExportedQueue, MissingGold
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.access import find
from seal_platform.projects.models import Project
from seal_platform.web.tags import count

AnswersByItem = dict[int, list[dict[str, Any]]]


def exported_queue(project: Project, queue_id: int) -> ExportedQueue:
    queue = find(project.queues.all(), queue_id)
    return ExportedQueue(name=queue.name, item_ids=queue.tasks.values("item"), version=queue.version)


def missing_gold(version: DatasetVersion, queue_id: int | None) -> list[MissingGold]:
    wanted = Q(version__dataset=version.dataset_id) if queue_id is None else Q(pk=queue_id)
    queues = version.project.queues.filter(wanted).exclude(state=Queue.State.FILLING).in_bulk()
    counts = Task.objects.filter(queue__in=queues).values_list("queue").order_by("queue")
    found = []
    for pk, missing, agreed, stale in counts.annotate(
        missing=Count("pk", filter=WITHOUT_GOLD),
        agreed=Count("pk", filter=AGREED),
        stale=Count("pk", filter=STALE),
    ):
        name = f"the queue “{queues[pk]}”"
        lacking = f"{count(missing, 'finished item')} in {name} {'has' if missing == 1 else 'have'} no gold label yet."
        if agreed:
            advice, page = f"{lacking} Apply a rule on its Gold labels tab, then export again.", "gold"
        elif missing:
            advice, page = f"{lacking} Settle what is left on its Adjudicate tab, then export again.", "adjudicate"
        elif stale:
            made = count(stale, "gold label was,gold labels were")
            advice, page = f"Answers in {name} have changed since {made} made. Apply the rule again.", "gold"
        else:
            continue
        action = "Apply a rule" if page == "gold" else "Settle them"
        if (own := queues[pk].version) and own != version:
            action += f" in the queue of version {own.number}"
        found.append(MissingGold(advice=advice, action=action, url=reverse(f"annotations:{page}", args=[pk])))
    return found


def answers_by_item(version: DatasetVersion, queue_id: int | None) -> AnswerReader:
    """A function from item ids to each person's latest answer or skip in one queue, or in all the project's."""
    queues = version.project.queues.exclude(DISCARDED)
    names = {queue.pk: queue.name for queue in (queues if queue_id is None else [find(queues, queue_id)])}
    current = Answer.objects.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN).order_by("pk")
    columns = ("task__item", "queue", "user__email", "imported_name", "labels", "verdict", "comment", "flagged")

    def answers_of(item_ids: Sequence[int]) -> AnswersByItem:
        found: AnswersByItem = defaultdict(list)
        rows = current.filter(task__item__in=item_ids).values_list(*columns, "seconds", "created_at", "bulk")
        for item, queue, email, imported_name, labels, verdict, comment, flagged, seconds, created_at, bulk in rows:
            if queue in names:
                found[item].append(
                    {
                        "annotator": email or imported_name,
                        "label": list(as_labels(verdict, labels)) if verdict else labels,
                        "queue": names[queue],
                        "verdict": verdict,
                        "comment": comment,
                        "flagged": "yes" if flagged else "",
                        "seconds": "" if seconds is None else f"{seconds:.1f}",
                        "answered_at": created_at.isoformat(timespec="seconds") if email else "",
                        "bulk": "yes" if bulk else "",
                    }
                )
        return found

    return answers_of
