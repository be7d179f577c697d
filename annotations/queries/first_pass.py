from django.db.models import Count, Prefetch, QuerySet

from annotations.models.queues import Queue
from annotations.models.tasks import Rewording, Task


def sentences(queue: Queue) -> QuerySet[Task]:
    """In order, with who reworded or added each."""
    rewordings = Prefetch("rewordings", Rewording.objects.select_related("before", "user"))
    tasks = queue.tasks.exclude(state=Task.State.CHECK)
    return tasks.select_related("item").prefetch_related(rewordings).order_by("priority")


def sentence_counts(queue: Queue) -> dict[str, int]:
    counts = dict(queue.tasks.values_list("state").annotate(Count("pk")))
    return {state: counts.get(state, 0) for state in ("proposed", "kept", "dropped")}
