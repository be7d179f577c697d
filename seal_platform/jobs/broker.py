"""Tells Celery's workers about a job. Without a broker the workers poll, and there is nothing to tell."""

import logging
import time

from django.conf import settings
from django.db import transaction

from seal_platform.jobs.models import Job

logger = logging.getLogger(__name__)

# After a failure the broker is left alone for this long, or a request that queues ten jobs would wait ten times.
REST_SECONDS = 5
_failed_at = float("-inf")


def announce(job: Job) -> None:
    if settings.CELERY_BROKER_URL:
        transaction.on_commit(lambda: _send(job))


def _send(job: Job) -> None:
    from kombu.exceptions import OperationalError

    from seal_platform.celery import RUN_JOB, app, sender

    global _failed_at
    if time.monotonic() - _failed_at < REST_SECONDS:
        return
    try:
        with sender() as connection:
            app.send_task(RUN_JOB, args=[job.pk], queue=job.lane, retry=False, connection=connection)
    except OperationalError as error:
        _failed_at = time.monotonic()
        logger.warning("Job %s is stored, and will be announced when the broker is back: %s", job.pk, error)
