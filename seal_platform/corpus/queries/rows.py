"""Searching and filtering a version's rows."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from django.db import connection
from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from seal_platform.corpus.events import disputed_items
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldStatus
from seal_platform.corpus.queries.search import rows_with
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
    "unlabelled": ("Unlabelled", Q(item__gold__isnull=True, labels__isnull=True)),
}

# A "-" before one of these reverses it.
SORTS = ("row", "text", "label", "prediction", "confidence")
ORDERS = [f"{sign}{name}" for name in SORTS for sign in ("", "-")]
_NO = ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class RowFilter:
    """As it stands in a page's address. It is false if it leaves out no row."""

    q: str = ""
    label: str = ""
    status: str = ""
    column: str = ""
    value: str = ""
    disputed: bool = False
    wrong: bool = False
    # The id of the run whose predictions are shown and judged.
    run: str = ""
    sort: str = ""

    def __post_init__(self) -> None:
        if self.run and not re.fullmatch("[0-9]{1,18}", self.run):
            raise BadInput(f"“{self.run}” is not the id of a run.")
        if self.sort and self.sort not in ORDERS:
            raise BadInput(f"Rows cannot be sorted by “{self.sort}”. Choose from: {', '.join(SORTS)}.")

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        """A column and its value are taken as they stand, because a file's cells may begin or end with spaces."""
        given: dict[str, Any] = {field.name: str(query.get(field.name) or "") for field in fields(cls)}
        given |= {name: text.strip() for name, text in given.items() if name not in ("column", "value")}
        given |= {name: given[name].lower() not in _NO for name in ("disputed", "wrong")}
        return cls(**given)

    def __bool__(self) -> bool:
        return bool(str(self))

    @property
    def needs_run(self) -> bool:
        return self.wrong or self.sort.removeprefix("-") in ("prediction", "confidence")

    def as_query(self) -> dict[str, str]:
        return {name: "1" if value is True else value for name, value in asdict(self).items() if value}

    def __str__(self) -> str:
        column = self.column and self.value and f"{self.column} = {self.value}"
        flags = ["disputed" * self.disputed, "wrong" * self.wrong]
        return ", ".join(filter(None, [self.q and f"“{self.q}”", self.label, self.status, column, *flags]))


def datasets_of(project: Project) -> QuerySet[Dataset]:
    """Those that have finished importing, newest first."""
    return project.datasets.exclude(current=None).select_related("current")


def version_of(dataset: Dataset, number: Any = None) -> DatasetVersion:
    """The finished version with that number, or the current one."""
    if not number:
        if dataset.current is None:
            raise Conflict(f"{dataset.name} is still being imported. Wait for its job to finish.")
        # It is the same dataset, so a page need not read it and its project again.
        dataset.current.dataset = dataset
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
    """The part of a filter that the database can apply. `MatchingRows` adds `wrong` and the order."""
    rows = version.rows.order_by("position")
    if wanted.q:
        rows = rows.filter(rows_with(wanted.q, version))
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
    if wanted.disputed:
        rows = rows.filter(item__in=disputed_items.ask(version.project))
    return rows


def _cell(column: str) -> Any:
    # Django's own key lookup takes a column called "2024" for an array index.
    if connection.vendor == "postgresql":
        return Func("metadata", Value(column), function="jsonb_extract_path_text", output_field=TextField())
    template = "(SELECT value FROM json_each(%(expressions)s)"
    return Cast(Func("metadata", Value(column), template=template, arg_joiner=") WHERE key = "), TextField())
