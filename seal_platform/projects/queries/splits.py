"""Which labels came from which, by the splits that stand."""

from collections.abc import Container

from seal_platform.projects.models import LabelChange, Project


def split_parts(project: Project) -> list[tuple[str, str]]:
    """Each label that was split with each of its other parts, by today's names. The oldest split comes first."""
    splits = project.label_changes.filter(kind=LabelChange.Kind.SPLIT, undone_at=None).order_by("pk")
    naming = project.naming()
    pairs = ((naming.names.get(split.label_id), naming.today(name)) for split in splits for name in split.new_names)
    return [(whole, part) for whole, part in pairs if whole and whole != part]


def stand_ins(project: Project, known: Container[str | None]) -> dict[str, str]:
    """For a model that gives only the `known` labels: the one that it gives in place of each part that it lacks."""
    found: dict[str, str] = {}
    for whole, part in split_parts(project):
        if part not in known and (given := found.get(whole, whole)) in known:
            found[part] = given
    return found
