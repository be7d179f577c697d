"""Every change of a job's state. Each is a conditional UPDATE, so of two racing processes one wins."""

import logging
from datetime import datetime, timedelta
from typing import Any, cast

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from seal_platform.jobs.broker import announce
from seal_platform.jobs.models import ACTIVE, Job, State
from seal_platform.jobs.registry import job_kinds

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
# After each silence the job is given twice as long, so on a machine that is only slow it gets to finish.
MAX_SILENCES = 6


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
    if job is None or not row.update(state=state, error=storable, finished_at=timezone.now(), needs_cleanup=True):
        return
    job.state, job.error = state, storable
    for shard in job.shards.filter(state__in=ACTIVE):
        request_cancel(shard)
    if job.parent_id:
        stop(Job.objects.filter(pk=job.parent_id, state=State.WAITING), state, error)
    clean_up(job)


def clean_up(job: Job) -> None:
    """If this fails or its process is killed, the job stays marked, and the sweeper tries again."""
    try:
        if kind := job_kinds().get(job.kind):
            kind.clean_up_after(job)
        Job.objects.filter(pk=job.pk).update(needs_cleanup=False)
    except Exception:
        logger.exception("Cleaning up after job %s failed", job.pk)


def request_cancel(job: Job) -> None:
    """A running job stops at its next report of progress; any other stops now."""
    Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(cancel_requested=True)
    stop(Job.objects.filter(pk=job.pk, state__in=(State.QUEUED, State.WAITING)), State.CANCELLED)


def cancel_all(jobs: QuerySet[Job]) -> None:
    """Before deleting what they work on. A job that is just finishing may start another, so it looks again."""
    while active := list(jobs.filter(state__in=ACTIVE, cancel_requested=False)):
        for job in active:
            request_cancel(job)


def crashed(job: Job, cause: str) -> None:
    """The job's process is gone. Start again from the checkpoint, but not for ever."""
    for ended in Job.objects.filter(pk=job.pk, needs_cleanup=True):
        clean_up(ended)
    if (cancelled := held(job).filter(cancel_requested=True)).exists():
        stop(cancelled, State.CANCELLED)
        return
    gave_up = f"{cause} This happened {MAX_CRASHES} times, so the job was given up."
    stop(held(job).filter(crashes__gte=MAX_CRASHES - 1), State.FAILED, gave_up)
    _requeue(held(job), job, crashes=F("crashes") + 1)
    logger.warning("Job %s (%s) was interrupted. %s", job.pk, job.kind, cause)


def _take_back(job: Job) -> None:
    """Its heartbeat has stopped. If it beats again before this is stored, it keeps the job."""
    silent = held(job).filter(heartbeat_at=job.heartbeat_at)
    stop(silent.filter(cancel_requested=True), State.CANCELLED)
    gave_up = f"Its worker stopped answering. This happened {MAX_SILENCES} times, so the job was given up."
    stop(silent.filter(silences__gte=MAX_SILENCES - 1), State.FAILED, gave_up)
    _requeue(silent, job, silences=F("silences") + 1)
    logger.warning("Job %s (%s) was interrupted. Its worker stopped answering.", job.pk, job.kind)


def hand_back(job: Job) -> None:
    """The worker is shutting down, which is not the job's fault."""
    _requeue(held(job), job)


def recover() -> None:
    """Take jobs back from dead workers, and announce again those that the broker may have lost."""
    timeout = timedelta(seconds=settings.SEAL_JOB_TIMEOUT)
    long_ago = timezone.now() - timeout
    for job in Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=long_ago):
        if job.cancel_requested or cast(datetime, job.heartbeat_at) < timezone.now() - timeout * 2**job.silences:
            _take_back(job)
    # A process can die between ending a shard and ending the job that waits for it.
    for shard in Job.objects.filter(state__in=(State.FAILED, State.CANCELLED), parent__state=State.WAITING):
        stop(Job.objects.filter(shards=shard, state=State.WAITING), State(shard.state), shard.error)
    if settings.CELERY_BROKER_URL:
        for job in Job.objects.filter(state=State.QUEUED, announced_at__lt=long_ago):
            _requeue(Job.objects.filter(pk=job.pk, state=State.QUEUED), job)
