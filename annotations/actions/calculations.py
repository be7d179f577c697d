"""Agreement reports and the weighted consensus take seconds on a large queue, so a job makes and keeps them."""

import json
from dataclasses import asdict, dataclass
from datetime import timedelta
from hashlib import sha256
from typing import TYPE_CHECKING, Any, cast

from django.core.cache import cache
from django.db.models import Count, Max
from django.utils import timezone

from annotations.models.calculations import Calculation
from annotations.models.queues import Queue
from annotations.queries.agreement import LEVEL_NAMES, agreement_report
from annotations.queries.gold import WEIGHTED, RulePreview, RuleResult, checked_rule, preview, rule_results
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.models import User

if TYPE_CHECKING:
    from annotations.methods.agreement import AgreementReport

REPORT = "report:"
# Up to this many answers, the request does the work.
SMALL_QUEUE = 5000
# While people are answering, no result is ever current. One this young is shown all the same.
RECENT = timedelta(minutes=2)
# Raise it when the same answers would give another result, so that the kept ones are made again.
METHOD = 2


@dataclass(frozen=True, kw_only=True)
class CalculationParams(JobParams):
    kind = "annotations.calculate"
    lane = Lane.SHORT

    queue: int
    name: str


@dataclass
class StillCalculating(Exception):
    job: Job


def is_large(queue: Queue) -> bool:
    return queue.answers.count() > SMALL_QUEUE


def kept_report(user: User, queue: Queue, level: str = "") -> tuple["AgreementReport", int]:
    """With the number of answers that have come in since. May raise StillCalculating."""
    from annotations.methods.agreement import AgreementReport

    if level and level not in LEVEL_NAMES:
        raise BadInput(f"“{level}” is not a distance. Choose from: {', '.join(LEVEL_NAMES)}.")
    found = _kept(user, queue, REPORT + level, f"Measuring agreement in {queue}")
    return AgreementReport.from_dict(json.loads(found.result)), queue.answers.filter(pk__gt=found.last_answer).count()


def kept_preview(
    user: User, queue: Queue, rule: str = "", k: int = 2, unfinished: bool = False, overrule: bool = False
) -> RulePreview:
    """May raise StillCalculating."""
    if checked_rule(queue, rule) != WEIGHTED:
        return preview(queue, rule, k, unfinished, overrule)
    results = _still_current(_kept(user, queue, WEIGHTED, f"Weighing the answers in {queue}"))
    return preview(queue, rule, k, unfinished, overrule, results)


def last_preview(queue: Queue, rule: str, k: int, unfinished: bool, overrule: bool) -> RulePreview:
    """The preview as it was last shown, without working the weights out again."""
    stored = queue.calculations.filter(name=checked_rule(queue, rule)).first()
    return preview(queue, rule, k, unfinished, overrule, _still_current(stored) if stored else None)


def _still_current(weighted: Calculation) -> list[RuleResult]:
    answered_since = set(weighted.queue.answers.filter(pk__gt=weighted.last_answer).values_list("task", flat=True))
    return [each for each in json.loads(weighted.result) if each[0] not in answered_since]


def calculate_and_store(queue: Queue, name: str) -> None:
    done = _calculate(_blank(queue, name))
    fields = {field: getattr(done, field) for field in ("schema", "answers", "last_answer", "result")}
    queue.calculations.update_or_create(name=name, defaults=fields)


def _blank(queue: Queue, name: str) -> Calculation:
    """What a calculation that began now would be made from. The answers' count and last id show any change."""
    labels = list(queue.project.labels.values_list("name", "group"))
    # The same labels are left whichever of them a merged one went into.
    merged = sorted(queue.project.naming().former.items())
    schema = sha256(repr((METHOD, queue.created_at, queue.project.ordered, labels, *merged)).encode()).hexdigest()
    answers = queue.answers.aggregate(answers=Count("pk"), last_answer=Max("pk", default=0))
    return Calculation(queue=queue, name=name, schema=schema, **answers)


def _calculate(blank: Calculation) -> Calculation:
    result: Any
    if blank.name == WEIGHTED:
        result = rule_results(blank.queue, WEIGHTED)
    else:
        result = asdict(agreement_report(blank.queue, blank.name.removeprefix(REPORT)))
    blank.result = json.dumps(result)
    return blank


def _kept(user: User, queue: Queue, name: str, title: str) -> Calculation:
    now = _blank(queue, name)
    if now.answers <= SMALL_QUEUE:
        key = f"calculation:{queue.pk}:{name}:{now.schema}:{now.answers}:{now.last_answer}"
        now.result = cast(str, cache.get_or_set(key, lambda: _calculate(now).result, 3600))
        return now
    lately = timezone.now() - RECENT
    stored = queue.calculations.filter(name=name, schema=now.schema).first()
    if stored and (stored.answers == now.answers or stored.finished_at > lately):
        return stored
    jobs = queue.project.jobs.filter(kind=CalculationParams.kind, params__queue=queue.pk, params__name=name)
    job = jobs.order_by("pk").last()
    # A page reloads when its job ends, so one that just failed or was cancelled must not start again at once.
    if job and (job.is_active or (job.state != State.DONE and job.finished_at and job.finished_at > lately)):
        raise StillCalculating(job)
    raise StillCalculating(enqueue(CalculationParams(queue=queue.pk, name=name), queue.project, user, title))
