"""What was added, removed and changed from one version of a dataset to the next."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils.text import get_text_list

from seal_platform.corpus.models.datasets import DatasetVersion, Row

KINDS = {
    "added": "Added",
    "removed": "Removed",
    "relabelled": "Label changed",
    "reworded": "Text changed",
    "details": "Other columns changed",
}


class RowChange(NamedTuple):
    kinds: tuple[str, ...]  # every way in which it changed, the weightiest first
    before: int | None  # row numbers
    after: int | None


class _Stored(NamedTuple):
    item_id: int
    position: int
    labels: list[str] | None
    metadata: str


@dataclass(frozen=True)
class ChangedRow:
    kinds: tuple[str, ...]
    before: Row | None
    after: Row | None

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @property
    def titles(self) -> list[str]:
        return [KINDS[kind] for kind in self.kinds]

    @property
    def row(self) -> Row | None:
        return self.after or self.before

    @property
    def details(self) -> list[tuple[str, Any, Any]]:
        """The column, old value and new value of each cell that changed."""
        if not (self.before and self.after):
            return []
        old, new = self.before.metadata, self.after.metadata
        shared = _shared_columns(self.before.version, self.after.version)
        return [(key, old.get(key, ""), new.get(key, "")) for key in shared if old.get(key) != new.get(key)]


def previous_version(version: DatasetVersion) -> DatasetVersion | None:
    return version.dataset.versions.filter(ready=True, number__lt=version.number).first()


class Changes:
    """Rows are matched by their text. Those left over are matched by the file's id column, if both versions have it.

    A row that changed in several ways is listed once, and counted under each.
    """

    def __init__(self, before: DatasetVersion, after: DatasetVersion, kind: str = "") -> None:
        self.before, self.after = before, after
        changes = _compare(before, after)
        self.counts = dict.fromkeys(KINDS, 0) | Counter(kind for change in changes for kind in change.kinds)
        self.unchanged = after.row_count - sum(change.after is not None for change in changes)
        self._changes = [change for change in changes if kind in change.kinds or not kind]
        self._changes.sort(key=lambda change: (change.after is None, change.after or 0, change.before or 0))
        old, new = _file_columns(before, after)
        self.added_columns = [column for column in new if column not in old]
        self.dropped_columns = [column for column in old if column not in new]

    def __len__(self) -> int:
        return len(self._changes)

    def __getitem__(self, part: slice) -> list[ChangedRow]:
        shown = self._changes[part]
        old = _rows_at(self.before, [change.before for change in shown])
        new = _rows_at(self.after, [change.after for change in shown])
        return [ChangedRow(change.kinds, old.get(change.before), new.get(change.after)) for change in shown]

    def describe_columns(self) -> str:
        """Sentences that name the added and the dropped columns. Empty if there are none."""
        sentences = []
        for verb, columns in (("adds", self.added_columns), ("drops", self.dropped_columns)):
            if columns:
                names = get_text_list([f"“{column}”" for column in columns], "and")
                sentences.append(f"It {verb} the column{'s' * (len(columns) > 1)} {names}.")
        return " ".join(sentences)

    def reviewed_rows(self) -> int:
        """Rows of the new version that carry a decision which people made earlier."""
        return self.after.rows.exclude(item__gold_status="").count()


def _rows_at(version: DatasetVersion, positions: Sequence[int | None]) -> dict[int | None, Row]:
    rows = version.rows.filter(position__in=[position for position in positions if position is not None])
    return {row.position: row for row in rows.select_related("item")}


def _file_columns(*versions: DatasetVersion) -> list[list[str]]:
    """Each version's columns. Of rows that came from no file, only the metadata columns are known."""
    if all("shape" in version.reading for version in versions):
        return [version.reading["shape"]["columns"] for version in versions]
    return [version.metadata_columns for version in versions]


def _shared_columns(before: DatasetVersion, after: DatasetVersion) -> list[str]:
    """The metadata columns to compare. One that a version lacks would make every row differ."""
    return [column for column in after.metadata_columns if column in before.metadata_columns]


def _compare(before: DatasetVersion, after: DatasetVersion) -> list[RowChange]:
    id_column = after.reading.get("id_column")
    shared = _shared_columns(before, after)

    def cells(row: _Stored, columns: Sequence[str]) -> list[Any]:
        metadata = json.loads(row.metadata)
        return [metadata.get(column) for column in columns]

    def row_id(row: _Stored) -> str:
        return str(cells(row, [id_column])[0] or "") if id_column in shared else ""

    def differences(old: _Stored, new: _Stored) -> Iterator[str]:
        if old.item_id != new.item_id:
            yield "reworded"
        if set(old.labels or ()) != set(new.labels or ()) or (old.labels is None) != (new.labels is None):
            yield "relabelled"
        if old.metadata != new.metadata and cells(old, shared) != cells(new, shared):
            yield "details"

    changes: list[RowChange] = []
    gone: dict[str, deque[_Stored]] = defaultdict(deque)
    come: list[_Stored] = []
    for old, new in _matched(before, after):
        if old and new:
            if kinds := tuple(differences(old, new)):
                changes.append(RowChange(kinds, old.position, new.position))
        elif old:
            gone[row_id(old)].append(old)
        elif new:
            come.append(new)
    for new in come:
        if (key := row_id(new)) and gone.get(key):
            old = gone[key].popleft()
            changes.append(RowChange(tuple(differences(old, new)), old.position, new.position))
        else:
            changes.append(RowChange(("added",), None, new.position))
    return changes + [RowChange(("removed",), old.position, None) for rows in gone.values() for old in rows]


def _matched(before: DatasetVersion, after: DatasetVersion) -> Iterator[tuple[_Stored | None, _Stored | None]]:
    """One pass over both versions in the order of their items, so that unchanged rows take no memory."""
    rows = Row.objects.filter(version__in=[before, after]).order_by("item_id", "position")
    values = rows.values_list("version_id", "item_id", "position", "labels", Cast("metadata", TextField()))
    for _, same_text in groupby(values.iterator(5000), lambda row: row[1]):
        old: list[_Stored] = []
        new: list[_Stored] = []
        for version_id, *stored in same_text:
            (old if version_id == before.pk else new).append(_Stored(*stored))
        if len(old) > 1 or len(new) > 1:
            old, new = _without_equals(old, new), _without_equals(new, old)
        yield from zip_longest(old, new)


def _without_equals(rows: list[_Stored], others: list[_Stored]) -> list[_Stored]:
    """Of a repeated text's rows, those that have no exact twin in the other version."""
    twins = Counter((str(row.labels), row.metadata) for row in others)
    left = []
    for row in rows:
        twins[str(row.labels), row.metadata] -= 1
        if twins[str(row.labels), row.metadata] < 0:
            left.append(row)
    return left
