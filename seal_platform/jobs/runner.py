"""Runs a claimed job in this process."""

import errno
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone

from seal_platform.errors import REFUSALS
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import running_job
from seal_platform.jobs.context import Interrupted, JobContext, Observer, Suspended
from seal_platform.jobs.kinds import job_kinds
from seal_platform.jobs.models import ACTIVE, Job, Lane, State

logger = logging.getLogger(__name__)


def run_job(job: Job, observer: Observer | None = None) -> None:
    row = lifecycle.held(job)
    logger.info("Job %s (%s) started", job.pk, job.kind)
    outer = running_job.set(job)
    try:
        with _heartbeat(job):
            result = job_kinds()[job.kind].run(JobContext(job, observer))
        lifecycle.succeed(job, result or {})
        logger.info("Job %s (%s) is done", job.pk, job.kind)
    except Suspended:
        pass
    except Interrupted:
        lifecycle.stop(row, State.CANCELLED)
    except KeyboardInterrupt:
        lifecycle.stop(row, State.CANCELLED)
        raise
    except REFUSALS as refusal:
        lifecycle.stop(row, State.FAILED, str(refusal))
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.kind)
        if isinstance(error, OperationalError | InterfaceError) and not _disk_is_full(error):
            connection.close_if_unusable_or_obsolete()
            lifecycle.crashed(job, f"The database could not be used: {error}.")
        else:
            lifecycle.stop(row, State.FAILED, _explain(error))
    finally:
        running_job.reset(outer)


def _disk_is_full(error: Exception) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The job ran out of memory. Try a smaller file or model, or a worker with more memory."
    if _disk_is_full(error):
        return "The disk is full. Free some space, then try again."
    return f"The job stopped on an unexpected error ({type(error).__name__}: {error}). The worker's log has details."


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(settings.SEAL_JOB_TIMEOUT / 6):
            with suppress(DatabaseError, InterfaceError):
                lifecycle.held(job).update(heartbeat_at=timezone.now())
            connection.close()

    # Inside a caller's transaction no other connection can see the job, let alone take it over.
    if not connection.in_atomic_block:
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def drain(among: QuerySet[Job], lanes: Sequence[str] = Lane.values, observer: Observer | None = None) -> None:
    """Run jobs here, with those that they start, until none is left. Waits for any that a worker took first."""
    among = among.filter(lane__in=lanes)
    while among.filter(state__in=ACTIVE).exists():
        if job := lifecycle.claim(among):
            run_job(job, observer)
        else:
            time.sleep(0.2)
            lifecycle.recover()
