"""Finished items that still lack a gold label, for whoever sends labels on to a training or test set."""

from typing import Any

from django.db.models import Count, QuerySet
from django.urls import reverse

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.standing import AGREED, TO_SETTLE, WITHOUT_GOLD
from seal_platform.corpus.events import WaitingAnswers
from seal_platform.corpus.queries.finished import FinishedLabels


def tasks_without_gold(item_ids: QuerySet[Any, Any], queue_id: int | None) -> QuerySet[Task]:
    tasks = Task.objects.filter(WITHOUT_GOLD, item__in=item_ids).exclude(queue__state=Queue.State.FILLING)
    return tasks if queue_id is None else tasks.filter(queue=queue_id)


def waiting_answers(item_ids: QuerySet[Any, Any], queue_id: int | None) -> WaitingAnswers:
    tasks = tasks_without_gold(item_ids, queue_id)
    agreed = tasks.filter(AGREED).values("item")
    unsettled = tasks.filter(TO_SETTLE).exclude(item__in=agreed)
    most = unsettled.values_list("queue").annotate(tasks=Count("pk")).order_by("-tasks", "queue").first()
    return WaitingAnswers(
        agreed=agreed,
        unsettled=unsettled.values("item").distinct().count() if most else 0,
        settle_url=reverse("annotations:adjudicate", args=[most[0]]) if most else "",
    )


def labels_were_sent(queue: Queue) -> bool:
    if queue.version is None or not queue.labels_traffic:
        return False
    return FinishedLabels(queue.version, queue=queue.pk).have_been_sent()
