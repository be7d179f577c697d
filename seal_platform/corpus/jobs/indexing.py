from typing import Any

from seal_platform.corpus.actions.indexing import IndexParams, build_index, request_indexing
from seal_platform.corpus.text_index import engine
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.turns import taking_turns


def index_texts(job: JobContext[IndexParams]) -> dict[str, Any]:
    if obstacle := engine().obstacle():
        return {"warnings": [obstacle]}
    with taking_turns(job, request_indexing) as between:
        build_index(between)
    return {}


KINDS = [JobKind(IndexParams, index_texts)]
