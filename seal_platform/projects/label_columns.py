"""The columns that hold label names, and carrying a rename or a merge through them.

A column always holds today's names, so no query needs to know of a change. What a cell said at first is kept as
`OriginalLabels`, and its value is worked out from that anew after each change. So changes can be undone in any order.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from django.db import models
from django.db.models import Q, QuerySet

from seal_platform.bulk import batched, insert_rows
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import LabelChange, OriginalLabels, Project, User
from seal_platform.projects.naming import Naming, Renaming

M = TypeVar("M", bound=models.Model)

# By the id of each row that changed, its value before and after.
Changed = dict[int, tuple[Any, Any]]

_NAMES_AT_ONCE = 100


def column_key(model: type[models.Model], name: str) -> str:
    return f"{model._meta.label_lower}.{name}"


@dataclass(frozen=True)
class LabelColumn:
    """One field of some rows. `translate` gives a cell's value in today's names."""

    rows: QuerySet[Any]
    field: str
    translate: Callable[[Renaming, Any], Any] = Renaming.as_set
    # The rows hold a copy of their item's label, taken when they were made.
    copies_item: bool = False

    @property
    def key(self) -> str:
        return column_key(self.rows.model, self.field)

    def holding(self, names: Collection[str]) -> QuerySet[Any]:
        """The rows that have any of these names. A database cannot search JSON for them, so there it is all rows."""
        stored = self.rows.model._meta.get_field(self.field)
        if isinstance(stored, LabelSetField):
            return self.rows.filter(Q(*((f"{self.field}__has", name) for name in names), _connector=Q.OR))
        if isinstance(stored, models.JSONField):
            return self.rows.exclude(**{self.field: {}})
        return self.rows.filter(**{f"{self.field}__in": names})

    def ids_naming(self, name: str, naming: Naming) -> list[int]:
        """Exactly the rows that have this name."""
        found = []
        for pk, value in self.holding([name]).values_list("pk", self.field).iterator(2000):
            self.translate(renaming := naming.renaming(), value)
            if name in renaming.met:
                found.append(pk)
        return found


class _Outcome(NamedTuple):
    """What becomes of a cell: its value, and the original to keep. `was_kept` if that is stored already."""

    value: Any
    original: Any
    ids: Mapping[str, int]
    was_kept: bool


@dataclass(kw_only=True)
class Relabelling:
    """A project's labels going from `before` to `after`. With the two alike, it mends what arrived under old names."""

    project: Project
    before: Naming
    after: Naming
    user: User
    change: LabelChange | None = None
    # The ids of the jobs that follow from it, in the order in which they run.
    jobs: list[int] = field(default_factory=list)
    # While a merge is undone: by an item and the labels that it had, those that it has again.
    moved: dict[tuple[int, frozenset[str]], list[str]] = field(default_factory=dict)

    @classmethod
    def catching_up(cls, project: Project, user: User) -> "Relabelling":
        naming = project.naming()
        return cls(project=project, before=naming, after=naming, user=user)

    @property
    def is_undoing(self) -> bool:
        return self.change is not None and self.change.undone_at is not None

    @property
    def only_renames(self) -> bool:
        return self.change is not None and self.change.kind == LabelChange.Kind.RENAME

    @property
    def names(self) -> list[str]:
        """A cell with none of these names stays as it is."""
        before, after = self.before.names, self.after.names
        moving = {name for pk, name in before.items() if after.get(pk) != name}
        if self.is_undoing:
            moving |= {after[pk] for pk in after.keys() - before.keys()}
        return sorted(moving if self.change else self.before.former)

    def touched(self, column: LabelColumn) -> Iterator[QuerySet[Any]]:
        """The rows that it may change, in several parts that can overlap."""
        names = set(self.names)
        # A cell that is still under an old name has missed an earlier change, and must not miss this one.
        names |= {old for old, name in self.before.former.items() if name in names}
        return (column.holding(some).order_by() for some in batched(sorted(names), _NAMES_AT_ONCE))

    def carry(self, column: LabelColumn) -> Changed:
        read = ("pk", column.field, "item" if column.copies_item else "pk")
        cells = {pk: (value, item) for rows in self.touched(column) for pk, value, item in rows.values_list(*read)}
        changed: Changed = {}
        outcomes: dict[str, _Outcome] = {}
        for ids in batched(sorted(cells)):
            originals = OriginalLabels.objects.filter(column=column.key, row__in=ids)
            kept = {row: (value, met) for row, value, met in originals.values_list("row", "value", "ids")}
            alike = defaultdict(list)
            for pk in ids:
                value, item = cells[pk]
                moved = self.moved.get((item, frozenset(value))) if column.copies_item else None
                case = repr((value, kept.get(pk), moved))
                if case not in outcomes:
                    outcomes[case] = self._outcome(column, value, kept.get(pk), moved)
                if outcomes[case].value != value:
                    alike[case].append(pk)
                    changed[pk] = value, outcomes[case].value
            for case, rows in alike.items():
                self._store(column, rows, outcomes[case], had_original=rows[0] in kept)
        return changed

    def _outcome(self, column: LabelColumn, value: Any, kept: tuple[Any, Any] | None, moved: Any) -> _Outcome:
        today = column.translate(renaming := self.before.renaming(), value)
        # An original no longer counts once someone has written another value.
        counts = kept is not None and column.translate(self.before.renaming(kept[1]), kept[0]) == today
        original, ids = kept if kept and counts else (value, renaming.met)
        new = column.translate(self.after.renaming(ids), original)
        if moved and new == today:
            # A copy that was taken while two labels were merged goes back with the label that it is a copy of.
            return _Outcome(moved, moved, {name: self.after.ids[name] for name in moved}, was_kept=False)
        return _Outcome(new, original, ids, was_kept=counts)

    def _store(self, column: LabelColumn, rows: list[int], outcome: _Outcome, had_original: bool) -> None:
        column.rows.model._base_manager.filter(pk__in=rows).update(**{column.field: outcome.value})
        # The same name may be another label by now.
        is_as_at_first = outcome.value == outcome.original and outcome.ids.items() <= self.after.ids.items()
        if had_original and (is_as_at_first or not outcome.was_kept):
            OriginalLabels.objects.filter(column=column.key, row__in=rows).delete()
        if not (is_as_at_first or outcome.was_kept):
            _keep(self.project.pk, column.key, ((row, outcome.original, outcome.ids) for row in rows))


