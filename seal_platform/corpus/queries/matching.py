"""The rows that a filter leaves, in the order that it asks for, with a run's predictions if it names one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from django.db.models import OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Coalesce, Left

from seal_analysis.compact_answers import RowAnswer
from seal_platform.corpus.events import RunPredictions, predictions_of_run
from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision
from seal_platform.corpus.queries.rows import RowFilter, filter_rows
from seal_platform.corpus.queries.search import positions_with
from seal_platform.errors import BadInput
from seal_platform.projects.fields import FENCE

# As stored, so that a set which many rows share is split into names only once.
STORED_LABELS = Coalesce("item__gold", "labels", output_field=TextField())
LATEST_DECISION = Subquery(GoldDecision.objects.filter(item=OuterRef("item")).order_by("-pk").values("pk")[:1])
# Texts that agree for this many characters stay in the file's order.
SORTED_CHARACTERS = 100


@dataclass(frozen=True)
class ListedRow:
    row: Row
    # The id of its item's latest decision, or 0: what a new decision `replaces`.
    latest_decision: int
    # With a run: its answer, and whether that is wrong by today's labels.
    answer: RowAnswer | None = None
    wrong: bool | None = None


class MatchingRows:
    """As a paginator wants them, with one scan for both the count and the page.

    Predictions are an array and not a table, so they are joined to the rows here, by row number.
    """

    def __init__(self, version: DatasetVersion, wanted: RowFilter) -> None:
        if wanted.needs_run and not wanted.run:
            raise BadInput("Wrong rows, and sorting by prediction or confidence, need a run. Give its id as “run”.")
        self.version, self.wanted = version, wanted
        self.predictions: RunPredictions | None = None
        if wanted.run:
            self.predictions = predictions_of_run.ask(version, int(wanted.run))

    @cached_property
    def positions(self) -> Sequence[int]:
        """The rows' numbers."""
        wanted, by = self.wanted, self.wanted.sort.removeprefix("-")
        if not wanted and by in ("", "row"):
            return range(self.version.row_count)[:: -1 if wanted.sort == "-row" else 1]
        if by in ("", "row") and RowFilter(q=wanted.q) == replace(wanted, run="", sort=""):
            indexed = positions_with(wanted.q, self.version)
            if indexed is not None:
                return indexed[:: -1 if wanted.sort == "-row" else 1].tolist()
        found = self._scan(filter_rows(self.version, wanted), by)
        positions = np.array(found["position"], dtype=np.int64)
        key = self._sort_key(by, positions, found)
        if wanted.wrong and self.predictions:
            label_sets = list(map(cache(_names), found["stored"]))
            wrong = self.predictions.answers.wrong(positions, label_sets, self.version.project.mode)
            positions, key = positions[wrong], key[wrong]
        # NaN sorts last in either direction.
        return positions[np.argsort(-key if wanted.sort.startswith("-") else key, kind="stable")].tolist()

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> list[ListedRow]:
        return self.at(self.positions[part])

    def at(self, positions: Sequence[int]) -> list[ListedRow]:
        """A page's worth of rows by their numbers, in that order, whether or not they match."""
        stored = self.version.rows.filter(position__in=list(positions)).select_related("item")
        found = {row.position: ListedRow(row, row.latest or 0) for row in stored.annotate(latest=LATEST_DECISION)}
        listed = [found[position] for position in positions if position in found]
        if self.predictions is None:
            return listed
        answers, rows = self.predictions.answers, [each.row for each in listed]
        scored = [None if row.item.gold_status in SET_ASIDE else row.effective_labels for row in rows]
        judged = answers.wrong([row.position for row in rows], scored, self.version.project.mode).tolist()
        return [
            replace(each, answer=answers.at(each.row.position), wrong=wrong)
            for each, wrong in zip(listed, judged, strict=True)
        ]

    def _scan(self, rows: QuerySet[Row], by: str) -> dict[str, Sequence[Any]]:
        """Only the columns that the filter and the order need."""
        if not self.wanted and by in ("prediction", "confidence"):
            return {"position": range(self.version.row_count)}
        columns: dict[str, Any] = {"position": "position"}
        if self.wanted.wrong:
            rows = rows.exclude(item__gold_status__in=SET_ASIDE)
        if self.wanted.wrong or by == "label":
            columns["stored"] = STORED_LABELS
        if by == "text":
            columns["text"] = Left("item__text", SORTED_CHARACTERS)
        found = list(rows.values_list(*columns.values()))
        return {name: [row[place] for row in found] for place, name in enumerate(columns)}

    def _sort_key(self, by: str, positions: np.ndarray, found: dict[str, Sequence[Any]]) -> np.ndarray:
        # Sorted here, because the order of text differs between SQLite and each PostgreSQL locale.
        if by == "text":
            return _ranks(found["text"], lambda text: text.strip().casefold())
        if by == "label":
            return _ranks(found["stored"], str.casefold)
        if by == "confidence" and self.predictions:
            return self.predictions.answers.confidence[positions]
        if by == "prediction" and self.predictions:
            answers = self.predictions.answers
            joined = [None if names is None else FENCE.join(names) for names in answers.label_sets()]
            return _ranks(joined, str.casefold)[answers.codes[positions]]
        return positions


def _names(stored: str | None) -> tuple[str, ...] | None:
    return None if stored is None else tuple(stored.split(FENCE)[1:-1])


def _ranks(values: Sequence[str | None], key: Callable[[str], str]) -> np.ndarray:
    """Each value's place in the order of `key`, and NaN for None."""
    keys = {value: key(value) for value in set(values) if value is not None}
    places = {each: place for place, each in enumerate(sorted(set(keys.values())))}
    return np.array([np.nan if value is None else places[keys[value]] for value in values], dtype=np.float64)
