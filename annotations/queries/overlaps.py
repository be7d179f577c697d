"""Items that are in more than one queue."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.corpus.models.selections import Selection

MOST_NAMED = 3
NOT_ASKED = (Task.State.CHECK, Task.State.DROPPED)


@dataclass(frozen=True)
class Overlap:
    """Another queue, and how many of the items it has too."""

    queue: Queue
    items: int

    @property
    def warning(self) -> str:
        return (
            f"{self.items:,} of these items {'is' if self.items == 1 else 'are'} also in the queue “{self.queue}”. "
            "An item has one gold label, so where the two queues differ, you will have to settle it."
        )


def overlaps_of_selection(selection: Selection) -> list[Overlap]:
    """What a queue made from it would share with others."""
    return [] if selection.question else _overlaps(selection.project.queues.all(), selection.entries.values("item"))


def overlaps_of_queue(queue: Queue) -> list[Overlap]:
    items = queue.tasks.exclude(state__in=NOT_ASKED).values("item")
    return [] if queue.question else _overlaps(queue.project.queues.exclude(pk=queue.pk), items)


def _overlaps(queues: QuerySet[Queue], items: QuerySet[Any, Any]) -> list[Overlap]:
    """The largest first. A queue that asks a question is left out, since its answers never become gold."""
    rivals = queues.exclude(kind=Queue.Kind.IMPORTED).select_related("selection")
    by_id = {queue.pk: queue for queue in rivals if not queue.question}
    will_have_answers = Q(answered__gt=0) | ~Q(queue__state=Queue.State.CLOSED)
    shared = Task.objects.filter(will_have_answers, queue__in=by_id, item__in=items).exclude(state__in=NOT_ASKED)
    counts = shared.values_list("queue").annotate(items=Count("pk")).order_by("-items", "-queue_id")
    return [Overlap(by_id[queue], count) for queue, count in counts[:MOST_NAMED]]
