"""Gold decisions. Nothing else writes an item's gold label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from seal_platform.bulk import among, batched, insert_rows, update_rows
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.events import decided_directly
from seal_platform.corpus.models.items import SET_ASIDE, GoldBy, GoldDecision, GoldStatus, Item
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.origins import ByHand, ByRule, ByVerdict, InBulk, InQueue, Origin, Reverted
from seal_platform.corpus.queries.history import History, histories_of
from seal_platform.corpus.selection_details import RERANKED
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.label_columns import copy_originals
from seal_platform.projects.models import Mode, Project, User


@dataclass(frozen=True)
class Ruling:
    """A decision that someone wants to make."""

    item_id: int
    status: str = GoldStatus.LABELLED
    # Only for the status "labelled".
    labels: Sequence[str] | None = None
    _: KW_ONLY
    reason: str = ""
    origin: Origin = field(default_factory=ByHand)
    # The id of the item's latest decision as the person saw it (0 for none), if they looked.
    replaces: int | None = None
    # The lead has chosen to let a rule replace what people decided.
    overrules: bool = False
    # The id of the earlier decision whose outcome it brings back.
    repeats: int | None = None


class _Gold(NamedTuple):
    """An item's columns that copy its history."""

    gold_status: str = GoldStatus.UNREVIEWED
    gold: tuple[str, ...] | None = None
    gold_by: str = GoldBy.NOBODY
    gold_queue: int = 0
    gold_at: datetime | None = None

    @classmethod
    def of(cls, last: GoldDecision, standing: GoldDecision | None, now: datetime | None = None) -> "_Gold":
        """`now` is the time of a `last` that has just been made."""
        labels = None if last.labels is None else tuple(last.labels)
        if standing is None:
            return cls(last.status, labels)
        queue = standing.origin.queue if isinstance(standing.origin, InQueue) else 0
        return cls(
            last.status, labels, standing.made_by, queue, now if now and standing is last else standing.created_at
        )


@transaction.atomic
def record_decisions(user: User, project: Project, rulings: Iterable[Ruling]) -> list[GoldDecision]:
    """Change gold labels in the person's name, and return the decisions that were stored.

    Each ruling is set against the decision that stands, with the item locked. The caller has checked permission,
    and writes the audit event.
    """
    rulings = list(rulings)
    histories = lock_histories(project, {ruling.item_id for ruling in rulings})
    ordered: dict[frozenset[str], list[str]] = {}
    decisions, repeated, statuses = [], [], GoldStatus.values
    for ruling in rulings:
        if not _may_replace(ruling, histories[ruling.item_id]):
            continue
        if ruling.status not in statuses:
            raise BadInput(f"“{ruling.status}” is not a status. Choose labelled, ambiguous or excluded.")
        labels = None
        if ruling.status == GoldStatus.LABELLED:
            if ruling.labels is None:
                raise BadInput("A gold decision needs labels, unless it marks the item as ambiguous or excluded.")
            chosen = frozenset(ruling.labels)
            if chosen not in ordered:
                ordered[chosen] = in_project_order(project, chosen)
            labels = ordered[chosen]
        repeated.append(ruling.repeats)
        decisions.append(
            GoldDecision(
                item_id=ruling.item_id,
                status=ruling.status,
                labels=labels,
                reason=ruling.reason,
                details=ruling.origin.to_json(),
                source=ruling.origin.source,
                decided_by=user,
            )
        )
    for decision in GoldDecision.objects.bulk_create(decisions, batch_size=500):
        histories[decision.item_id].decisions.append(decision)
    repeats = {decision.pk: earlier for decision, earlier in zip(decisions, repeated, strict=True) if earlier}
    copy_originals(project, GoldDecision, "labels", repeats)
    # The decisions of one call count as made at one moment.
    now = timezone.now()
    _copy_to_items({last.item_id: _Gold.of(last, histories[last.item_id].standing, now) for last in decisions})
    return decisions


def record_in_bulk(
    user: User, origin: InBulk, status: str, outcomes: Mapping[int, tuple[str, ...] | None], reason: str
) -> None:
    """Give each locked item its labels, which are in the project's order.

    A person may replace any decision, so unlike `record_decisions` this reads no history and builds no instances.
    """
    rows = ((item, status, labels, reason, origin.source, user.pk) for item, labels in outcomes.items())
    insert_rows(GoldDecision, ["item", "status", "labels", "reason", "source", "decided_by"], rows)
    now = timezone.now()
    _copy_to_items({item: _Gold(status, labels, GoldBy.PERSON, gold_at=now) for item, labels in outcomes.items()})


def revert_in_bulk(
    user: User, project: Project, reverts: Mapping[int, int], earlier: Mapping[int, History], reason: str
) -> None:
    """Revert the decision with the given id on each locked item. `earlier` has the histories before it, if any."""
    golds, repeated = dict.fromkeys(reverts, _Gold()), {}
    for item, history in earlier.items():
        if before := history.latest:
            golds[item], repeated[item] = _Gold.of(before, history.standing), before.pk
    start = GoldDecision.objects.values_list("pk", flat=True).first() or 0
    origins = ((item, Reverted(reverts=pk)) for item, pk in reverts.items())
    rows = ((item, *golds[item][:2], reason, each.source, each.to_json(), user.pk) for item, each in origins)
    insert_rows(GoldDecision, ["item", "status", "labels", "reason", "source", "details", "decided_by"], rows)
    added = GoldDecision.objects.filter(pk__gt=start).values_list("pk", "item") if repeated else ()
    copy_originals(project, GoldDecision, "labels", {pk: repeated[item] for pk, item in added if item in repeated})
    _copy_to_items(golds)


