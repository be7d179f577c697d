"""Turning answers into gold labels: by a rule for all items, or by discussion and a decision for one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from django.db import transaction
from django.utils import timezone

from annotations.actions.calculations import is_large, last_preview
from annotations.models.queues import Queue
from annotations.models.tasks import Remark, Task
from annotations.queries.adjudication import require_discussion
from annotations.queries.gold import RulePreview, checked_rule, preview, require_labels
from seal_platform.bulk import batched
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.origins import Adjudicated, ByRule, RuleWithdrawn
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Mode, User

ITEMS_AT_ONCE = 300


class RuleChoice(TypedDict, total=False):
    """The options of `apply_rule`."""

    rule: str
    k: int
    unfinished: bool
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class RuleParams(JobParams):
    kind = "annotations.apply-rule"
    lane = Lane.FILES

    queue: int
    choice: RuleChoice


def apply_rule_soon(user: User, queue: Queue, **choice: Unpack[RuleChoice]) -> RulePreview | Job:
    """`apply_rule` at once for a small queue, and in a job for a large one."""
    require(user, queue.project, Can.EDIT)
    checked_rule(queue, choice.get("rule", ""))
    if is_large(queue):
        params = RuleParams(queue=queue.pk, choice=choice)
        return enqueue_once(params, queue.project, user, f"Making the gold labels of {queue}")
    return apply_rule(user, queue, **choice)


def apply_rule(
    user: User,
    queue: Queue,
    rule: str = "",
    k: int = 2,
    unfinished: bool = False,
    fingerprint: str = "",
    progress: Callable[[int, int], None] | None = None,
) -> RulePreview:
    """It replaces whatever an earlier rule did. With a preview's `fingerprint`, it does that or refuses.

    With `progress`, each batch of items is a transaction of its own, and applying the rule again finishes the rest.
    """
    require(user, queue.project, Can.EDIT)
    result = (last_preview if fingerprint else preview)(queue, rule, k, unfinished)
    if fingerprint and fingerprint != result.fingerprint:
        raise Conflict("Answers or decisions have come in since that preview. Look at it again, then apply it.")
    if not result.outcomes:
        raise BadInput("There is nothing to apply a rule to: no unsettled item has all its answers.")
    with nullcontext() if progress else transaction.atomic():
        for done, outcomes in enumerate(batched(result.outcomes, ITEMS_AT_ONCE)):
            if progress:
                progress(done * ITEMS_AT_ONCE, len(result.outcomes))
            _apply(user, queue, replace(result, outcomes=outcomes))
            if not done:
                # Logged at once, because a job that is cancelled keeps the batches that it has applied.
                summary = f"applied the rule “{result.title}” to {queue}, which gives {result.decided:,} gold labels"
                record(queue.project, user, "gold.ruled", summary, queue=queue.pk, rule=result.rule, k=k)
        _announce(queue)
    return result


@transaction.atomic
def _apply(user: User, queue: Queue, part: RulePreview) -> None:
    tasks = Task.objects.filter(pk__in=[each.task for each in part.outcomes])
    tasks.update(ruled=False)
    Task.objects.filter(pk__in=[each.task for each in part.outcomes if each.labels is not None]).update(ruled=True)
    settled_meanwhile = set(tasks.exclude(decided_at=None).values_list("item", flat=True))
    rulings = [each for each in _rulings(queue, part) if each.item_id not in settled_meanwhile]
    record_decisions(user, queue.project, rulings)


def _rulings(queue: Queue, result: RulePreview) -> Iterator[Ruling]:
    for outcome in result.outcomes:
        if outcome.labels is not None and not (outcome.was_gold and outcome.effect == "confirmed"):
            single = _most_given(outcome.labels, outcome.votes)
            origin = ByRule(queue=queue.pk, rule=result.rule, votes=outcome.votes, single=single)
            yield Ruling(outcome.item, labels=outcome.labels, reason=f"Rule: {result.title}", origin=origin)
    # Items that an earlier rule settled and this one does not go back to how they stood before any rule.
    withdrawn = RuleWithdrawn(queue=queue.pk, rule=result.rule)
    for batch in batched(each.item for each in result.outcomes if each.labels is None and each.was_ruled):
        before_rules: dict[int, GoldDecision | None] = {}
        last_is_a_rule = {}
        for decision in GoldDecision.objects.filter(item__in=batch).order_by("pk"):
            last_is_a_rule[decision.item_id] = _is_rule_of(queue, decision)
            if not last_is_a_rule[decision.item_id]:
                before_rules[decision.item_id] = decision
        for item in filter(last_is_a_rule.get, batch):
            earlier = before_rules.get(item)
            status, labels = (earlier.status, earlier.labels) if earlier else (GoldStatus.UNREVIEWED, None)
            yield Ruling(item, status, labels, reason=f"Not settled by the rule: {result.title}", origin=withdrawn)


def _is_rule_of(queue: Queue, decision: GoldDecision) -> bool:
    origin = decision.origin
    return isinstance(origin, ByRule | RuleWithdrawn) and origin.queue == queue.pk


def _most_given(labels: Sequence[str], votes: dict[str, int]) -> str | None:
    return max(labels, key=lambda label: votes.get(label, 0), default=None)


def _announce(queue: Queue) -> None:
    if queue.selection:
        request_rerank(queue.selection)


@transaction.atomic
def add_remark(user: User, task: Task, text: str) -> Remark:
    """Once an item is being discussed, the answers on it can no longer be edited."""
    require(user, task.project, Can.LABEL)
    require_discussion(user, task)
    if not text.strip():
        raise BadInput("Write something first.")
    Task.objects.filter(pk=task.pk).update(frozen=True)
    return Remark.objects.create(task=task, user=user, text=text.strip())


@transaction.atomic
def adjudicate(
    user: User,
    task: Task,
    labels: Sequence[str] | None = None,
    *,
    reason: str,
    status: str = GoldStatus.LABELLED,
    replaces: int | None = None,
) -> GoldDecision:
    """Decide one item. `replaces` is the latest decision that the person saw (0 for none), if they looked."""
    queue, project = task.queue, task.project
    require(user, project, Can.EDIT)
    require_labels(queue)
    task = Task.objects.select_for_update().get(pk=task.pk)
    if task.state not in Task.IN_PLAY:
        raise Conflict("This item is a hidden check, or is not being labelled, so there is nothing to settle.")
    if not reason.strip():
        raise BadInput("Give a reason. It stays with the decision, for whoever wonders later.")
    if status == GoldStatus.UNREVIEWED or (status == GoldStatus.LABELLED and not labels and project.mode != Mode.MULTI):
        raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
    votes = Counter(label for answer in task.answers.standing() for label in answer.labels or ())
    origin = Adjudicated(queue=queue.pk, votes=dict(votes), single=_most_given(labels or [], votes))
    ruling = Ruling(task.item_id, status, labels or [], reason=reason.strip(), origin=origin, replaces=replaces)
    [decision] = record_decisions(user, project, [ruling])
    task.leases.all().delete()
    task.state, task.leased, task.frozen, task.decided_at = Task.State.DONE, 0, True, timezone.now()
    task.save(update_fields=["state", "leased", "frozen", "decided_at"])
    record(project, user, "gold.adjudicated", f"settled item {task.item_id} in {queue}", item=task.item_id)
    _announce(queue)
    return decision
