"""Gold decisions. Nothing else writes an item's gold label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field

from django.db import transaction
from django.db.models import Max

from seal_platform.bulk import batched
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision, GoldStatus, Item
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.origins import ByHand, ByRule, Origin, Reverted, RuleWithdrawn
from seal_platform.corpus.selection_details import RERANKED
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import in_project_order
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
    # The id of the standing decision as the person saw it (0 for none), if they looked.
    replaces: int | None = None


@transaction.atomic
def record_decisions(user: User, project: Project, rulings: Iterable[Ruling]) -> list[GoldDecision]:
    """Change gold labels in the person's name, and return the decisions that were stored.

    Each ruling is set against the decision that stands, with the item locked. The caller has checked permission,
    and writes the audit event.
    """
    rulings = list(rulings)
    standing = _lock_standing(project, {ruling.item_id for ruling in rulings})
    ordered: dict[frozenset[str], list[str]] = {}
    decisions = []
    for ruling in rulings:
        if ruling.item_id in standing and not _may_replace(ruling, standing[ruling.item_id]):
            continue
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
                details=ruling.origin.to_json(),
                source=ruling.origin.source,
                decided_by=user,
            )
        )
    _copy_to_items(decisions)
    return GoldDecision.objects.bulk_create(decisions, batch_size=500)


def _may_replace(ruling: Ruling, standing: GoldDecision) -> bool:
    """Who may change a gold label. False passes over the item, and a refusal stops all the rulings."""
    if ruling.replaces not in (None, standing.pk):
        if isinstance(ruling.origin, Reverted):
            raise Conflict("A later decision has replaced this one. Open the item to see its history.")
        raise Conflict(f"{standing.decided_by} has just decided this item. Read their decision before you replace it.")
    return not (isinstance(ruling.origin, ByRule | RuleWithdrawn) and standing.status in SET_ASIDE)


def _lock_standing(project: Project, item_ids: set[int]) -> dict[int, GoldDecision]:
    """Lock the items, and return the latest decision on each one that has any."""
    standing: dict[int, GoldDecision] = {}
    # In the order of their ids, so that two writers cannot each wait for the other.
    for batch in batched(sorted(item_ids)):
        items = project.items.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True)
        if len(items.values_list("pk")) != len(batch):
            raise NotFound("One of these items is not in this project.")
        latest = GoldDecision.objects.filter(item__in=batch).order_by().values("item").annotate(last=Max("pk"))
        standing |= {each.item_id: each for each in GoldDecision.objects.filter(pk__in=latest.values("last"))}
    return standing


def _copy_to_items(decisions: Sequence[GoldDecision]) -> None:
    items_by_outcome = defaultdict(list)
    for item_id, last in {decision.item_id: decision for decision in decisions}.items():
        items_by_outcome[last.status, None if last.labels is None else tuple(last.labels)].append(item_id)
    for (status, labels), item_ids in items_by_outcome.items():
        for batch in batched(item_ids):
            Item.objects.filter(pk__in=batch).update(gold_status=status, gold=labels)


@transaction.atomic
def decide(user: User, item: Item, status: str, labels: Sequence[str] | None = None, reason: str = "") -> GoldDecision:
    """One person's direct decision, outside any queue."""
    project = item.project
    require(user, project, Can.EDIT)
    if status == GoldStatus.LABELLED and not labels and project.mode != Mode.MULTI:
        raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
    [decision] = record_decisions(user, project, [Ruling(item.pk, status, labels, reason=reason, origin=ByHand())])
    outcome = ", ".join(decision.labels or []) or decision.get_status_display().lower()
    record(project, user, "gold.decided", f"set item {item.pk} to {outcome}", item=item.pk)
    _rerank_around(item)
    return decision


def undoing(decision: GoldDecision, reason: str = "") -> Ruling:
    """The ruling that puts the item back as it was before a decision."""
    before = decision.item.decisions.filter(pk__lt=decision.pk).first()
    status, labels = (before.status, before.labels) if before else (GoldStatus.UNREVIEWED, None)
    return Ruling(
        decision.item_id, status, labels, reason=reason, origin=Reverted(reverts=decision.pk), replaces=decision.pk
    )


@transaction.atomic
def revert(user: User, decision: GoldDecision, reason: str = "") -> GoldDecision:
    project = decision.project
    require(user, project, Can.EDIT)
    item = decision.item
    [reverted] = record_decisions(user, project, [undoing(decision, reason)])
    record(project, user, "gold.reverted", f"reverted a decision on item {item.pk}", item=item.pk)
    _rerank_around(item)
    return reverted


def _rerank_around(item: Item) -> None:
    """A ranking that learns from decisions must hear of those made outside its queue, and of reverts."""
    for selection in Selection.objects.filter(RERANKED, entries__item=item):
        request_rerank(selection)
