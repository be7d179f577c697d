import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F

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
    """The same labels by today's names, once each and in the project's order, as every set of them is stored."""
    known, chosen = project.label_names(), set(names)
    if not chosen.issubset(known):
        chosen = set(map(project.naming().today, chosen))
    if unknown := chosen - set(known):
        listed = ", ".join(known[:30]) + (", …" if len(known) > 30 else "")
        raise BadInput(f"“{min(unknown)}” is not a label of this project. Its labels are: {listed or 'none yet'}.")
    return [name for name in known if name in chosen]


def lock_labels(project: Project) -> None:
    """Changes to a project's list of labels take turns. Other work goes on."""
    Project.objects.select_for_update(no_key=True).values("pk").get(pk=project.pk)


@transaction.atomic
def ensure_labels(project: Project, names: Iterable[str]) -> list[str]:
    """Append the names that mean no label yet, and return those. The caller has checked permission."""
    lock_labels(project)
    known = project.naming().ids
    new = [name for name in dict.fromkeys(names) if name not in known]
    append_labels(project, new)
    return new


def append_labels(project: Project, names: Sequence[str], group: str = "") -> list[Label]:
    existing = project.labels.count()
    if existing + len(names) > MAX_LABELS:
        raise BadInput(f"That makes {existing + len(names):,} labels, and a project can have {MAX_LABELS:,}.")
    for name in names:
        check_label_name(name)
    return Label.objects.bulk_create(
        Label(project=project, name=name, position=position, group=group)
        for position, name in enumerate(names, existing)
    )


def put_in_place(project: Project, labels: Sequence[Label] = (), position: int = 0) -> None:
    """Move these labels to a place in the list, and number the whole list without gaps."""
    others = Label.stored.filter(project=project).exclude(pk__in=[label.pk for label in labels])
    order = list(others.order_by(F("slot").asc(nulls_last=True), "position", "pk"))
    slots = [slot for slot, each in enumerate(order) if not each.removed]
    at = slots[position] if position < len(slots) else len(order)
    order[at:at] = labels
    for slot, each in enumerate(order):
        each.slot = slot
    for index, each in enumerate(each for each in order if not each.removed):
        each.position = index
    Label.stored.bulk_update(order, ["slot", "position"], batch_size=200)


@transaction.atomic
def add_labels(user: User, project: Project, names: Sequence[str]) -> list[str]:
    require(user, project, Can.MANAGE)
    former = project.naming().former
    names = [name for name in map(str.strip, names) if name not in former]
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
    label.save(update_fields=list(changes))
    if position is not None:
        put_in_place(label.project, [label], position)
    record(label.project, user, "label.changed", f"changed the label {label.name}", **changes)
    return label
