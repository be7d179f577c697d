"""What a rule would make of a queue's answers. Only people vote: no model, and not the label that the file gave."""

import re
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, cast

from django.db.models import Max, QuerySet

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.agreement import answer_table
from seal_platform.corpus.models.items import SET_ASIDE, GoldBy, GoldDecision
from seal_platform.errors import BadInput
from seal_platform.projects.models import Mode

WEIGHTED = "weighted"
RULES = {
    WEIGHTED: "Weighted by reliability",
    "majority": "Majority",
    "any": "Any label given",
    "at_least": "At least k people",
    "unanimous": "Unanimous",
}
EFFECTS = ("changed", "new", "confirmed", "unresolved")

# A task, the labels that a rule gives it (None where it settles nothing), each label's votes, and its answers.
RuleResult = tuple[int, list[str] | None, dict[str, int], int]


@dataclass(frozen=True)
class RuleOutcome:
    task: int
    item: int
    votes: dict[str, int]
    answers: int
    before: list[str] | None
    # Most given first; None where the rule settles nothing.
    labels: list[str] | None
    # What made `before` the gold label, if it is one, and whether that was an earlier rule in this queue.
    before_by: str
    was_ruled: bool

    @property
    def overrules(self) -> bool:
        """Whether it replaces what people decided."""
        return self.before_by in (GoldBy.PERSON, GoldBy.VERDICT)

    @property
    def changes_gold(self) -> bool:
        return self.was_ruled if self.labels is None else not (self.before_by and self.effect == "confirmed")

    @property
    def effect(self) -> str:
        if self.labels is None:
            return "unresolved"
        return "new" if self.before is None else "confirmed" if set(self.before) == set(self.labels) else "changed"


@dataclass(frozen=True)
class RulePreview:
    rule: str
    k: int
    unfinished: bool
    overrule: bool
    outcomes: list[RuleOutcome]
    # Left alone: decided by people, and still short of answers.
    settled: int
    waiting: int
    # The items that people have labelled and the rule would label otherwise. It does so only with `overrule`.
    differing: int
    # The id of the last decision on any of the queue's items.
    revision: int

    @property
    def overruled(self) -> int:
        return self.differing if self.overrule else 0

    @property
    def title(self) -> str:
        return RULES[self.rule].replace(" k ", f" {self.k} ")

    @property
    def counts(self) -> dict[str, int]:
        effects = Counter(outcome.effect for outcome in self.outcomes)
        return {effect: effects[effect] for effect in EFFECTS}

    @property
    def decided(self) -> int:
        return sum(outcome.labels is not None for outcome in self.outcomes)

    @property
    def labels_per_item(self) -> float | None:
        return sum(len(outcome.labels or ()) for outcome in self.outcomes) / self.decided if self.decided else None

    @property
    def fingerprint(self) -> str:
        """Names the result and the decisions that it was set against, so that what is applied is what was seen."""
        return f"{self.digest}-{self.revision}"

    @property
    def digest(self) -> str:
        return sha256(repr([(each.task, each.labels) for each in self.outcomes]).encode()).hexdigest()[:16]


def is_as_seen(queue: Queue, result: RulePreview, fingerprint: str) -> bool:
    """Whether an earlier preview still holds. It does if a part of it has been applied, so that a job can go on."""
    digest, _, revision = fingerprint.partition("-")
    if digest != result.digest or not re.fullmatch(r"[0-9]{0,18}", revision):
        return False
    later = _decisions_on(queue).filter(pk__gt=int(revision or result.revision))
    decided_since = set(later.values_list("item", flat=True))
    return not any(each.changes_gold and each.item in decided_since for each in result.outcomes)


def _decisions_on(queue: Queue) -> QuerySet[GoldDecision]:
    return GoldDecision.objects.filter(item__tasks__queue=queue)


def require_labels(queue: Queue) -> None:
    if queue.question:
        raise BadInput("This queue asks a question, so it gives no gold labels. The majority answer counts.")


def default_rule(queue: Queue) -> str:
    """In a project that accepts any of several labels, whatever one colleague read into an item is acceptable."""
    return "any" if queue.project.mode == Mode.ANY and queue.kind != Queue.Kind.VERDICT else WEIGHTED


def checked_rule(queue: Queue, rule: str) -> str:
    """Blank stands for the queue's default."""
    require_labels(queue)
    if rule and rule not in RULES:
        raise BadInput(f"“{rule}” is not a rule. Choose from: {', '.join(RULES)}.")
    return rule or default_rule(queue)


def rule_results(queue: Queue, rule: str, k: int = 2) -> list[RuleResult]:
    from annotations.methods.consensus import consensus, ranked_votes

    table = answer_table(queue)
    decided = consensus(table, cast(Any, rule), k)
    return list(zip(table.items, decided, ranked_votes(table), table.answers_per_item.tolist(), strict=True))


def preview(
    queue: Queue,
    rule: str = "",
    k: int = 2,
    unfinished: bool = False,
    overrule: bool = False,
    results: list[RuleResult] | None = None,
) -> RulePreview:
    """`unfinished` takes in the items that have some of their answers but not all. `results` were found earlier."""
    rule = checked_rule(queue, rule)
    found = {each[0]: each for each in (rule_results(queue, rule, k) if results is None else results)}
    revision = _decisions_on(queue).aggregate(last=Max("pk", default=0))["last"]
    tasks = queue.tasks.filter(answered__gt=0).order_by("priority")
    outcomes, settled, waiting, differing = [], 0, 0, 0
    for task, item, state, given, gold, status, gold_by, gold_queue in tasks.values_list(
        "pk", "item", "state", "given", "item__gold", "item__gold_status", "item__gold_by", "item__gold_queue"
    ):
        if task not in found:
            continue
        _, labels, votes, answers = found[task]
        if not labels and queue.project.mode != Mode.MULTI:
            labels = None  # "none of these" takes the item out of the scores, so a person decides
        if labels is not None and queue.labels is not None:
            labels = queue.with_other_labels(labels, given if gold is None else gold)
        was_ruled = (gold_by, gold_queue) == (GoldBy.RULE, queue.pk)
        outcome = RuleOutcome(task, item, votes, answers, given if gold is None else gold, labels, gold_by, was_ruled)
        is_ready = state == Task.State.DONE or unfinished
        differs = outcome.overrules and is_ready and status not in SET_ASIDE and outcome.effect == "changed"
        differing += differs
        if outcome.overrules and not (differs and overrule):
            settled += 1
        elif is_ready:
            outcomes.append(outcome)
        else:
            waiting += 1
    return RulePreview(rule, k, unfinished, overrule, outcomes, settled, waiting, differing, revision)
