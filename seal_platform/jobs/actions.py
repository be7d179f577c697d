from contextvars import ContextVar
from typing import Any

from seal_platform.jobs.broker import announce
from seal_platform.jobs.kinds import job_kinds
from seal_platform.jobs.lifecycle import request_cancel
from seal_platform.jobs.models import Job, State
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User

running_job: ContextVar[Job | None] = ContextVar("running_job", default=None)


def enqueue(kind: str, project: Project, user: User | None, title: str, /, **params: Any) -> Job:
    """Store a job. Call it inside the transaction that makes what the job needs; workers see both or neither."""
    lane = job_kinds()[kind].lane
    job = Job.objects.create(
        kind=kind,
        lane=lane,
        project=project,
        created_by=user,
        title=title[:300],
        params=params,
        follows=running_job.get(),
    )
    announce(job)
    return job


def enqueue_once(kind: str, project: Project, user: User | None, title: str, /, **params: Any) -> Job:
    """Like `enqueue`, unless the same job is already waiting to start."""
    waiting = Job.objects.filter(kind=kind, project=project, state=State.QUEUED)
    same = next((job for job in waiting if job.params == params), None)
    return same or enqueue(kind, project, user, title, **params)


def cancel_job(user: User, job: Job) -> None:
    require(user, job.project, Can.EDIT)
    if job.is_active:
        record(job.project, user, "job.cancelled", f"cancelled “{job.title}”")
        request_cancel(job)
    job.refresh_from_db()
