"""Long work that can stop anywhere lets the other jobs of its lane go first now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import Job, State

TURN_SECONDS = 10


class _TurnIsOver(Exception):
    pass


@contextmanager
def taking_turns(context: JobContext[Any], queue_again: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Yields a function to call between two steps. It ends the block once the turn is over and another job waits."""
    started = time.monotonic()
    waiting = Job.objects.filter(lane=context.job.lane, state=State.QUEUED).exclude(kind=context.job.kind)

    def between() -> None:
        context.progress()
        if time.monotonic() - started > TURN_SECONDS and waiting.exists():
            raise _TurnIsOver

    try:
        yield between
    except _TurnIsOver:
        queue_again()
