from typing import TypeVar

from django.utils import timezone

from seal_platform.corpus.models.datasets import Dataset
from seal_platform.errors import BadInput
from seal_platform.projects.actions.accounts import local_admin
from seal_platform.projects.models import Project, User

Named = TypeVar("Named", Dataset, Project)


def _described(each: Dataset | Project) -> str:
    place = f" in project {each.project_id}" if isinstance(each, Dataset) else ""
    return f"{each.name}{place}, {timezone.localtime(each.created_at):%Y-%m-%d %H:%M}"


def existing(model: type[Named], id_or_name: str) -> Named:
    """The project or dataset that a person names on the command line."""
    is_id = id_or_name.isdecimal() and len(id_or_name) < 18
    found = list(model.objects.filter(pk=id_or_name) if is_id else model.objects.filter(name=id_or_name))
    if len(found) == 1:
        return found[0]
    kind = model.__name__.lower()
    choices = ", ".join(f"{each.pk} ({_described(each)})" for each in found or model.objects.order_by("-pk")[:20])
    if found:
        raise BadInput(f"Several {kind}s are called “{id_or_name}”. Give the id of one: {choices}.")
    raise BadInput(f"There is no {kind} “{id_or_name}”." + (f" Choose from: {choices}." if choices else ""))


def owner_of(project: Project | None) -> User:
    """Whoever can run commands can write to the database, so they act as the project's owner."""
    owner = project and project.memberships.filter(role="owner", user__is_active=True).first()
    return owner.user if owner else local_admin()
