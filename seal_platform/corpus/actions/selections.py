from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from seal_platform.bulk import among, batched, insert_rows, short_transaction
from seal_platform.corpus.events import grid_for_selection, quotations_forgotten, selection_reviewed
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.corpus.queries.matching import MatchingRows
from seal_platform.corpus.queries.rows import EFFECTIVE_LABELS, RowFilter
from seal_platform.corpus.selection_details import EntryDetails, SelectionDetails
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Project, User

DESTINATIONS = {"queue": "annotations:queue-new", "suite": "suites:add", "test": "suites:propose"}


@dataclass(slots=True)
class Pick:
    item_id: int
    given: Sequence[str] | None = None
    suggested: Sequence[str] | None = None
    reason: str = ""
    details: EntryDetails | None = None


@transaction.atomic
def create_selection(
    user: User,
    project: Project,
    name: str,
    source: str,
    picks: Iterable[Pick],
    *,
    version: DatasetVersion | None = None,
    source_url: str = "",
    details: SelectionDetails | None = None,
) -> Selection:
    """Store picks, best first; an item picked twice keeps its first place."""
    require(user, project, Can.EDIT)
    selection = Selection.objects.create(
        project=project,
        version=version,
        name=name[:200],
        source=source,
        source_url=source_url,
        details=_stored(details),
        created_by=user,
    )
    insert_rows(
        SelectionEntry,
        ["selection", "item", "rank", "given", "suggested", "reason", "details"],
        (
            (selection.pk, pick.item_id, rank, pick.given, pick.suggested, pick.reason, _stored(pick.details))
            for rank, pick in enumerate(picks)
        ),
    )
    selection.size = selection.entries.count()
    if not selection.size:
        raise BadInput("There are no rows in this selection.")
    selection.save(update_fields=["size"])
    return selection


def _stored(details: SelectionDetails | EntryDetails | None) -> dict[str, Any]:
    return details.to_json() if details else {}


def picks_at(version: DatasetVersion, positions: Iterable[int], reason: str = "") -> list[Pick]:
    """Picks for rows by their numbers, in the order given, each with its effective labels."""
    picks = []
    for batch in batched(map(int, positions)):
        if outside := [position for position in batch if not 0 <= position < version.row_count]:
            raise BadInput(f"There is no row {outside[0]}: {version} has rows 0 to {version.row_count - 1}.")
        rows = version.rows.filter(position__in=among(batch)).values_list("position", "item_id", EFFECTIVE_LABELS)
        found = {position: Pick(item_id, given=labels, reason=reason) for position, item_id, labels in rows}
        picks += [found[position] for position in batch]
    return picks


def select_filtered(user: User, version: DatasetVersion, wanted: RowFilter) -> Selection:
    """The rows keep the filter's order."""
    return create_selection(
        user,
        version.project,
        f"{version}: {wanted}" if wanted else str(version),
        "filter",
        picks_at(version, MatchingRows(version, wanted).positions),
        version=version,
        source_url=f"{version.get_absolute_url()}&{urlencode(wanted.as_query())}",
    )


def select_rows(user: User, version: DatasetVersion, positions: Iterable[int], name: str = "") -> Selection:
    picks, url = picks_at(version, positions), version.get_absolute_url()
    name = name or f"Rows of {version}"
    return create_selection(user, version.project, name, "rows", picks, version=version, source_url=url)


def destination_url(selection: Selection, destination: str) -> str:
    """The page that turns the selection into a "queue", adds it to a "suite", or proposes a behavioural "test".

    The "grid" asks nothing first, so its queue is made here.
    """
    if destination == "grid":
        return grid_for_selection.ask(selection)
    if destination not in DESTINATIONS:
        raise BadInput("Rows can be sent to a queue, the grid, a suite or a test.")
    return f"{reverse(DESTINATIONS[destination], args=[selection.project_id])}?selection={selection.pk}"


def request_rerank(selection: Selection) -> None:
    """Tell whoever ranked the selection that there are new decisions to learn from."""
    if selection.is_reranked:
        selection_reviewed.send(selection)


def forget_quotations_of(is_gone: Callable[[int], bool], selections: QuerySet[Selection]) -> None:
    """Stop showing some items, by their ids, as similar rows."""
    drop_quotations(
        SelectionEntry.objects.filter(selection__in=selections), "details", lambda row: is_gone(row["item"])
    )
    quotations_forgotten.send(selections)


def drop_quotations(rows: QuerySet[Any], column: str, is_dropped: Callable[[dict[str, Any]], bool]) -> None:
    """Take texts out of the similar rows that a JSON column quotes."""

    def kept(stored: dict[str, Any]) -> list[dict[str, Any]]:
        return [row for row in stored.get("similar", ()) if not is_dropped(row)]

    quoting = rows.filter(**{f"{column}__has_key": "similar"}).order_by().values_list("pk", column)
    for ids in batched([pk for pk, stored in quoting.iterator(2000) if kept(stored) != stored["similar"]], 500):
        with short_transaction():
            for pk, stored in rows.model.objects.filter(pk__in=ids).select_for_update().values_list("pk", column):
                rows.model.objects.filter(pk=pk).update(**{column: stored | {"similar": kept(stored)}})
