"""What a request does itself for a small queue."""

from typing import Any

from django.urls import reverse

from annotations.actions import calculations, gold, past_work
from annotations.actions.deletion import discard_queue
from annotations.models.queues import Queue
from seal_platform.errors import NotFound
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def _queue(pk: int) -> Queue:
    queue = Queue.objects.filter(pk=pk).first()
    if queue is None:
        raise NotFound("The queue was deleted.")
    return queue


def calculate(context: JobContext[calculations.CalculationParams]) -> None:
    context.progress(note="Comparing everyone’s answers")
    calculations.calculate_and_store(_queue(context.params.queue), context.params.name)


def apply_rule(context: JobContext[gold.RuleParams]) -> dict[str, Any]:
    queue = _queue(context.params.queue)
    assert context.user
    context.progress(note="Reading the answers")
    result = gold.apply_rule(context.user, queue, **context.params.choice, progress=context.progress)
    return {"counts": result.counts, "url": reverse("annotations:gold", args=[queue.pk])}


def gather_past_work(context: JobContext[past_work.PastWorkParams]) -> dict[str, Any]:
    queue = _queue(context.params.queue)
    past_work.fill(queue, context.progress)
    return {"url": queue.get_absolute_url()}


def discard_past_work(params: past_work.PastWorkParams) -> None:
    for queue in Queue.objects.filter(pk=params.queue, state=Queue.State.FILLING):
        discard_queue(queue)


KINDS = [
    JobKind(calculations.CalculationParams, calculate),
    JobKind(gold.RuleParams, apply_rule),
    JobKind(past_work.PastWorkParams, gather_past_work, cleanup=discard_past_work),
]
