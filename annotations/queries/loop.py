from django.urls import reverse

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.queues import progress_by
from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_platform.web.tags import count


def step(project: Project) -> Step:
    queues = list(project.queues.exclude(state=Queue.State.FILLING))
    if not queues:
        url = reverse("annotations:queue-new", args=[project.pk])
        return Step("", "Label or check items together", "Start a review", url)
    progress = progress_by("queue", Task.objects.filter(queue__in=queues))
    finished = sum(each.finished for each in progress.values())
    figure, caption = f"{finished:,}", f"of {sum(each.items for each in progress.values()):,} items reviewed"
    for queue in queues:
        state = progress[queue.pk]
        if queue.state == Queue.State.FIRST_PASS:
            return Step(figure, caption, "Check the sentences", reverse("annotations:first-pass", args=[queue.pk]))
        # A ranked label check is meant to be left once it stops finding errors, so it asks only to be begun.
        is_begun_check = queue.kind == Queue.Kind.VERDICT and state.finished
        if queue.state == Queue.State.OPEN and state.finished < state.items and not is_begun_check:
            return Step(figure, caption, "Continue the review", queue.get_absolute_url())
        if state.agreed or state.stale:
            return Step(figure, caption, "Turn answers into gold", reverse("annotations:gold", args=[queue.pk]))
        if state.to_settle and not queue.question:
            action = f"Settle {count(state.to_settle, 'item')}"
            return Step(figure, caption, action, reverse("annotations:adjudicate", args=[queue.pk]))
    return Step(figure, caption)
