from collections.abc import Sequence
from typing import Any

from django.db import transaction

from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require, require_whole_account
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.models import Membership, Mode, Project, Role, User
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
    if changes.get("mode", project.mode) != project.mode and project.items.exists():
        raise Conflict("The label mode cannot change once a project holds data: it would change what its labels mean.")
    for field, value in changes.items():
        setattr(project, field, value)
    project.save()
    record(project, user, "project.changed", "changed the project's settings", **changes)
    return project


@transaction.atomic
def delete_project(user: User, project: Project) -> None:
    require(user, project, Can.MANAGE)
    record(None, user, "project.deleted", f"deleted the project {project.name}")
    project.delete()
