"""What a request does itself for a small queue."""

from typing import Any

from django.urls import reverse

from annotations.actions import calculations, gold, past_work
from annotations.models.queues import Queue
from seal_platform.errors import NotFound
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Job, Lane


def _queue(context: JobContext) -> Queue:
    queue = Queue.objects.filter(pk=context.params["queue"]).first()
    if queue is None:
        raise NotFound("The queue was deleted.")
    return queue


def calculate(context: JobContext) -> None:
    context.progress(note="Comparing everyone’s answers")
    calculations.calculate_and_store(_queue(context), context.params["name"])


def apply_rule(context: JobContext) -> dict[str, Any]:
    queue = _queue(context)
    assert context.user
    context.progress(note="Reading the answers")
    result = gold.apply_rule(context.user, queue, **context.params["choice"], progress=context.progress)
    return {"counts": result.counts, "url": reverse("annotations:gold", args=[queue.pk])}


def gather_past_work(context: JobContext) -> dict[str, Any]:
    queue = _queue(context)
    past_work.fill(queue, context.progress)
    return {"url": queue.get_absolute_url()}


def discard_past_work(job: Job) -> None:
    for queue in Queue.objects.filter(pk=job.params["queue"], state=Queue.State.FILLING):
        past_work.discard(queue)


KINDS = {
    calculations.JOB: JobKind(calculate, Lane.SHORT),
    gold.JOB: JobKind(apply_rule, Lane.FILES),
    past_work.JOB: JobKind(gather_past_work, Lane.FILES, discard_past_work),
}
