"""Which version and which of its rows an export is about."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import QuerySet

from seal_platform.corpus.events import ExportedSlices, queue_for_export, slices_for_export
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.queries.matching import MatchingRows
from seal_platform.corpus.queries.rows import RowFilter, filter_rows, version_of
from seal_platform.projects.access import find
from seal_platform.web.tags import count

# The fields of `Wanted` that hold an id, as addresses and flags name them.
PARTS = ("selection", "queue", "slice", "analysis")


@dataclass(frozen=True)
class Wanted:
    """A selection, a queue or a slice narrows every content. An analysis says whose slices are exported."""

    content: str = "rows"
    format: str = "csv"
    rows: RowFilter = field(default_factory=RowFilter)
    selection: int | None = None
    queue: int | None = None
    slice: int | None = None
    analysis: int | None = None


def version_to_export(dataset: Dataset, number: Any, wanted: Wanted) -> DatasetVersion:
    """The version with that number. With none: that of the slice or analysis, or else the current one."""
    if not number and (slices := _named_slices(dataset.versions.all(), wanted)):
        return slices.version
    return version_of(dataset, number)


class Scope:
    """The rows that `wanted` leaves of a version: those of `rows` whose numbers are in `positions`, if that is set."""

    def __init__(self, version: DatasetVersion, wanted: Wanted) -> None:
        self.version, self.wanted = version, wanted
        self.rows: QuerySet[Row] = filter_rows(version, replace(wanted.rows, disputed=False))
        self.positions: set[int] | None = None
        # Found once, and not again for each batch that is written.
        if wanted.rows.wrong or wanted.rows.disputed:
            self.positions = set(MatchingRows(version, replace(wanted.rows, sort="")).positions)
        self._captions = [f"that match {wanted.rows}"] if wanted.rows else []
        if wanted.selection is not None:
            selection = find(version.project.selections.all(), wanted.selection)
            self.rows = self.rows.filter(item__in=selection.entries.values("item"))
            self._captions.append(f"of the selection “{selection.name}”")
        if wanted.queue is not None:
            queue = queue_for_export.ask(version.project, wanted.queue)
            self.rows = self.rows.filter(item__in=queue.item_ids)
            self._captions.append(f"of the queue “{queue.name}”")
        self.slices = _named_slices(self._only_version(), wanted)
        if self.slices and wanted.slice is not None:
            [chosen] = self.slices.slices
            self.positions = set(chosen.rows) if self.positions is None else self.positions.intersection(chosen.rows)
            self._captions.append(f"of the slice “{chosen.name}”")

    def describe(self) -> str:
        """Such as "the 39 rows of the slice “Pizza”". Empty for a whole version."""
        if not self._captions:
            return ""
        if self.positions is None:
            size = self.rows.count()
        else:
            size = len(self.positions.intersection(self.rows.values_list("position", flat=True)))
        return f"the {count(size, 'row')} {' and '.join(self._captions)}"

    def slices_or_latest(self) -> ExportedSlices | None:
        """The slices that were asked for, or else those of the version's latest analysis."""
        return self.slices or slices_for_export.ask(self._only_version(), None, None)

    def _only_version(self) -> QuerySet[DatasetVersion]:
        return DatasetVersion.objects.filter(pk=self.version.pk)


def _named_slices(versions: QuerySet[DatasetVersion], wanted: Wanted) -> ExportedSlices | None:
    if wanted.analysis is None and wanted.slice is None:
        return None
    return slices_for_export.ask(versions, wanted.analysis, wanted.slice)
