"""Every change of a job's state. Each is a conditional UPDATE, so of two racing processes one wins."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from seal_platform.jobs.broker import announce
from seal_platform.jobs.models import ACTIVE, Job, State
from seal_platform.jobs.registry import job_kinds

logger = logging.getLogger(__name__)

MAX_CRASHES = 3


def held(job: Job) -> QuerySet[Job]:
    """The job's row, as long as this attempt is the one that runs it."""
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)


def claim(among: QuerySet[Job]) -> Job | None:
    for pk, attempt in among.filter(state=State.QUEUED).order_by("pk").values_list("pk", "attempt")[:10]:
        now = timezone.now()
        unclaimed = Job.objects.filter(pk=pk, attempt=attempt, state=State.QUEUED)
        if unclaimed.update(state=State.RUNNING, attempt=attempt + 1, heartbeat_at=now, stage_started_at=now):
            return Job.objects.filter(pk=pk, attempt=attempt + 1).first()
    return None


def _requeue(row: QuerySet[Job], job: Job, **changes: Any) -> None:
    if row.update(state=State.QUEUED, announced_at=timezone.now(), **changes):
        announce(job)


@transaction.atomic
def succeed(job: Job, result: dict[str, Any]) -> None:
    finished = held(job).update(state=State.DONE, result=result, fraction=1, finished_at=timezone.now())
    if finished and job.parent_id:
        # Locked, or the last two shards could each see the other still running.
        parent = Job.objects.select_for_update().get(pk=job.parent_id)
        if not parent.shards.exclude(state=State.DONE).exists():
            _requeue(Job.objects.filter(pk=parent.pk, state=State.WAITING), parent)


def stop(row: QuerySet[Job], state: State, error: str = "") -> None:
    """End the job in `row` as failed or cancelled, with its shards and its parent, and clean up after it."""
    job = row.first()
    storable = error.replace("\0", "").encode(errors="replace").decode()
    if job is None or not row.update(state=state, error=storable, finished_at=timezone.now()):
        return
    job.state, job.error = state, storable
    for shard in job.shards.filter(state__in=ACTIVE):
        request_cancel(shard)
    if job.parent_id:
        stop(Job.objects.filter(pk=job.parent_id, state=State.WAITING), state, error)
    if kind := job_kinds().get(job.kind):
        try:
            kind.clean_up_after(job)
        except Exception:
            logger.exception("Cleaning up after job %s failed", job.pk)


def request_cancel(job: Job) -> None:
    """A running job stops at its next report of progress; any other stops now."""
    Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(cancel_requested=True)
    stop(Job.objects.filter(pk=job.pk, state__in=(State.QUEUED, State.WAITING)), State.CANCELLED)


def crashed(job: Job, cause: str) -> None:
    """The job's process is gone. Start again from the checkpoint, but not for ever."""
    if (cancelled := held(job).filter(cancel_requested=True)).exists():
        stop(cancelled, State.CANCELLED)
        return
    gave_up = f"{cause} This happened {MAX_CRASHES} times, so the job was given up."
    stop(held(job).filter(crashes__gte=MAX_CRASHES - 1), State.FAILED, gave_up)
    _requeue(held(job), job, crashes=F("crashes") + 1)
    logger.warning("Job %s (%s) was interrupted. %s", job.pk, job.kind, cause)


def hand_back(job: Job) -> None:
    """The worker is shutting down, which is not the job's fault."""
    _requeue(held(job), job)


def recover() -> None:
    """Take jobs back from dead workers, and announce again those that the broker may have lost."""
    long_ago = timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT)
    for job in Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=long_ago):
        crashed(job, "Its worker stopped answering.")
    # A process can die between ending a shard and ending the job that waits for it.
    for shard in Job.objects.filter(state__in=(State.FAILED, State.CANCELLED), parent__state=State.WAITING):
        stop(Job.objects.filter(shards=shard, state=State.WAITING), State(shard.state), shard.error)
    if settings.CELERY_BROKER_URL:
        for job in Job.objects.filter(state=State.QUEUED, announced_at__lt=long_ago):
            _requeue(Job.objects.filter(pk=job.pk, state=State.QUEUED), job)
