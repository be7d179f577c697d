"""Gold decisions. Nothing else writes an item's gold label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from seal_platform.bulk import batched
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import GoldDecision, GoldStatus, Item
from seal_platform.corpus.models.selections import Selection
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import in_project_order
from seal_platform.projects.models import Mode, Project, User


@dataclass(frozen=True)
class Ruling:
    item_id: int
    status: str = GoldStatus.LABELLED
    # Only for the status "labelled".
    labels: Sequence[str] | None = None
    reason: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@transaction.atomic
def record_decisions(user: User, project: Project, source: str, rulings: Iterable[Ruling]) -> list[GoldDecision]:
    """Store decisions in the person's name. The caller has checked permission, and writes the audit event."""
    ordered: dict[frozenset[str], list[str]] = {}
    decisions = []
    for ruling in rulings:
        if ruling.status not in GoldStatus.values:
            raise BadInput(f"“{ruling.status}” is not a status. Choose labelled, ambiguous or excluded.")
        labels = None
        if ruling.status == GoldStatus.LABELLED:
            if ruling.labels is None:
                raise BadInput("A gold decision needs labels, unless it marks the item as ambiguous or excluded.")
            chosen = frozenset(ruling.labels)
            if chosen not in ordered:
                ordered[chosen] = in_project_order(project, chosen)
            labels = ordered[chosen]
        decisions.append(
            GoldDecision(
                item_id=ruling.item_id,
                status=ruling.status,
                labels=labels,
                reason=ruling.reason,
                details=ruling.details,
                source=source,
                decided_by=user,
            )
        )
    # The items are updated first: their row locks put racing decisions in the order of their ids.
    _copy_to_items(project, decisions)
    return GoldDecision.objects.bulk_create(decisions, batch_size=500)


def _copy_to_items(project: Project, decisions: Sequence[GoldDecision]) -> None:
    items_by_outcome = defaultdict(list)
    for item_id, last in {decision.item_id: decision for decision in decisions}.items():
        items_by_outcome[last.status, None if last.labels is None else tuple(last.labels)].append(item_id)
    for (status, labels), item_ids in items_by_outcome.items():
        for batch in batched(item_ids):
            if project.items.filter(pk__in=batch).update(gold_status=status, gold=labels) != len(batch):
                raise NotFound("One of these items is not in this project.")


@transaction.atomic
def decide(user: User, item: Item, status: str, labels: Sequence[str] | None = None, reason: str = "") -> GoldDecision:
    """One person's direct decision, outside any queue."""
    project = item.project
    require(user, project, Can.EDIT)
    if status == GoldStatus.LABELLED and not labels and project.mode != Mode.MULTI:
        raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
    [decision] = record_decisions(user, project, "manual", [Ruling(item.pk, status, labels, reason)])
    outcome = ", ".join(decision.labels or []) or decision.get_status_display().lower()
    record(project, user, "gold.decided", f"set item {item.pk} to {outcome}", item=item.pk)
    _rerank_around(item)
    return decision


def undoing(decision: GoldDecision, reason: str = "") -> Ruling:
    """The ruling that puts the item back as it was before a decision."""
    before = decision.item.decisions.filter(pk__lt=decision.pk).first()
    status, labels = (before.status, before.labels) if before else (GoldStatus.UNREVIEWED, None)
    return Ruling(decision.item_id, status, labels, reason, {"reverts": decision.pk})


@transaction.atomic
def revert(user: User, decision: GoldDecision, reason: str = "") -> GoldDecision:
    project = decision.project
    require(user, project, Can.EDIT)
    item = Item.objects.select_for_update().get(pk=decision.item_id)
    if item.decisions.filter(pk__gt=decision.pk).exists():
        raise Conflict("A later decision has replaced this one. Open the item to see its history.")
    [reverted] = record_decisions(user, project, "revert", [undoing(decision, reason)])
    record(project, user, "gold.reverted", f"reverted a decision on item {item.pk}", item=item.pk)
    _rerank_around(item)
    return reverted


def _rerank_around(item: Item) -> None:
    """A ranking that learns from decisions must hear of those made outside its queue, and of reverts."""
    for selection in Selection.objects.filter(entries__item=item).exclude(rerank_kind=""):
        request_rerank(selection)
