"""What a review of labels has found: its hit rate, the effect of showing suggestions, and the log of its decisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When

from annotations.methods.label_flows import LabelFlow, Move, label_flows
from annotations.methods.verdicts import AMBIGUOUS, CAPTIONS, EXCLUDE, KEEP, OTHER, SUGGESTION, Sway, sway, verdict_for
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.standing import GOLD_IS_ITS_RESULT, TO_SETTLE, VERDICT_COUNTS
from annotations.queries.verdicts import outlook, unless_given
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.origins import REVERTS, with_verdict
from seal_platform.corpus.selection_details import Outlook

RECENT = 50
_OUTCOMES = CAPTIONS | {
    KEEP: "The label was right",
    SUGGESTION: "Changed to the suggestion",
    OTHER: "Changed to another label",
}
_VERDICT_OF_STATUS = {GoldStatus.AMBIGUOUS: AMBIGUOUS, GoldStatus.EXCLUDED: EXCLUDE}


@dataclass(frozen=True)
class Results:
    total: int
    settled: int
    disputed: int  # have all their verdicts, and are listed to settle
    outcomes: list[dict[str, Any]]  # {"verdict", "caption", "items", "share"}
    # Of the settled items outside the random audit, in the order of their verdicts: whether the label was faulted.
    hits: list[bool]
    audit_size: int
    audited: int
    outlook: Outlook | None
    sway: Sway | None  # None unless some items are blind
    labels: list[LabelFlow]

    @property
    def shrinking(self) -> list[LabelFlow]:
        return [flow for flow in self.labels if flow.is_shrinking]

    @property
    def found(self) -> int:
        return self.settled - self.outcomes[0]["items"]

    @property
    def is_audit(self) -> bool:
        """Whether it holds only random rows, and no suspects."""
        return 0 < self.total <= self.audit_size

    @property
    def hit_rate(self) -> float | None:
        return sum(self.hits) / len(self.hits) if self.hits else None

    @property
    def recent_hit_rate(self) -> float | None:
        return sum(self.hits[-RECENT:]) / RECENT if len(self.hits) > RECENT else None


def results_of(queue: Queue) -> Results:
    """An item counts as this queue's verdicts or its lead decided it, whatever another queue says."""
    audit = set(queue.selection.info.audit or ()) if queue.selection else set()
    last_answer = Answer.objects.filter(task=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    tasks = queue.tasks.filter(state=Task.State.DONE).order_by(Subquery(last_answer))
    tasks = tasks.annotate(
        is_open=Case(When(TO_SETTLE, then=True), default=False),
        status=Case(When(GOLD_IS_ITS_RESULT, then="item__gold_status"), When(VERDICT_COUNTS, then="verdict_status")),
        labels=Case(When(GOLD_IS_ITS_RESULT, then="item__gold"), default="verdict_labels"),
    )
    counts: Counter[str] = Counter()
    hits, moves, audited, disputed = [], [], 0, 0
    fields = ("item", "given", "entry__suggested", "status", "labels", "is_open")
    for item, given, suggested, status, labels, is_open in tasks.values_list(*fields):
        disputed += is_open
        if not status:
            continue
        verdict = _VERDICT_OF_STATUS.get(status) or verdict_for(labels, given, suggested)
        counts[verdict] += 1
        moves.append(Move(given or (), () if status in _VERDICT_OF_STATUS else labels or (), item not in audit))
        if item in audit:
            audited += 1
        else:
            hits.append(verdict != KEEP)
    settled = counts.total()
    outcomes = [
        {"verdict": verdict, "caption": caption, "items": counts[verdict], "share": counts[verdict] / max(settled, 1)}
        for verdict, caption in _OUTCOMES.items()
    ]
    return Results(
        total=queue.tasks.count(),
        settled=settled,
        disputed=disputed,
        outcomes=outcomes,
        hits=hits,
        audit_size=len(audit),
        audited=audited,
        outlook=outlook(queue),
        sway=_sway(queue) if queue.blind_share else None,
        labels=label_flows(moves, queue.version.label_counts if queue.version else {}),
    )


def _sway(queue: Queue) -> Sway:
    arms: dict[bool, dict[int, list[str]]] = {False: defaultdict(list), True: defaultdict(list)}
    fields = ("task", "shown__blind", "verdict", "labels", "task__given", "task__entry__suggested")
    for task, blind, verdict, labels, given, suggested in queue.answers.standing().values_list(*fields):
        suggested = None if given is None else unless_given(suggested, given)
        # Where nothing else was suggested, it is the given label that could sway people.
        proposed = given if suggested is None else suggested
        if labels is not None:
            verdict = verdict_for(labels, given if suggested is not None else None, proposed)
        arms[bool(blind)][task].append(verdict)
    return sway(list(arms[False].values()), list(arms[True].values()))


def hit_curve(hits: Sequence[bool], width: int = 600, height: int = 160) -> str:
    """SVG points for the errors found against the items reviewed. On the diagonal, every item was an error."""
    found, points, step = 0, [f"0,{height}"], max(1, len(hits) // 200)
    for number, hit in enumerate(hits, 1):
        found += hit
        if number % step == 0 or number == len(hits):
            points.append(f"{width * number / len(hits):.1f},{height * (1 - found / len(hits)):.1f}")
    return " ".join(points)


def log_of(queue: Queue, changes_only: bool = False) -> QuerySet[GoldDecision]:
    """The queue's decisions and the reverts of them, newest first, each with `given`, `before` and `replaced`."""
    own = GoldDecision.objects.filter(source=queue.source)
    history = GoldDecision.objects.filter(item=OuterRef("item"))
    earlier = history.filter(pk__lt=OuterRef("pk")).order_by("-pk")
    reverts = GoldDecision.objects.filter(REVERTS, item__in=own.values("item"))
    of_own = reverts.annotate(undid=Subquery(earlier.values("source")[:1])).filter(undid=queue.source)
    decisions = GoldDecision.objects.filter(Q(source=queue.source) | Q(pk__in=of_own.values("pk")))
    if changes_only:
        decisions = decisions.exclude(with_verdict(KEEP))
    return decisions.select_related("item", "decided_by").annotate(
        given=Subquery(queue.tasks.filter(item=OuterRef("item")).values("given")[:1]),
        before=Subquery(earlier.values("labels")[:1]),
        replaced=Exists(history.filter(pk__gt=OuterRef("pk"))),
    )
