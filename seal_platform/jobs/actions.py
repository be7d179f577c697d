from contextvars import ContextVar

from seal_platform.jobs.broker import announce
from seal_platform.jobs.lifecycle import request_cancel
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User

running_job: ContextVar[Job | None] = ContextVar("running_job", default=None)


def enqueue(params: JobParams, project: Project | None, user: User | None, title: str) -> Job:
    """Store a job. Call it inside the transaction that makes what the job needs; workers see both or neither."""
    job = Job.objects.create(
        kind=params.kind,
        lane=params.lane,
        project=project,
        created_by=user,
        title=title[:300],
        params=params.to_json(),
        follows=running_job.get() if project else None,
    )
    announce(job)
    return job


def enqueue_once(params: JobParams, project: Project | None, user: User | None, title: str) -> Job:
    """Like `enqueue`, unless the same job is already waiting to start."""
    waiting = Job.objects.filter(kind=params.kind, project=project, state=State.QUEUED)
    stored = params.to_json()
    same = next((job for job in waiting if job.params == stored), None)
    return same or enqueue(params, project, user, title)


def cancel_job(user: User, job: Job) -> None:
    assert job.project
    require(user, job.project, Can.EDIT)
    if job.is_active:
        record(job.project, user, "job.cancelled", f"cancelled “{job.title}”")
        request_cancel(job)
    job.refresh_from_db()
