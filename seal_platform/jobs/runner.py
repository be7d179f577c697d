"""Runs a claimed job in this process."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet
from django.utils import timezone

from seal_platform.errors import REFUSALS
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import running_job
from seal_platform.jobs.context import Interrupted, Suspended
from seal_platform.jobs.models import ACTIVE, Job, Lane, State
from seal_platform.jobs.registry import Observer, job_kinds
from seal_platform.web.outages import DISK_FULL, database_is_away, disk_is_full

logger = logging.getLogger(__name__)


def run_job(job: Job, observer: Observer | None = None) -> None:
    row = lifecycle.held(job)
    logger.info("Job %s (%s) started", job.pk, job.kind)
    outer = running_job.set(job)
    try:
        with _heartbeat(job):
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
    except REFUSALS as refusal:
        lifecycle.stop(row, State.FAILED, str(refusal))
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.kind)
        if database_is_away(error):
            connection.close()
            # If it is still away, the job's heartbeat runs out, and a worker takes it back then.
            with suppress(DatabaseError, InterfaceError):
                lifecycle.crashed(job, f"The database could not be used: {error}.")
        else:
            lifecycle.stop(row, State.FAILED, _explain(error))
    finally:
        running_job.reset(outer)


def _explain(error: Exception) -> str:
    # torch reports it as a RuntimeError.
    if isinstance(error, MemoryError) or "allocate memory" in str(error) or "out of memory" in str(error):
        return "The job ran out of memory. Try a smaller file or model, or a worker with more memory."
    if disk_is_full(error):
        return DISK_FULL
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
