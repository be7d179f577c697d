from collections import Counter
from typing import Any

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.sweeping import Sweep, SweepParams, request_sweep
from seal_platform.jobs.turns import taking_turns
from seal_platform.operations.site_jobs import sweep_site


def run_sweep(context: JobContext[SweepParams]) -> dict[str, Any]:
    removed = Counter[str]()
    with taking_turns(context, request_sweep) as between:
        sweep_site(Sweep(between=between, removed=removed))
    return {"removed": +removed}


KINDS = [JobKind(SweepParams, run_sweep)]