def _keep(project: int, key: str, originals: Iterable[tuple[int, Any, Any]]) -> None:
    fields = ["project", "column", "row", "value", "ids"]
    insert_rows(OriginalLabels, fields, ((project, key, *original) for original in originals))


def originals(model: type[models.Model], name: str, ids: Iterable[int]) -> dict[int, Any]:
    """By id, what a field said at first, for those of the rows where a rename or a merge has changed it."""
    kept = OriginalLabels.objects.filter(column=column_key(model, name))
    return {
        row: value for batch in batched(ids) for row, value in kept.filter(row__in=batch).values_list("row", "value")
    }


def with_original_labels(rows: list[M]) -> list[M]:
    """Gives each `original_labels`: its `labels` as they were first given, or None if they are still those."""
    found = originals(type(rows[0]), "labels", [row.pk for row in rows]) if rows else {}
    for row in rows:
        row.original_labels = found.get(row.pk)  # type: ignore[attr-defined]
    return rows


def copy_originals(project: Project, model: type[models.Model], name: str, copies: Mapping[int, int]) -> None:
    """Give new rows, by id, the originals of the rows that they repeat, so that an undo takes both back."""
    key = column_key(model, name)
    for batch in batched(copies):
        sources = OriginalLabels.objects.filter(column=key, row__in={copies[pk] for pk in batch})
        kept = {row: (value, ids) for row, value, ids in sources.values_list("row", "value", "ids")}
        _keep(project.pk, key, ((pk, *kept[copies[pk]]) for pk in batch if copies[pk] in kept))


@dataclass(frozen=True)
class LabelUse:
    """How many things of one kind hold a label. `noun` is as for the `count` filter."""

    count: int
    noun: str

    @property
    def what(self) -> str:
        return self.noun.partition(",")[0]
