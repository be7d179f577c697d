"""Turning answers into gold labels: by a rule for all items, or by discussion and a decision for one."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.actions.calculations import is_large, last_preview
from annotations.methods.verdicts import as_labels
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Remark, Task
from annotations.queries.adjudication import require_discussion
from annotations.queries.finished import tasks_without_gold
from annotations.queries.gold import RuleOutcome, RulePreview, checked_rule, is_as_seen, preview, require_labels
from annotations.queries.queues import TASKS
from annotations.queries.standing import AGREED, STALE
from seal_platform.bulk import batched, short_transaction
from seal_platform.corpus.actions.gold import Ruling, lock_histories, record_decisions, require_a_choice, restoring
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.origins import Adjudicated, ByRule, RuleWithdrawn
from seal_platform.corpus.queries.history import History
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

ITEMS_AT_ONCE = 300
STALE_PREVIEW = "Answers or decisions have come in since that preview. Look at it again, then apply it."


class RuleChoice(TypedDict, total=False):
    """The options of `apply_rule`."""

    rule: str
    k: int
    unfinished: bool
    overrule: bool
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
    overrule: bool = False,
) -> RulePreview:
    """It replaces what earlier rules did, and what people decided only with `overrule`.

    With a preview's `fingerprint`, it does that or refuses. With `progress`, each batch of items is a transaction of
    its own, items that change meanwhile are passed over, and applying the rule again finishes the rest.
    """
    require(user, queue.project, Can.EDIT)
    result = (last_preview if fingerprint else preview)(queue, rule, k, unfinished, overrule)
    if fingerprint and not is_as_seen(queue, result, fingerprint):
        raise Conflict(STALE_PREVIEW)
    if not result.outcomes:
        if result.settled:
            return result
        raise BadInput("There is nothing to apply a rule to: no item has all its answers.")
    for done, outcomes in enumerate(batched(result.outcomes, ITEMS_AT_ONCE if progress else len(result.outcomes))):
        if progress:
            progress(done * ITEMS_AT_ONCE, len(result.outcomes))
        with short_transaction():
            if not _apply(user, queue, replace(result, outcomes=outcomes)) and fingerprint and not progress:
                raise Conflict(STALE_PREVIEW)
            if not done:
                # Logged at once, because a job that is cancelled keeps the batches that it has applied.
                summary = f"applied the rule “{result.title}” to {queue}, which gives {result.decided:,} gold labels"
                if result.overruled:
                    summary += f", {result.overruled:,} of them in place of people’s decisions"
                record(queue.project, user, "gold.ruled", summary, queue=queue.pk, rule=result.rule, k=k)
    _announce(queue)
    return result


def accept_agreed(user: User, item_ids: QuerySet[Any, Any], queue_id: int | None) -> None:
    """Make gold labels where everyone gave the same answer. Any rule would, so the other items are left alone."""
    agreed = tasks_without_gold(item_ids, queue_id).filter(AGREED)
    for queue in list(Queue.objects.filter(pk__in=agreed.values("queue"))):
        require(user, queue.project, Can.EDIT)
        result, tasks = preview(queue, "unanimous"), set(agreed.filter(queue=queue).values_list("pk", flat=True))
        outcomes = [each for each in result.outcomes if each.task in tasks and each.labels is not None]
        for batch in batched(outcomes, ITEMS_AT_ONCE):
            with short_transaction():
                _apply(user, queue, replace(result, outcomes=batch))
        if outcomes:
            summary = f"made gold labels of the agreed answers in {queue}, which gives {len(outcomes):,}"
            record(queue.project, user, "gold.ruled", summary, queue=queue.pk, rule=result.rule, k=result.k)
            _announce(queue)


def _apply(user: User, queue: Queue, part: RulePreview) -> bool:
    """Store the outcomes, with their tasks and items locked. False if any had changed since they were worked out."""
    votes, stale = _lock_votes([each.task for each in part.outcomes])
    histories = lock_histories(queue.project, {each.item for each in part.outcomes})
    current = [each for each in part.outcomes if votes[each.task] == (each.answers, each.votes)]
    rulings, as_previewed = [], len(current) == len(part.outcomes)
    for outcome in current:
        history = histories[outcome.item]
        if ruling := _ruling(queue, part, outcome, history, outcome.task in stale):
            was_seen = history.latest is None or history.latest.pk <= part.revision
            as_previewed &= was_seen
            rulings.append(replace(ruling, overrules=outcome.overrules and was_seen))
    record_decisions(user, queue.project, rulings)
    for batch in batched(each.task for each in current):
        Task.objects.filter(pk__in=batch, ruled=False).update(ruled=True)
    return as_previewed


def _lock_votes(task_ids: list[int]) -> tuple[dict[int, tuple[int, dict[str, int]]], set[int]]:
    """Lock the tasks. Return each one's number of answers and votes for each label, and those with stale gold."""
    said: dict[int, list[Collection[str]]] = {task: [] for task in task_ids}
    stale: set[int] = set()
    for batch in batched(sorted(task_ids)):
        tasks = Task.objects.filter(pk__in=batch)
        list(tasks.order_by("pk").select_for_update(no_key=True).values_list("pk"))
        stale.update(tasks.filter(STALE).values_list("pk", flat=True))
        answers = Answer.objects.standing().filter(task__in=batch)
        for task, verdict, labels in answers.values_list("task", "verdict", "labels"):
            said[task].append(as_labels(verdict, labels))
    return {task: (len(each), Counter(chain.from_iterable(each))) for task, each in said.items()}, stale


