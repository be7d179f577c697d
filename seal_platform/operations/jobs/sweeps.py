import time
from typing import Any

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.sweeping import Sweep, SweepParams, request_sweep
from seal_platform.operations.site_jobs import sweep_site

# After this long, a sweep lets the jobs that wait in its lane go first.
TURN_SECONDS = 10


class _TurnIsOver(Exception):
    pass


def run_sweep(context: JobContext[SweepParams]) -> dict[str, Any]:
    started = time.monotonic()
    waiting = Job.objects.filter(lane=context.job.lane, state=State.QUEUED).exclude(kind=SweepParams.kind)

    def between() -> None:
        context.progress()
        if time.monotonic() - started > TURN_SECONDS and waiting.exists():
            raise _TurnIsOver

    this = Sweep(between=between)
    try:
        sweep_site(this)
    except _TurnIsOver:
        request_sweep()
    return {"removed": +this.removed}


KINDS = [JobKind(SweepParams, run_sweep)]
