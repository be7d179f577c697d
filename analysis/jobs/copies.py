from analysis.actions.copies import search_copies
from analysis.models.copies import CopySearchParams
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def find_copies(context: JobContext[CopySearchParams]) -> None:
    search_copies(context.project, lambda done, total: context.progress(done, total, "Comparing the texts"))


KINDS = [JobKind(CopySearchParams, find_copies)]
