"""Noting which slices people have worked on, so that a comparison can lead with them."""

from django.db import transaction

from analysis.models.slices import Slice
from analysis.models.targets import Target, Work
from analysis.queries.targets import ModelTargets
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


def note_work(user: User, target: Slice, work: Work) -> None:
    """The same work again keeps its date, unless there has been a run since."""
    require(user, target.project, Can.EDIT)
    last = target.targets.filter(work=work).last()
    if last is None or target.project.runs.filter(created_at__gt=last.created_at).exists():
        Target.objects.create(slice=target, work=work, created_by=user)


@transaction.atomic
def mark_target(user: User, target: Slice, is_target: bool) -> None:
    """For work that was done elsewhere. Taking the mark off also forgets the work that was noted here."""
    require(user, target.project, Can.EDIT)
    noted = ModelTargets(target.analysis.run).on(target)
    if bool(noted) == is_target:
        return
    if is_target:
        note_work(user, target, Work.MARKED)
    else:
        Target.objects.filter(pk__in=[each.pk for each in noted]).delete()
    summary = f"{'marked' if is_target else 'unmarked'} the slice “{target.name}” as a target"
    record(target.project, user, "slice.targeted", summary, slice=target.pk)
