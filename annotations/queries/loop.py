from django.db.models import Count, Q
from django.urls import reverse

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.overlaps import NOT_ASKED
from annotations.queries.queues import progress_by
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.finished import FinishedLabels
from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_platform.web.tags import count


def step(project: Project) -> Step:
    queues = list(project.queues.exclude(state=Queue.State.FILLING).select_related("version__dataset", "selection"))
    if not queues:
        url = reverse("annotations:queue-new", args=[project.pk])
        return Step("", "Label or check items together", "Start a review", url)
    progress = progress_by("queue", Task.objects.filter(queue__in=queues))
    finished, asked = _count_items(queues)
    figure, caption = f"{finished:,}", f"of {count(asked, 'item')} reviewed"
    newest_of_traffic = next((queue for queue in queues if queue.labels_traffic), None)
    for queue in queues:
        state = progress[queue.pk]
        if queue.state == Queue.State.FIRST_PASS:
            return Step(figure, caption, "Check the sentences", reverse("annotations:first-pass", args=[queue.pk]))
        # A ranked label check is meant to be left once it stops finding errors, so it asks only to be begun.
        is_begun_check = queue.kind == Queue.Kind.VERDICT and state.finished
        if queue.state == Queue.State.OPEN and state.finished < state.items and not is_begun_check:
            return Step(figure, caption, "Continue the review", queue.get_absolute_url())
        if queue == newest_of_traffic and not state.stale and (url := _where_to_use_labels(queue)):
            return Step(figure, caption, "Use the finished labels", url)
        if state.agreed or state.stale:
            return Step(figure, caption, "Turn answers into gold", reverse("annotations:gold", args=[queue.pk]))
        if state.to_settle and not queue.question:
            action = f"Settle {count(state.to_settle, 'item')}"
            return Step(figure, caption, action, reverse("annotations:adjudicate", args=[queue.pk]))
    return Step(figure, caption)


def _count_items(queues: list[Queue]) -> tuple[int, int]:
    """The finished items, and those with the ones that still wait. An item that several queues hold counts once."""
    done = Q(state=Task.State.DONE)
    waiting = Q(queue__in=[queue for queue in queues if queue.state != Queue.State.CLOSED])
    tasks = Task.objects.filter(done | waiting, queue__in=queues).exclude(state__in=NOT_ASKED)
    counts = tasks.aggregate(finished=Count("item", distinct=True, filter=done), asked=Count("item", distinct=True))
    return counts["finished"], counts["asked"]


def _where_to_use_labels(queue: Queue) -> str:
    """The page that adds its labels to the training set, if some have yet to go there and the queue is not closed."""
    if queue.version is None or queue.state == Queue.State.CLOSED:
        return ""
    labels = FinishedLabels(queue.version, queue=queue.pk)
    return labels.url if labels.destinations(DatasetRole.TRAINING) and labels.sort().positions else ""