def _may_replace(ruling: Ruling, history: History) -> bool:
    """Who may change a gold label. False passes over the item, and a refusal stops all the rulings.

    A person may replace anything that they have seen. A rule or a verdict replaces a rule's label, and a verdict also
    replaces its own task's. Whoever withdraws a decision has made sure, with the item locked, that it is their own.
    """
    origin, latest, standing = ruling.origin, history.latest, history.standing
    if latest and ruling.replaces not in (None, latest.pk):
        if isinstance(origin, Reverted):
            raise Conflict("A later decision has replaced this one. Open the item to see its history.")
        raise Conflict(f"{latest.decided_by} has just decided this item. Read their decision before you replace it.")
    if standing is None or standing.made_by == GoldBy.RULE:
        return True
    if isinstance(origin, ByRule):
        return ruling.overrules and standing.status not in SET_ASIDE
    if isinstance(origin, ByVerdict):
        is_own = isinstance(standing.origin, ByVerdict) and standing.origin.task == origin.task
        return is_own and not standing.says(ruling.status, ruling.labels)
    return True


def lock_items(project: Project, item_ids: Iterable[int]) -> None:
    """Keep other decisions off the items until the transaction ends. Lock tasks first."""
    # In the order of their ids, so that two writers cannot each wait for the other.
    for batch in batched(sorted(item_ids)):
        items = project.items.filter(pk__in=among(batch)).order_by("pk").select_for_update(no_key=True)
        if len(items.values_list("pk")) != len(batch):
            raise NotFound("One of these items is not in this project.")


def lock_histories(project: Project, item_ids: set[int]) -> dict[int, History]:
    """Lock the items, and read the decisions made so far."""
    lock_items(project, item_ids)
    return histories_of(item_ids)


def _copy_to_items(golds: Mapping[int, _Gold]) -> None:
    """Items that share an outcome are written together."""
    alike = defaultdict(list)
    for item_id, gold in golds.items():
        alike[gold].append(item_id)
    for gold, item_ids in alike.items():
        update_rows(Item, item_ids, gold._asdict())


def copy_gold_labels(project: Project, item_ids: set[int]) -> None:
    """After the items' decisions have been put into other names."""
    alike = defaultdict(list)
    for item_id, history in lock_histories(project, item_ids).items():
        if labels := history.decisions[-1].labels:
            alike[tuple(labels)].append(item_id)
    for gold, ids in alike.items():
        update_rows(Item, ids, {"gold": gold})


@transaction.atomic
def decide(
    user: User,
    item: Item,
    status: str,
    labels: Sequence[str] | None = None,
    reason: str = "",
    replaces: int | None = None,
) -> GoldDecision:
    """One person's direct decision, outside any queue. An empty list of labels is "none of these"."""
    project = item.project
    require(user, project, Can.EDIT)
    require_a_choice(project, status, labels)
    [decision] = record_decisions(user, project, [Ruling(item.pk, status, labels, reason=reason, replaces=replaces)])
    outcome = decision.get_status_display().lower() if decision.labels is None else ", ".join(decision.labels) or "none"
    record(project, user, "gold.decided", f"set item {item.pk} to {outcome}", item=item.pk)
    _rerank_around(item)
    decided_directly.send(project)
    return decision


def require_a_choice(project: Project, status: str, labels: Sequence[str] | None) -> None:
    """Where an item takes one label, "none of these" must be said outright, with an empty list."""
    if status == GoldStatus.LABELLED and labels is None and project.mode != Mode.MULTI:
        raise BadInput("Choose at least one label or “None of these”, or mark the item as ambiguous or excluded.")


def restoring(item_id: int, earlier: GoldDecision | None, reason: str, origin: Origin) -> Ruling:
    """The ruling that repeats an earlier decision's outcome, or with None leaves the item unreviewed."""
    status, labels = (earlier.status, earlier.labels) if earlier else (GoldStatus.UNREVIEWED, None)
    return Ruling(item_id, status, labels, reason=reason, origin=origin, repeats=earlier.pk if earlier else None)


def undoing(decision: GoldDecision, reason: str = "") -> Ruling:
    """The ruling that puts the item back as it was before a decision."""
    before = decision.item.decisions.filter(pk__lt=decision.pk).first()
    return replace(restoring(decision.item_id, before, reason, Reverted(reverts=decision.pk)), replaces=decision.pk)


@transaction.atomic
def revert(user: User, decision: GoldDecision, reason: str = "") -> GoldDecision:
    project = decision.project
    require(user, project, Can.EDIT)
    item = decision.item
    [reverted] = record_decisions(user, project, [undoing(decision, reason)])
    record(project, user, "gold.reverted", f"reverted a decision on item {item.pk}", item=item.pk)
    _rerank_around(item)
    decided_directly.send(project)
    return reverted


def _rerank_around(item: Item) -> None:
    """A ranking that learns from decisions must hear of those made outside its queue, and of reverts."""
    for selection in Selection.objects.filter(RERANKED, entries__item=item):
        request_rerank(selection)
