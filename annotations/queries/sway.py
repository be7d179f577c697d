"""What the board says about a labelling queue's suggestions: their source, and how far they move people."""

from collections import defaultdict
from dataclasses import dataclass
from typing import cast

from django.core.cache import cache

from annotations.methods.suggestions import has_own_keys
from annotations.methods.verdicts import OTHER, SUGGESTION, Sway, is_blind, sway
from annotations.models.queues import Queue
from annotations.models.suggestions import Suggester
from annotations.queries.label_list import LabelList
from annotations.queries.suggestions import source_of
from seal_platform.jobs.models import State

NEWEST_ANSWERS = 20_000
RANKING_JOB = "annotations.suggest"


@dataclass(frozen=True, kw_only=True)
class Suggestions:
    # The run that they come from, or None and "" for the model that learns from the answers.
    run: int | None
    run_name: str
    note: str
    examples: int | None
    # How often an answer holds the first suggestion; and, where five are shown, holds nothing but suggestions.
    first: Sway
    listed: Sway | None


def suggestions_of(queue: Queue, answers: int) -> Suggestions | None:
    """None if the queue shows none. The figures are up to a second old for each thousand `answers`."""
    if not queue.show_model or queue.question:
        return None
    labels = LabelList(queue)
    source, key = source_of(labels), f"sway:{queue.pk}:{labels.version}:{queue.blind_share}"
    first, listed = cast(tuple[Sway, Sway], cache.get_or_set(key, lambda: _sways(labels), answers // 1000))
    return Suggestions(
        run=source.run.id if source.run else None,
        run_name=source.run.name if source.run else "",
        note=" ".join(filter(None, [source.note, _trouble(queue)])),
        examples=Suggester.objects.filter(queue=queue).values_list("examples", flat=True).first(),
        first=first,
        listed=listed if has_own_keys(labels.names) else None,
    )


def _trouble(queue: Queue) -> str:
    job = queue.project.jobs.filter(kind=RANKING_JOB, params__queue=queue.pk).order_by("pk").last()
    if job and job.state == State.FAILED:
        return f"They could not be brought up to date. {job.error}"
    return "They are waiting for a worker." if job and job.lacks_worker else ""


def _sways(labels: LabelList) -> tuple[Sway, Sway]:
    queue = labels.queue
    # The model improves as time passes, so answers from when the blind share was another would not compare.
    answers = queue.answers.standing().filter(offer__blind_share=queue.blind_share).order_by("-pk")
    first: dict[bool, dict[int, list[str]]] = {False: defaultdict(list), True: defaultdict(list)}
    listed: dict[bool, dict[int, list[str]]] = {False: defaultdict(list), True: defaultdict(list)}
    for item, chosen, ranked in answers.values_list("task__item", "labels", "offer__labels")[:NEWEST_ANSWERS]:
        likely, given, blind = labels.today(ranked), set(chosen or ()), is_blind(queue.pk, item, queue.blind_share)
        first[blind][item].append(SUGGESTION if given.intersection(likely[:1]) else OTHER)
        listed[blind][item].append(SUGGESTION if given and given <= set(likely) else OTHER)
    return _compare(first), _compare(listed)


def _compare(arms: dict[bool, dict[int, list[str]]]) -> Sway:
    return sway(list(arms[False].values()), list(arms[True].values()))
