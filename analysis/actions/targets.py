"""Noting which slices people have worked on, so that a comparison can lead with them."""

from analysis.models.slices import Slice
from analysis.models.targets import Target, Work
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User


def note_work(user: User, target: Slice, work: Work) -> None:
    """The same work again keeps its first date."""
    require(user, target.project, Can.EDIT)
    Target.objects.get_or_create(slice=target, work=work, defaults={"created_by": user})
