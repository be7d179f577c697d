"""The sweeper, which removes what has been deleted, and what killed work has left behind.

It is told nothing: it finds its work in the database and the storage. So it can stop anywhere, and the next goes on.
"""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.utils import timezone

from seal_platform.deleting import delete_in_batches, persistently
from seal_platform.events import AppEvent
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import ACTIVE, Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.jobs.stray_files import remove_stray_files, remove_unused_artifacts
from seal_platform.projects.models import Project

logger = logging.getLogger(__name__)

SWEEP_EVERY = timedelta(hours=1)
# What is younger than this may belong to work that is still going on.
GRACE = timedelta(hours=1)
# A request removes up to this many rows itself.
FEW_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class SweepParams(JobParams):
    kind = "sweep"
    lane = Lane.FILES


@dataclass(frozen=True, kw_only=True)
class Sweep:
    # Unfinished work that has shown no sign of life since then is abandoned.
    idle_since: datetime = field(default_factory=lambda: timezone.now() - GRACE)
    # Called between two batches. It may raise, to end the sweep.
    between: Callable[[], None] = lambda: None
    # Also remove the stray files that another database, or an earlier release, wrote to this storage.
    all_files: bool = False
    removed: Counter[str] = field(default_factory=Counter)


# Each app removes what is left over of its own.
sweeping: AppEvent[[Sweep]] = AppEvent()


def request_sweep() -> Job:
    return enqueue_once(SweepParams(), None, None, "Removing what was deleted")


def sweep_if_due() -> None:
    sweeps = Job.objects.filter(kind=SweepParams.kind, project=None)
    if not sweeps.filter(created_at__gt=timezone.now() - SWEEP_EVERY).exists():
        request_sweep()


def remove_soon(remove: Callable[[], None], *, now: bool) -> None:
    """For something that is hidden already, and that the sweeper would find. It is called unless `remove` finishes."""
    finished = False
    try:
        if now:
            remove()
            finished = True
    except DatabaseError as error:
        logger.warning("What was deleted is left for the sweeper: %s", error)
    finally:
        if not finished:
            request_sweep()


def after_project_deleted(project: Project, wait: bool) -> None:
    _stop_jobs(project)
    is_small = not project.items.all()[FEW_ROWS:].exists()
    remove_soon(lambda: delete_in_batches(Project.stored.filter(pk=project.pk)), now=wait or is_small)


def _stop_jobs(project: Project) -> None:
    """They need no cleaning up after, since all that they made goes with the project."""
    jobs = project.jobs.filter(state__in=ACTIVE)
    persistently(lambda: jobs.update(cancel_requested=True))
    persistently(lambda: jobs.exclude(state=State.RUNNING).update(state=State.CANCELLED, finished_at=timezone.now()))


def sweep(this: Sweep) -> None:
    for project in Project.stored.exclude(deleted_at=None):
        _stop_jobs(project)
        delete_in_batches(Project.stored.filter(pk=project.pk), this.between)
        this.removed["projects"] += 1
    for job in Job.objects.filter(needs_cleanup=True):
        lifecycle.clean_up(job)
    sweeping.send(this)
    this.removed["files"] += remove_unused_artifacts(this.idle_since, this.between)
    this.removed["files"] += remove_stray_files(this.idle_since, this.between, of_any_site=this.all_files)
    earlier = Job.objects.filter(kind=SweepParams.kind, finished_at__lt=timezone.now() - SWEEP_EVERY)
    delete_in_batches(earlier, this.between)
