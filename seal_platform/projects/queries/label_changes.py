"""Whether a label can be changed in some way, and what that would touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import NOT_YOURS
from seal_platform.projects.actions.labels import check_label_name
from seal_platform.projects.events import label_uses
from seal_platform.projects.label_columns import LabelUse
from seal_platform.projects.models import Label, LabelChange, Mode, Project
from seal_platform.web.tags import count

MOST_PARTS = 50
Kind = LabelChange.Kind


def uses_of(label: Label) -> list[LabelUse]:
    found: list[LabelUse] = []
    label_uses.send(label, found)
    return [use for use in found if use.count]


def old_names(label: Label) -> list[str]:
    """With those of the labels that were merged into it."""
    return [old for old, name in label.project.naming().former.items() if name == label.name]


def changes_of(project: Project) -> QuerySet[LabelChange]:
    """Newest first."""
    return project.label_changes.select_related("made_by", "undone_by")


def describe_uses(uses: Sequence[LabelUse]) -> str:
    *others, last = [count(use.count, use.noun) for use in uses] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


def require_in_use(label: Label) -> None:
    """Another tab may have merged or deleted it."""
    if label.removed:
        fate = f"merged into “{label.merged_into.name}”" if label.merged_into else "deleted"
        raise Conflict(f"“{label.name}” has been {fate}. To change it, undo that in the project’s settings first.")


def _namesake(project: Project, name: str) -> Label | None:
    """Files are read whatever their case, so two labels may not differ in that alone."""
    alike = [label for label in project.labels.all() if label.name.casefold() == name.casefold()]
    return next((label for label in alike if label.name == name), alike[0] if alike else None)


def checked_name(label: Label, name: str) -> str:
    require_in_use(label)
    check_label_name(name := name.strip())
    if (other := _namesake(label.project, name)) and other != label:
        raise Conflict(f"This project already has the label “{other.name}”. To make the two one, merge them.")
    return name


def check_merge(label: Label, into: Label) -> None:
    if into.project_id != label.project_id:
        raise NotFound(NOT_YOURS)
    require_in_use(label)
    require_in_use(into)
    if label == into:
        raise BadInput("A label cannot be merged into itself. Choose another.")
    if into.retired and not label.retired:
        raise BadInput(f"“{into.name}” is retired, so nobody could choose the merged label. Merge them the other way.")
    if label.project.mode != Mode.MULTI and label.project.labels.count() == 2:
        raise BadInput("These are the project’s only two labels, so every row would have the same one.")


def checked_parts(label: Label, names: Sequence[str]) -> list[str]:
    """Once each, and spelled as the project does where it has them."""
    require_in_use(label)
    if len(names) > MOST_PARTS:
        raise BadInput(f"A label can be split into at most {MOST_PARTS} labels.")
    parts: dict[str, str] = {}
    for name in map(str.strip, names):
        check_label_name(name)
        known = _namesake(label.project, name)
        if known and known.retired and known != label:
            raise BadInput(f"“{known.name}” is retired, so nobody could choose it. Bring it back, or use another name.")
        parts.setdefault(name.casefold(), known.name if known else name)
    if len(parts) < 2:
        raise BadInput(f"Give at least two labels to split “{label.name}” into. One of them can be itself.")
    return list(parts.values())


def check_deletion(label: Label) -> None:
    require_in_use(label)
    if uses := uses_of(label):
        raise Conflict(f"“{label.name}” is used by {describe_uses(uses)}. Merge it into another label, or retire it.")


def check_undo(change: LabelChange) -> None:
    label = Label.stored.get(pk=change.label_id)
    if change.kind in (Kind.RENAME, Kind.SPLIT):
        require_in_use(label)
    later = label.changes.filter(pk__gt=change.pk, kind=change.kind, undone_at=None).first()
    # What was merged into one of a split's parts never was the split label, so it must not go back to that.
    into_parts = Q(kind=Kind.MERGE, undone_at=None, label__merged_into__in=change.made) & ~Q(label__in=change.made)
    if later := later or change.project.label_changes.filter(into_parts).first():
        raise Conflict(f"{later.made_by} has since {later}. Undo that first.")
    if change.kind != Kind.SPLIT and (other := _namesake(change.project, change.name)) and other != label:
        raise Conflict(f"Another label is now called “{other.name}”. Rename that one first.")


def changes_since(project: Project, moment: datetime) -> QuerySet[LabelChange]:
    """Those that make the labels differ from what they were then: made since and standing, or undone since."""
    return project.label_changes.filter(
        Q(made_at__gt=moment, undone_at=None) | Q(made_at__lte=moment, undone_at__gt=moment)
    )


@dataclass(frozen=True)
class Preview:
    """What a change would touch, and what else a person should know first."""

    uses: list[LabelUse]
    notes: list[str]
    new_names: Sequence[str] = ()

    @property
    def touches(self) -> str:
        return describe_uses(self.uses)


def preview_rename(label: Label, name: str) -> Preview:
    name = checked_name(label, name)
    notes = [f"Files, models and programs that say “{label.name}” will be understood as “{name}”.", _FROZEN]
    return Preview(uses_of(label), _taken_names(label, [name]) + notes, [name])


def preview_merge(label: Label, into: Label) -> Preview:
    check_merge(label, into)
    together = "the stronger of its two scores" if label.project.mode == Mode.MULTI else "its two scores added up"
    notes = [
        f"Each run is analysed again, with {together}. No model has to run.",
        f"“{into.name}” keeps its description, group and thresholds.",
        f"Files, models and programs that say “{label.name}” will be understood as “{into.name}”.",
        _FROZEN,
    ]
    return Preview(uses_of(label), notes, [into.name])


def preview_split(label: Label, names: Sequence[str]) -> Preview:
    names = checked_parts(label, names)
    notes = [
        "Its rows in every dataset go to one queue that offers only these labels. Each answer becomes a gold label.",
        f"A row keeps “{label.name}” until someone answers it.",
        "A model that was trained before the split cannot give a new label, so it gets those rows wrong.",
    ]
    if label.name not in names:
        notes.insert(2, f"“{label.name}” is retired, so that nobody chooses it any more.")
    return Preview(uses_of(label), _taken_names(label, names) + notes, names)


def preview_deletion(label: Label) -> Preview:
    check_deletion(label)
    return Preview([], [f"Nobody can choose it any more. A file that says “{label.name}” would add it again."])


def preview_undo(change: LabelChange) -> Preview:
    check_undo(change)
    name, label = change.name, Label.stored.get(pk=change.label_id)
    # The label that took it in may have been deleted since.
    today = change.project.naming().names.get(label.pk) or ", ".join(change.new_names)
    notes = {
        "rename": [f"It is called “{name}” again everywhere. “{today}” will still be understood."],
        "merge": [
            f"The rows, answers and gold labels that were “{name}” are that again, and so are the runs’ scores.",
            f"What people have labelled “{today}” since the merge stays “{today}”, since they had no other choice.",
        ],
        "split": [
            "The gold labels from its queue are withdrawn, and the queue is closed.",
            f"The labels that it made are merged back into “{today}”.",
        ],
        "delete": [f"“{name}” comes back, with its description and its place in the list."],
    }
    return Preview([], notes[change.kind])


_FROZEN = "Frozen suite versions keep their bytes, and show as out of date."


def _taken_names(label: Label, names: Sequence[str]) -> list[str]:
    former = label.project.naming().former
    return [
        f"“{name}” is an old name of “{former[name]}”. New files and models that say it will no longer mean that label."
        for name in names
        if former.get(name, label.name) != label.name
    ]
