"""Deciding many rows in one step, and reverting that step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from seal_platform.corpus.actions.gold import lock_items, record_in_bulk, require_a_choice, revert_in_bulk
from seal_platform.corpus.actions.selections import picks_at, request_rerank
from seal_platform.corpus.events import RunPredictions, decided_directly
from seal_platform.corpus.models.bulk_decisions import BulkDecision
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision, GoldStatus
from seal_platform.corpus.queries.history import History, histories_of
from seal_platform.corpus.queries.matching import MatchingRows
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.corpus.selection_details import RERANKED
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import in_project_order, lock_labels
from seal_platform.projects.models import Project, User
from seal_platform.web.tags import count

# In place of a status: each row gets the labels that the run predicts for it.
ACCEPT = "accept"
OUTCOMES = (GoldStatus.LABELLED.value, ACCEPT, GoldStatus.AMBIGUOUS.value, GoldStatus.EXCLUDED.value)
# It is one transaction, and on SQLite other people's saves wait for it.
MOST_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What the person had before them. A decision is refused if any part that is given has changed."""

    # The site's latest decision then, and the latest on the item of each of some rows.
    as_of: int | None = None
    replaces: Mapping[int, int] = field(default_factory=dict)
    # How many rows matched, and the fingerprint of the run's predictions.
    count: int | None = None
    predictions: str = ""


@dataclass(frozen=True)
class Reversal:
    reverted: int
    # Items that keep a later decision.
    kept: int

    def __str__(self) -> str:
        kept = f" The later decision stands on {count(self.kept, 'item that was,items that were')} decided again."
        return f"Reverted {count(self.reverted, 'item')}.{kept if self.kept else ''}"


def decide_rows(
    user: User,
    version: DatasetVersion,
    wanted: RowFilter,
    status: str,
    labels: Sequence[str] | None = None,
    *,
    rows: Sequence[int] | None = None,
    reason: str = "",
    seen: Seen | None = None,
) -> BulkDecision:
    """Decide the `rows` with these numbers, or else all that match. Either every item is decided, or none is."""
    project, seen = version.project, seen or Seen()
    require(user, project, Can.EDIT)
    if status not in OUTCOMES:
        raise BadInput(f"“{status}” is not a decision. Choose from: {', '.join(OUTCOMES)}.")
    require_a_choice(project, status, labels)
    matching = MatchingRows(version, wanted)
    positions = _checked(matching.positions if rows is None else list(dict.fromkeys(rows)), seen)
    item_at = {position: pick.item_id for position, pick in zip(positions, picks_at(version, positions), strict=True)}
    with transaction.atomic():
        # So that no label changes between being read here and being stored.
        lock_labels(project)
        outcomes: Mapping[int, tuple[str, ...] | None]
        if status == ACCEPT:
            predictions = _as_seen(matching.predictions, seen)
            outcomes, status = _predicted(project, predictions, item_at), GoldStatus.LABELLED
            wording = ("accepted the predictions on", "")
            reason = reason or f"From the run “{predictions.name}”"
        elif status in SET_ASIDE:
            outcomes, wording = dict.fromkeys(item_at.values()), ("marked", f" as {status}")
        else:
            chosen = _choosable(project, labels)
            outcomes, wording = dict.fromkeys(item_at.values(), chosen), ("set", f" to {', '.join(chosen or ['none'])}")
        decided = {position: item for position, item in item_at.items() if item in outcomes}
        lock_items(project, outcomes)
        _refuse_unseen(project, decided, seen)
        summary = f"{wording[0]} {count(len(decided), 'row')} of {version}{wording[1]}"
        bulk = project.bulk_decisions.create(
            summary=summary, reason=reason, size=len(outcomes), passed_over=len(item_at) - len(decided), created_by=user
        )
        record_in_bulk(user, bulk.origin, status, outcomes, reason)
        record(project, user, "gold.bulk_decided", summary, bulk=bulk.pk, items=bulk.size)
        _rerank_around(bulk)
        decided_directly.send(project)
    return bulk


def _checked(positions: Sequence[int], seen: Seen) -> Sequence[int]:
    if seen.count not in (None, len(positions)):
        now = count(len(positions), "row matches,rows match")
        raise Conflict(f"{now} now, not {seen.count:,}, so nothing was changed. Look at them again.")
    if not positions:
        raise BadInput("There are no rows to decide.")
    if len(positions) > MOST_ROWS:
        raise BadInput(f"That is {len(positions):,} rows, and one decision can take {MOST_ROWS:,}. Narrow the filter.")
    return positions


