"""What a rule would make of a queue's answers. Only people vote: no model, and not the label that the file gave."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, cast

from annotations.models.queues import Queue
from annotations.queries.agreement import answer_table
from seal_platform.corpus.models.items import SET_ASIDE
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
    # Whether `before` is a gold label, and whether an earlier rule in this queue set it.
    was_gold: bool
    was_ruled: bool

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
    outcomes: list[RuleOutcome]
    # Left alone: settled by a person or set aside, and still short of answers.
    settled: int
    waiting: int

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
        """Changes when the result would, so that what is applied is what was seen."""
        return sha256(repr([(each.task, each.labels) for each in self.outcomes]).encode()).hexdigest()[:16]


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
    queue: Queue, rule: str = "", k: int = 2, unfinished: bool = False, results: list[RuleResult] | None = None
) -> RulePreview:
    """`unfinished` takes in the items that have some of their answers but not all. `results` were found earlier."""
    rule = checked_rule(queue, rule)
    found = {each[0]: each for each in (rule_results(queue, rule, k) if results is None else results)}
    tasks = queue.tasks.filter(answered__gt=0).order_by("priority")
    outcomes, settled, waiting = [], 0, 0
    for task, item, state, given, ruled, decided_at, gold, status in tasks.values_list(
        "pk", "item", "state", "given", "ruled", "decided_at", "item__gold", "item__gold_status"
    ):
        if task not in found:
            continue
        if decided_at or status in SET_ASIDE:
            settled += 1
        elif state != "done" and not unfinished:
            waiting += 1
        else:
            _, labels, votes, answers = found[task]
            if not labels and queue.project.mode != Mode.MULTI:
                labels = None  # "none of these" is no label to score a model against, so a person decides
            before = given if gold is None else gold
            outcomes.append(RuleOutcome(task, item, votes, answers, before, labels, gold is not None, ruled))
    return RulePreview(rule, k, unfinished, outcomes, settled, waiting)
