"""Which labels came from which, by the splits that stand."""

from collections.abc import Container

from django.db.models import QuerySet

from seal_platform.projects.models import LabelChange, Project


def standing_splits(project: Project) -> QuerySet[LabelChange]:
    return project.label_changes.filter(kind=LabelChange.Kind.SPLIT, undone_at=None)


def split_parts(project: Project) -> list[tuple[str, str]]:
    """Each label that was split with each of its other parts, by today's names. The oldest split comes first."""
    splits = standing_splits(project).order_by("pk")
    naming = project.naming()
    pairs = ((naming.names.get(split.label_id), naming.today(name)) for split in splits for name in split.new_names)
    return [(whole, part) for whole, part in pairs if whole and whole != part]


def wholes_of_parts(project: Project) -> dict[str, list[str]]:
    """For each label that a split made, the labels that it came from, the nearest first."""
    splits = list(standing_splits(project).order_by("pk"))
    # A part that was merged into another label would pass that one off as a part too.
    parts = dict(project.labels.values_list("pk", "name")) if splits else {}
    names = project.naming().names if splits else {}
    wholes: dict[str, list[str]] = {}
    for split in splits:
        if whole := names.get(split.label_id):
            wholes |= {parts[pk]: [whole, *wholes.get(whole, ())] for pk in split.made if pk in parts}
    return wholes


def stand_ins(project: Project, known: Container[str | None]) -> dict[str, str]:
    """For a model that gives only the `known` labels: the one that it gives in place of each part that it lacks."""
    found: dict[str, str] = {}
    for whole, part in split_parts(project):
        if part not in known and (given := found.get(whole, whole)) in known:
            found[part] = given
    return found
