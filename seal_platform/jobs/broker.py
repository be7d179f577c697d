"""Tells Celery's workers about a job. Without a broker the workers poll, and there is nothing to tell."""

import logging

from django.conf import settings
from django.db import transaction

from seal_platform.jobs.models import Job

logger = logging.getLogger(__name__)


def announce(job: Job) -> None:
    if settings.CELERY_BROKER_URL:
        transaction.on_commit(lambda: _send(job))


def _send(job: Job) -> None:
    from kombu.exceptions import OperationalError

    from seal_platform.celery import RUN_JOB, app

    try:
        app.send_task(RUN_JOB, args=[job.pk], queue=job.lane, retry=False)
    except OperationalError as error:
        logger.warning("Job %s is stored, and will be announced when the broker is back: %s", job.pk, error)
