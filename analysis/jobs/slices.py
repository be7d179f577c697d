from analysis.actions.slices import DescriptionParams, from_description
from analysis.queries.analyses import ANALYSES
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find


def describe(context: JobContext[DescriptionParams]) -> dict[str, object]:
    wanted = context.params
    context.progress(note="Finding and testing its rows")
    assert context.user is not None
    made = from_description(context.user, find(ANALYSES, wanted.analysis), wanted.description, wanted.breadth)
    return {"slice": made.pk, "url": made.get_absolute_url(), "next_job": None}


KINDS = [JobKind(DescriptionParams, describe)]
