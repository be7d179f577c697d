"""Searching and filtering a version's rows."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from django.db import connection
from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldStatus
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import find
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project

EFFECTIVE_LABELS: Any = Coalesce("item__gold", "labels", output_field=LabelSetField())

STATUSES = {
    "unreviewed": ("Not reviewed", Q(item__gold_status="")),
    "reviewed": ("Reviewed", ~Q(item__gold_status="")),
    "corrected": ("Corrected", Q(item__gold_status=GoldStatus.LABELLED) & ~Q(item__gold=F("labels"))),
    "ambiguous": ("Ambiguous", Q(item__gold_status=GoldStatus.AMBIGUOUS)),
    "excluded": ("Excluded", Q(item__gold_status=GoldStatus.EXCLUDED)),
    "usable": ("Not ambiguous or excluded", ~Q(item__gold_status__in=SET_ASIDE)),
    "unlabelled": ("No label", Q(item__gold__isnull=True, labels__isnull=True)),
}


@dataclass(frozen=True)
class RowFilter:
    """As it stands in a page's address."""

    q: str = ""
    label: str = ""
    status: str = ""
    column: str = ""
    value: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        """A column and its value are taken as they stand, because a file's cells may begin or end with spaces."""
        given = {field.name: str(query.get(field.name) or "") for field in fields(cls)}
        return cls(**{name: text if name in ("column", "value") else text.strip() for name, text in given.items()})

    def __bool__(self) -> bool:
        return bool(self.q or self.label or self.status or (self.column and self.value))

    def as_query(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def __str__(self) -> str:
        column = self.column and self.value and f"{self.column} = {self.value}"
        return ", ".join(filter(None, [self.q and f"“{self.q}”", self.label, self.status, column]))


def datasets_of(project: Project) -> QuerySet[Dataset]:
    """Those that have finished importing, newest first."""
    return project.datasets.exclude(current=None).select_related("current")


def version_of(dataset: Dataset, number: Any = None) -> DatasetVersion:
    """The finished version with that number, or the current one."""
    if not number:
        if dataset.current is None:
            raise Conflict(f"{dataset.name} is still being imported. Wait for its job to finish.")
        return dataset.current
    version = dataset.versions.filter(ready=True, number=number).first() if str(number).isdecimal() else None
    if version is None:
        raise NotFound(f"{dataset.name} has no version {number}.")
    return version


def version_named_in(query: Mapping[str, Any], project: Project) -> DatasetVersion | None:
    """The version that an address names with `dataset` and, if it is not the current one, `version`."""
    if not query.get("dataset"):
        return None
    return version_of(find(project.datasets.all(), query["dataset"]), query.get("version"))


def filter_rows(version: DatasetVersion, wanted: RowFilter) -> QuerySet[Row]:
    rows = version.rows.order_by("position")
    if wanted.q:
        in_pair = _holds(wanted.q, "item__text_pair") if version.has_pairs else Q()
        rows = rows.filter(_holds(wanted.q, "item__text") | in_pair)
    if wanted.label:
        rows = rows.alias(effective=EFFECTIVE_LABELS).filter(
            effective__has=version.project.naming().today(wanted.label)
        )
    if wanted.status:
        if wanted.status not in STATUSES:
            raise BadInput(f"“{wanted.status}” is not a status. Choose from: {', '.join(STATUSES)}.")
        rows = rows.filter(STATUSES[wanted.status][1])
    if wanted.column and wanted.value:
        rows = rows.alias(cell=_cell(wanted.column)).filter(cell=wanted.value)
    return rows


def _holds(phrase: str, column: str) -> Q:
    # SQLite's LIKE ignores case only for ASCII. The slower regular expression does it for every alphabet.
    if connection.vendor == "sqlite" and not phrase.isascii():
        return Q((f"{column}__iregex", re.escape(phrase)))
    return Q((f"{column}__icontains", phrase))


def _cell(column: str) -> Any:
    # Django's own key lookup takes a column called "2024" for an array index.
    if connection.vendor == "postgresql":
        return Func("metadata", Value(column), function="jsonb_extract_path_text", output_field=TextField())
    template = "(SELECT value FROM json_each(%(expressions)s)"
    return Cast(Func("metadata", Value(column), template=template, arg_joiner=") WHERE key = "), TextField())


class MatchingRows:
    """The filtered rows as a paginator wants them, with one scan for both the count and the page."""

    def __init__(self, version: DatasetVersion, wanted: RowFilter) -> None:
        self.version = version
        self.positions: range | list[int] = range(version.row_count)
        if wanted:
            self.positions = list(filter_rows(version, wanted).values_list("position", flat=True))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> list[Row]:
        rows = self.version.rows.filter(position__in=list(self.positions[part]))
        return list(rows.select_related("item").order_by("position"))
