from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from seal_platform.jobs.models import ACTIVE, Job, Worker
from seal_platform.projects.models import Project


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT / 2))


def jobs_of(project: Project) -> QuerySet[Job]:
    """Newest first, without shards."""
    return project.jobs.filter(parent=None).order_by("-pk")


def active_jobs(project: Project) -> QuerySet[Job]:
    return jobs_of(project).filter(state__in=ACTIVE)
