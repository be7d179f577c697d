"""What administrators ask of the whole site, and follow as jobs."""

from dataclasses import dataclass

from django.db import transaction

from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.lifecycle import request_cancel
from seal_platform.jobs.models import ACTIVE, Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.jobs.sweeping import Sweep, request_sweep, sweep
from seal_platform.operations.backups import backup_folder, default_path, remove_drafts
from seal_platform.projects.access import require_admin
from seal_platform.projects.models import User

SITE_JOBS = Job.objects.filter(project=None).order_by("-pk")


@dataclass(frozen=True, kw_only=True)
class BackupParams(JobParams):
    kind = "backup"
    lane = Lane.FILES

    # The file's name in the worker's backup folder.
    name: str


@transaction.atomic
def start_backup(admin: User) -> Job:
    """While one is being made, asking again gives that one."""
    require_admin(admin)
    active = SITE_JOBS.filter(kind=BackupParams.kind, state__in=ACTIVE, cancel_requested=False).first()
    return active or enqueue(BackupParams(name=default_path("seal").name), None, admin, "Backing up the site")


def start_sweep(admin: User) -> Job:
    require_admin(admin)
    return request_sweep()


def cancel_site_job(admin: User, job: Job) -> None:
    require_admin(admin)
    request_cancel(job)
    job.refresh_from_db()


def sweep_site(this: Sweep) -> None:
    sweep(this)
    this.removed["files"] += remove_drafts(backup_folder(), before=this.idle_since)