def _ruling(queue: Queue, result: RulePreview, outcome: RuleOutcome, history: History, is_stale: bool) -> Ruling | None:
    """What the rule has to add to the item's history, if anything."""
    standing = history.standing
    own = standing if standing and _is_rule_of(queue, standing) else None
    if outcome.labels is not None:
        if own and own.says(GoldStatus.LABELLED, outcome.labels) and not is_stale:
            return None
        single = _most_given(outcome.labels, outcome.votes)
        origin = ByRule(queue=queue.pk, rule=result.rule, votes=outcome.votes, single=single)
        return Ruling(outcome.item, labels=outcome.labels, reason=f"Rule: {result.title}", origin=origin)
    if own is None:
        return None
    # An earlier rule settled it and this one does not, so it goes back to how it stood before any rule.
    before = history.standing_without(partial(_is_rule_of, queue))
    withdrawn = RuleWithdrawn(queue=queue.pk, rule=result.rule)
    return restoring(outcome.item, before, f"Not settled by the rule: {result.title}", withdrawn)


def _is_rule_of(queue: Queue, decision: GoldDecision) -> bool:
    return isinstance(decision.origin, ByRule) and decision.origin.queue == queue.pk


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
    find(TASKS, task.pk)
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
    task = find(Task.objects.select_for_update(), task.pk)
    if task.state not in Task.IN_PLAY:
        raise Conflict("This item is a hidden check, or is not being labelled, so there is nothing to settle.")
    if not reason.strip():
        raise BadInput("Give a reason. It stays with the decision, for whoever wonders later.")
    if status == GoldStatus.UNREVIEWED:
        raise BadInput("Choose at least one label, or mark the item as ambiguous or excluded.")
    require_a_choice(project, status, labels)
    votes = Counter(label for answer in task.answers.standing() for label in answer.labels or ())
    origin = Adjudicated(queue=queue.pk, votes=dict(votes), single=_most_given(labels or [], votes))
    labels = queue.with_other_labels(labels or [], task.given if task.item.gold is None else task.item.gold)
    ruling = Ruling(task.item_id, status, labels, reason=reason.strip(), origin=origin, replaces=replaces)
    [decision] = record_decisions(user, project, [ruling])
    task.leases.all().delete()
    task.state, task.leased, task.frozen, task.decided_at = Task.State.DONE, 0, True, timezone.now()
    task.save(update_fields=["state", "leased", "frozen", "decided_at"])
    record(project, user, "gold.adjudicated", f"settled item {task.item_id} in {queue}", item=task.item_id)
    _announce(queue)
    return decision
