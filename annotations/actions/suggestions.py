"""Asking for a queue's suggestions to be worked out again. A job does the work, and nobody waits for it."""

import time
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from annotations.actions import statements
from annotations.methods.suggestions import answers_between_fits
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.suggestions import Suggester
from annotations.queries.label_list import LabelList
from annotations.queries.suggestions import source_of
from annotations.queries.sway import RANKING_JOB
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams

# While people are answering, a run that was added, changed or deleted is noticed within this many seconds.
RUN_CHECKED_EVERY = 60


@dataclass(frozen=True, kw_only=True)
class RankingParams(JobParams):
    kind = RANKING_JOB
    lane = Lane.BACKGROUND

    queue: int


def rank_when_due(queue: Queue, labels: LabelList | None = None, *, check_run: bool = False) -> None:
    """Start a fit if enough answers have come in since the last, or if the labels or the run have changed."""
    if not queue.show_model or queue.state != Queue.State.OPEN:
        return
    labels = labels or LabelList(queue)
    if _is_due(labels, check_run):
        rank_again(queue)


def _is_due(labels: LabelList, check_run: bool) -> bool:
    queue = labels.queue
    state = statements.suggester_state(queue.pk)
    if state is None:
        return True
    label_list, run, run_checked_at, last_answer, gap, count_at, newest = state
    if label_list != labels.version:
        return True
    if newest >= count_at:
        to_come = gap - queue.answers.filter(pk__gt=last_answer).count()
        if to_come <= 0:
            return True
        Suggester.objects.filter(queue=queue).update(count_at=newest + to_come)
    if check_run or time.time() - run_checked_at > RUN_CHECKED_EVERY:
        Suggester.objects.filter(queue=queue).update(run_checked_at=time.time())
        return bool(run != _run_fingerprint(labels))
    return False


def _run_fingerprint(labels: LabelList) -> str:
    run = source_of(labels).run
    return run.fingerprint if run else ""


def rank_again(queue: Queue) -> None:
    labels = LabelList(queue)
    newest = Answer.objects.aggregate(newest=Max("pk", default=0))["newest"]
    gap = answers_between_fits(queue.answers.count())
    basis = {"label_list": labels.version, "run": _run_fingerprint(labels), "run_checked_at": time.time()}
    with transaction.atomic():
        schedule = {"last_answer": newest, "gap": gap, "count_at": newest + gap}
        Suggester.objects.update_or_create(queue=queue, defaults=basis | schedule)
        if not queue.question:
            enqueue_once(RankingParams(queue=queue.pk), queue.project, None, f"Suggesting labels in {queue}")
