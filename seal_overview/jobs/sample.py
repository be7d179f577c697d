from typing import Any

from seal_overview.sample import SampleParams
from seal_overview.sample.building import Builder
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def build_sample(context: JobContext[SampleParams]) -> dict[str, Any]:
    Builder(context).build()
    # The suites' builds go on in the background, and the visitor does not wait for them.
    return {"url": context.project.get_absolute_url(), "next_job": None}


KINDS = [JobKind(SampleParams, build_sample)]
