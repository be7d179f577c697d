"""Runs a claimed job in this process."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet
from django.utils import timezone

from seal_platform.errors import REFUSALS
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import running_job
from seal_platform.jobs.context import Interrupted, Suspended
from seal_platform.jobs.heartbeat import heartbeat
from seal_platform.jobs.models import ACTIVE, Job, Lane, State
from seal_platform.jobs.registry import Observer, job_kinds
from seal_platform.web.outages import DISK_FULL, database_is_away, disk_is_full, refers_to_deleted_row

logger = logging.getLogger(__name__)


def run_job(job: Job, observer: Observer | None = None) -> None:
    row = lifecycle.held(job)
    logger.info("Job %s (%s) started", job.pk, job.kind)
    outer = running_job.set(job)
    try:
        with heartbeat(lambda: row.update(heartbeat_at=timezone.now())):
            result = job_kinds()[job.kind].start(job, observer)
        lifecycle.succeed(job, result or {})
        logger.info("Job %s (%s) is done", job.pk, job.kind)
    except Suspended:
        pass
    except Interrupted:
        lifecycle.stop(row, State.CANCELLED)
    except KeyboardInterrupt:
        lifecycle.stop(row, State.CANCELLED)
        raise
    except Exception as error:
        _handle(job, error)
    finally:
        running_job.reset(outer)


def _handle(job: Job, error: Exception) -> None:
    row = lifecycle.held(job)
    if database_is_away(error):
        logger.warning("Job %s (%s) could not use the database", job.pk, job.kind, exc_info=error)
        connection.close()
        # If it is still away, the job's heartbeat runs out, and a worker takes it back then.
        with suppress(DatabaseError, InterfaceError):
            lifecycle.crashed(job, f"The database could not be used: {error}.")
    elif not row.filter(cancel_requested=False).exists():
        # Deleting something cancels its jobs, which may stumble over the gap before they next look.
        lifecycle.stop(row, State.CANCELLED)
    elif isinstance(error, REFUSALS):
        lifecycle.stop(row, State.FAILED, str(error))
    else:
        logger.error("Job %s (%s) failed", job.pk, job.kind, exc_info=error)
        lifecycle.stop(row, State.FAILED, _explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, ObjectDoesNotExist) or refers_to_deleted_row(error):
        return "Something that this job needed was deleted while it ran."
    # torch reports it as a RuntimeError.
    if isinstance(error, MemoryError) or "allocate memory" in str(error) or "out of memory" in str(error):
        return "The job ran out of memory. Try a smaller file or model, or a worker with more memory."
    if disk_is_full(error):
        return DISK_FULL
    return f"The job stopped on an unexpected error ({type(error).__name__}: {error}). The worker's log has details."


def drain(among: QuerySet[Job], lanes: Sequence[str] = Lane.values, observer: Observer | None = None) -> None:
    """Run jobs here, with those that they start, until none is left. Waits for any that a worker took first."""
    among = among.filter(lane__in=lanes)
    while among.filter(state__in=ACTIVE).exists():
        if job := lifecycle.claim(among):
            run_job(job, observer)
        else:
            time.sleep(0.2)
            lifecycle.recover()