def _as_seen(predictions: RunPredictions | None, seen: Seen) -> RunPredictions:
    if predictions is None:
        raise BadInput("Choose the run whose predictions to accept.")
    if seen.predictions not in ("", predictions.fingerprint):
        raise Conflict(f"The answers of “{predictions.name}” have changed, so none was accepted. Look at them again.")
    return predictions


def _choosable(project: Project, labels: Sequence[str] | None) -> tuple[str, ...]:
    if labels is None:
        raise BadInput("Give the labels to set. An empty list means that none applies.")
    chosen = in_project_order(project, labels)
    if retired := set(chosen) - set(project.active_label_names()):
        raise BadInput(f"“{min(retired)}” has been split or retired, so nothing was changed. Choose another label.")
    return tuple(chosen)


def _predicted(project: Project, predictions: RunPredictions, item_at: Mapping[int, int]) -> dict[int, tuple[str, ...]]:
    """The labels for each item that has any. Rows with the same text share an item, so theirs must not differ."""
    label_sets, codes = predictions.answers.label_sets(), predictions.answers.codes[list(item_at)].tolist()
    said: dict[int, set[int]] = defaultdict(set)
    for item, code in zip(item_at.values(), codes, strict=True):
        if label_sets[code] is not None:
            said[item].add(code)
    # A model from before a split still gives the retired label, which must not come back as a gold label.
    place, renaming = {name: at for at, name in enumerate(project.active_label_names())}, project.naming().today
    today = {code: set(map(renaming, labels)) for code, labels in enumerate(label_sets) if labels is not None}
    usable = {code: tuple(sorted(own, key=place.__getitem__)) for code, own in today.items() if own <= place.keys()}
    if clear := {item: usable[code] for item, own in said.items() if len(own) == 1 for code in own if code in usable}:
        return clear
    raise BadInput("For these rows the run has no clear prediction of a label in use, so there is nothing to accept.")


def _refuse_unseen(project: Project, item_at: Mapping[int, int], seen: Seen) -> None:
    """Call it with the items locked, since only then is it certain that nobody came first."""
    known = {
        item: (position, last)
        for position, item in item_at.items()
        if (last := seen.replaces.get(position, seen.as_of)) is not None
    }
    # Few items were ticked, or else few decisions have been made since.
    those = Q(item__in=known) if seen.as_of is None else Q(item__project=project, pk__gt=seen.as_of)
    for pk, item in GoldDecision.objects.filter(those).values_list("pk", "item"):
        if item in known and pk > known[item][1]:
            raise Conflict(
                f"{GoldDecision.objects.get(pk=pk).decided_by} has just decided row {known[item][0]}, "
                "so nothing was changed. Look at the rows again before you replace that."
            )


@transaction.atomic
def revert_bulk(user: User, bulk: BulkDecision) -> Reversal:
    """Put back each item on which it stands. An item that was decided again keeps that, until that is reverted too."""
    project = bulk.project
    require(user, project, Can.EDIT)
    lock_labels(project)
    bulk.refresh_from_db()
    own = dict(bulk.decisions.values_list("item_id", "pk"))
    lock_items(project, own)
    # Where it is an item's only decision it stands, so only the other items' histories are read.
    others = GoldDecision.objects.filter(item__in=bulk.decisions.values("item")).exclude(source=bulk.origin.source)
    earlier, kept = {}, 0
    for item, history in histories_of(set(others.values_list("item", flat=True))).items():
        standing = history.standing
        if standing and standing.pk == own[item]:
            earlier[item] = History([each for each in history.decisions if each.pk < standing.pk])
        else:
            decision = own.pop(item)
            if standing and standing.pk > decision:
                kept += 1
    if not own:
        if bulk.is_reverted:
            raise Conflict(f"{bulk.reverted_by} has reverted this bulk decision already.")
        raise Conflict("Nothing is left to revert: each of its items has been reverted or decided again since.")
    revert_in_bulk(user, project, own, earlier, "A bulk decision was reverted")
    bulk.reverted, bulk.reverted_by, bulk.reverted_at = bulk.size - kept, user, timezone.now()
    bulk.save()
    summary = f"reverted {count(len(own), 'item')} of the bulk decision that {bulk.summary}"
    record(project, user, "gold.bulk_reverted", summary, bulk=bulk.pk, items=len(own), kept=kept)
    _rerank_around(bulk)
    decided_directly.send(project)
    return Reversal(len(own), kept)


def _rerank_around(bulk: BulkDecision) -> None:
    for selection in bulk.project.selections.filter(RERANKED):
        if selection.entries.filter(item__in=bulk.decisions.values("item")).exists():
            request_rerank(selection)
