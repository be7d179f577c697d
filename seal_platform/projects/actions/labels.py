import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Label, Project, User

MAX_LABELS = 2000
MAX_LABEL_LENGTH = 200


def check_label_name(name: str) -> None:
    if not name.strip():
        raise BadInput("A label needs a name.")
    if len(name) > MAX_LABEL_LENGTH:
        raise BadInput(f"The label “{name[:40]}…” is longer than {MAX_LABEL_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise BadInput(f"The label {name!r} holds a line break or another control character.")


def in_project_order(project: Project, names: Iterable[str]) -> list[str]:
    """The same labels, once each and in the project's order, so that equal sets are stored alike."""
    known, chosen = project.label_names(), set(names)
    if unknown := chosen - set(known):
        listed = ", ".join(known[:30]) + (", …" if len(known) > 30 else "")
        raise BadInput(f"“{min(unknown)}” is not a label of this project. Its labels are: {listed or 'none yet'}.")
    return [name for name in known if name in chosen]


@transaction.atomic
def ensure_labels(project: Project, names: Iterable[str]) -> list[str]:
    """Append the names that the project lacks, and return those. The caller has checked permission."""
    Project.objects.select_for_update().get(pk=project.pk)
    existing = project.label_names()
    known = set(existing)
    new = [name for name in dict.fromkeys(names) if name not in known]
    if len(existing) + len(new) > MAX_LABELS:
        raise BadInput(f"That makes {len(existing) + len(new):,} labels, and a project can have {MAX_LABELS:,}.")
    for name in new:
        check_label_name(name)
    Label.objects.bulk_create(
        Label(project=project, name=name, position=position) for position, name in enumerate(new, len(existing))
    )
    return new


@transaction.atomic
def add_labels(user: User, project: Project, names: Sequence[str]) -> list[str]:
    require(user, project, Can.MANAGE)
    names = [name.strip() for name in names]
    spelling = {name.casefold(): name for name in project.label_names()}
    for name in names:
        if spelling.setdefault(name.casefold(), name) != name:
            raise BadInput(f"“{name}” and “{spelling[name.casefold()]}” differ only in case. Keep one of them.")
    new = ensure_labels(project, names)
    if new:
        record(project, user, "labels.added", f"added the labels {', '.join(new)}", labels=new)
    return new


@transaction.atomic
def update_label(user: User, label: Label, **changes: Any) -> Label:
    """Change `description`, `examples`, `group`, `retired` or `position`."""
    require(user, label.project, Can.MANAGE if {"retired", "position"} & set(changes) else Can.EDIT)
    position = changes.pop("position", None)
    for field, value in changes.items():
        setattr(label, field, value)
    label.save()
    if position is not None:
        order = list(label.project.labels.exclude(pk=label.pk))
        order.insert(position, label)
        for index, each in enumerate(order):
            each.position = index
        Label.objects.bulk_update(order, ["position"])
    record(label.project, user, "label.changed", f"changed the label {label.name}", **changes)
    return label
