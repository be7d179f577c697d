"""Renaming, merging, splitting and deleting a label, and undoing each. The apps above carry them through their data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import append_labels, lock_labels, put_in_place
from seal_platform.projects.events import labels_changed, labels_changing, labels_locking
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import Label, LabelChange, Project, User
from seal_platform.projects.queries.label_changes import (
    check_deletion,
    check_merge,
    check_undo,
    checked_name,
    checked_parts,
)

Kind = LabelChange.Kind
_VERBS = {"rename": "renamed", "merge": "merged", "split": "split", "delete": "deleted"}


@contextmanager
def _changing(user: User, project: Project, *subjects: Label | LabelChange) -> Iterator[Relabelling]:
    """One change at a time, all or nothing. The body changes the labels, and sets `change` unless that was done."""
    require(user, project, Can.MANAGE)
    with transaction.atomic():
        lock_labels(project)
        for subject in subjects:
            subject.refresh_from_db()
        relabelling = Relabelling.catching_up(project, user)
        yield relabelling


def carry_everywhere(relabelling: Relabelling) -> None:
    labels_locking.send(relabelling)
    labels_changing.send(relabelling)


def _carry_through(relabelling: Relabelling, change: LabelChange) -> Relabelling:
    relabelling.change, relabelling.after = change, change.project.naming()
    change.save()
    carry_everywhere(relabelling)
    labels_changed.send(relabelling)
    change.save()
    verb, summary = f"label.{_VERBS[change.kind]}", str(change)
    if change.undone_at:
        verb, summary = "label.change_undone", f"undid the change that {change}"
    facts = {"change": change.pk, "label": change.label_id, "name": change.name, "new_names": change.new_names}
    record(change.project, relabelling.user, verb, summary, **facts)
    return relabelling


def _new_change(user: User, kind: str, label: Label, new_names: Sequence[str] = ()) -> LabelChange:
    return LabelChange(
        project=label.project, kind=kind, label=label, name=label.name, new_names=list(new_names), made_by=user
    )


def _done_before(relabelling: Relabelling, label: Label, kind: str) -> Relabelling:
    """The answer to a request that is sent again."""
    relabelling.change = label.changes.filter(kind=kind, undone_at=None).first()
    return relabelling


def rename_label(user: User, label: Label, name: str) -> Relabelling:
    """Its old name goes on being understood."""
    with _changing(user, label.project, label) as relabelling:
        name = checked_name(label, name)
        if name == label.name:
            return _done_before(relabelling, label, Kind.RENAME)
        change = _new_change(user, Kind.RENAME, label, [name])
        _rename(label, name)
        return _carry_through(relabelling, change)


def _rename(label: Label, name: str) -> None:
    _take_names(label.project, [name])
    label.former_names = [*(each for each in label.former_names if each != name), label.name]
    label.name = name
    label.save(update_fields=["name", "former_names"])


def _take_names(project: Project, names: Sequence[str]) -> None:
    """A name means one label, so whichever had it before gives it up."""
    for label in Label.stored.filter(project=project).exclude(former_names=[]):
        if set(names) & set(label.former_names):
            label.former_names = [each for each in label.former_names if each not in names]
            label.save(update_fields=["former_names"])


def merge_label(user: User, label: Label, into: Label) -> Relabelling:
    """Whatever has `label` gets `into`, which keeps its own description, group and place."""
    with _changing(user, label.project, label, into) as relabelling:
        if label.merged_into_id == into.pk:
            return _done_before(relabelling, label, Kind.MERGE)
        check_merge(label, into)
        change = _new_change(user, Kind.MERGE, label, [into.name])
        _remove(label, into)
        return _carry_through(relabelling, change)


def _remove(label: Label, into: Label | None = None) -> None:
    label.removed, label.merged_into = True, into
    if into:
        label.former_names = [*label.former_names, label.name]
    label.save(update_fields=["removed", "merged_into", "former_names"])
    put_in_place(label.project)


def _restore(label: Label) -> None:
    _take_names(label.project, [label.name])
    label.refresh_from_db()
    label.removed, label.merged_into = False, None
    label.save(update_fields=["removed", "merged_into"])
    put_in_place(label.project)


def split_label(user: User, label: Label, names: Sequence[str]) -> Relabelling:
    """Make those of `names` that are new, and send the label's rows to a queue that offers only `names`.

    The label is retired, unless it is one of them. Sent again, it adds the rows that have got the label since.
    """
    project = label.project
    with _changing(user, project, label) as relabelling:
        names = checked_parts(label, names)
        earlier = label.changes.filter(kind=Kind.SPLIT, undone_at=None).first()
        today = relabelling.before.today
        if earlier and set(map(today, earlier.new_names)) == set(map(today, names)):
            relabelling.change = earlier
            labels_changed.send(relabelling)
            earlier.save()
            return relabelling
        change = _new_change(user, Kind.SPLIT, label, names)
        new = [name for name in names if name not in relabelling.before.places]
        _take_names(project, new)
        made = append_labels(project, new, group=label.group)
        put_in_place(project, made, label.position + 1)
        change.made, change.retired = [each.pk for each in made], not (label.retired or label.name in names)
        project.labels.filter(pk=label.pk).update(retired=label.name not in names)
        return _carry_through(relabelling, change)


def delete_label(user: User, label: Label) -> Relabelling:
    """Only one that nothing uses."""
    with _changing(user, label.project, label) as relabelling:
        if label.removed and not label.merged_into_id:
            return _done_before(relabelling, label, Kind.DELETE)
        check_deletion(label)
        _remove(label)
        return _carry_through(relabelling, _new_change(user, Kind.DELETE, label))


def undo_change(user: User, change: LabelChange) -> Relabelling:
    """What was labelled before the change is as it was. Undoing it again does nothing."""
    with _changing(user, change.project, change) as relabelling:
        relabelling.change = change
        if change.undone_at:
            return relabelling
        label = Label.stored.get(pk=change.label_id)
        check_undo(change)
        if change.kind == Kind.RENAME:
            _rename(label, change.name)
        elif change.kind == Kind.SPLIT:
            if change.retired:
                Label.objects.filter(pk=label.pk).update(retired=False)
            # Whatever has been given one of the parts meanwhile is the whole again.
            for part in Label.objects.filter(pk__in=change.made):
                _remove(part, label)
        else:
            _restore(label)
        change.undone_by, change.undone_at = user, timezone.now()
        return _carry_through(relabelling, change)
