"""Jobs take turns at an endpoint, so that its limit on calls holds across all workers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F

from analysis.models.endpoints import Endpoint, EndpointTurn
from seal_platform.jobs import lifecycle
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import State
from seal_platform.projects.access import find

POLL_SECONDS = 0.1
# A waiting job may be holding the only worker that could notice that the job ahead of it has died.
POLLS_PER_RECOVERY = 50


@contextmanager
def turn_at(endpoint: Endpoint, context: JobContext[Any]) -> Iterator[None]:
    """Wait for the jobs that asked earlier. A place lapses with the attempt that took it."""
    standing = EndpointTurn.objects.filter(endpoint=endpoint, job__state=State.RUNNING, attempt=F("job__attempt"))
    with transaction.atomic():
        # Locked, so that places become visible in the order of their ids.
        find(Endpoint.objects.select_for_update(), endpoint.pk)
        endpoint.turns.exclude(pk__in=standing.exclude(job=context.job).values("pk")).delete()
        place = EndpointTurn.objects.create(endpoint=endpoint, job=context.job, attempt=context.job.attempt)
    try:
        polls = 0
        while standing.filter(pk__lt=place.pk).exists():
            context.stop_if_cancelled()
            time.sleep(POLL_SECONDS)
            polls += 1
            if polls % POLLS_PER_RECOVERY == 0:
                lifecycle.recover()
        # A worker that was given up for dead has lost its place.
        context.stop_if_cancelled()
        yield
    finally:
        place.delete()
