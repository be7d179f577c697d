from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from seal_platform.deleting import persistently
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require, require_whole_account
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.events import holds_data, project_deleted
from seal_platform.projects.models import ApiToken, Invitation, Membership, Mode, Project, Role, SignInLink, User
from seal_platform.projects.presets import PRESETS


@transaction.atomic
def create_project(
    user: User, name: str, mode: str = "", labels: Sequence[str] = (), preset: str = "", **details: Any
) -> Project:
    """Create a project that `user` owns.

    With no labels and no preset, the first import brings the labels. `details` are `description` and `ordered`.
    """
    require_whole_account(user)
    chosen = PRESETS.get(preset)
    if preset and chosen is None:
        raise BadInput(f"There is no preset “{preset}”. Choose from: {', '.join(PRESETS)}.")
    if mode and mode not in Mode.values:
        raise BadInput(f"“{mode}” is not a label mode. Choose from: {', '.join(Mode.values)}.")
    if not name.strip():
        raise BadInput("A project needs a name.")
    details.setdefault("ordered", bool(chosen and chosen.ordered))
    mode = mode or (chosen.mode if chosen else Mode.SINGLE)
    project = Project.objects.create(name=name.strip()[:200], mode=mode, **details)
    Membership.objects.create(project=project, user=user, role=Role.OWNER)
    record(project, user, "project.created", "created the project")
    preset_labels = chosen.labels if chosen else ()
    add_labels(user, project, [*(label for label, _, _ in preset_labels), *labels])
    for label, group, description in preset_labels:
        project.labels.filter(name=label).update(group=group, description=description)
    return project


@transaction.atomic
def update_project(user: User, project: Project, **changes: Any) -> Project:
    """Change `name`, `description`, `mode` or `ordered`."""
    require(user, project, Can.MANAGE)
    if changes.get("mode", project.mode) != project.mode and holds_data.ask(project):
        raise Conflict("The label mode cannot change once a project holds data: it would change what its labels mean.")
    for field, value in changes.items():
        setattr(project, field, value)
    project.save(update_fields=list(changes))
    record(project, user, "project.changed", "changed the project's settings", **changes)
    return project


def delete_project(user: User, project: Project, *, wait: bool = False) -> None:
    """Nobody can reach it from now on, and its jobs stop. With `wait`, even a large one is removed here."""
    require(user, project, Can.MANAGE)

    def hide() -> None:
        if _hide(project):
            record(None, user, "project.deleted", f"deleted the project {project.name}")

    persistently(hide)
    project_deleted.send(project, wait)


def discard_project(project: Project) -> None:
    """Remove one that a command made for work which then failed."""
    persistently(lambda: _hide(project))
    project_deleted.send(project, True)


def _hide(project: Project) -> bool:
    """False if someone else was first."""
    was_there = Project.objects.filter(pk=project.pk).update(deleted_at=timezone.now())
    for way_in in (Membership, ApiToken, Invitation, SignInLink):
        way_in.objects.filter(project=project).delete()
    return bool(was_there)
