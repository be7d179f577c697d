from typing import cast

from seal_platform.corpus.actions.label_changes import CatchUpParams
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.actions.label_changes import carry_everywhere
from seal_platform.projects.actions.labels import lock_labels
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import User


def catch_up(job: JobContext[CatchUpParams]) -> None:
    with job.commit():
        lock_labels(job.project)
        carry_everywhere(Relabelling.catching_up(job.project, cast(User, job.user)))


KINDS = [JobKind(CatchUpParams, catch_up)]
