"""Lets a command run a project's jobs itself, with progress on standard error."""

from collections.abc import Sequence

from django.db.models import Max, QuerySet
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from seal_platform.errors import Refusal
from seal_platform.jobs.lifecycle import request_cancel
from seal_platform.jobs.models import ACTIVE, Job, Lane, State
from seal_platform.jobs.runner import drain
from seal_platform.projects.models import Project, User


def jobs_from_now(project: Project, user: User) -> QuerySet[Job]:
    """Those that this person starts hereafter. The rest of a team's work is not the command's to run or cancel."""
    return project.jobs.filter(created_by=user, pk__gt=project.jobs.aggregate(last=Max("pk"))["last"] or 0)


def run_jobs(among: QuerySet[Job], console: Console, lanes: Sequence[str] = Lane.values) -> None:
    """Return when none of these is left in these lanes. If work that matters failed, refuse with its reason."""
    first = among.filter(state__in=ACTIVE).order_by("pk").first()
    if first is None:
        return
    jobs = among.filter(pk__gte=first.pk)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    # Standard output is left alone: it may be carrying JSON.
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    task = bars.add_task(first.title, total=None)
    last_title = ""

    def show(job: Job, fraction: float | None, note: str) -> None:
        nonlocal last_title
        bars.update(task, description=note or job.title, completed=fraction or 0, total=1)
        if job.title != last_title:
            console.print(job.title, style="dim", soft_wrap=True)
        last_title = job.title

    try:
        with bars:
            drain(jobs, lanes, show)
    except KeyboardInterrupt:
        for job in jobs.filter(state__in=ACTIVE):
            request_cancel(job)
        raise
    for job in jobs.filter(parent=None, state__in=(State.FAILED, State.CANCELLED)).order_by("pk"):
        if job.lane != Lane.BACKGROUND:
            raise Refusal(job.error or f"“{job.title}” was cancelled.")
        console.print(f"{job.title}: {job.error or job.state}", style="yellow")
