from seal_platform.corpus.actions.indexing import IndexParams, build_index, request_indexing
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.turns import taking_turns


def index_texts(job: JobContext[IndexParams]) -> None:
    with taking_turns(job, request_indexing) as between:
        build_index(between)


KINDS = [JobKind(IndexParams, index_texts)]
