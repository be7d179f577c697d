"""Asking a model that is paid by the call: what it would cost, and then only for what the cache lacks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf
from typing import Any, cast

from analysis.actions import answer_cache
from analysis.actions.turns import turn_at
from analysis.chosen_model import ChosenModel
from analysis.queries.endpoints import endpoint_for
from analysis.queries.texts import Texts
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import Lane
from seal_runner.adapters.interface import Cost, ModelSpec, RemotePredictor
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import count_of

# In a turn, each of the endpoint's slots makes this many calls. More keeps them busier, and others waiting longer.
CALLS_PER_TURN = 10
# Seconds for a call that someone is watching. Other people's previews wait behind it.
WATCHED_TIMEOUT = 30
# Tokens are counted on this many texts, and scaled up to the rest.
TEXTS_COUNTED = 2000

Progress = Callable[[int, int], None]
"""Told how many texts are done, and of how many."""


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """What a run would take. `cached` counts the distinct texts that have an answer already."""

    rows: int
    cached: int
    calls: int
    tokens: int

    def __str__(self) -> str:
        if not self.calls:
            return "No calls: every answer is cached."
        saved = f" The cache has {count_of(self.cached, 'answer')} already, at no cost." if self.cached else ""
        return f"{Cost(self.calls, self.tokens).describe()}.{saved}"


@dataclass(frozen=True)
class Replies:
    """An answer for each text, in order, and the number of distinct texts that had to be sent."""

    predictions: list[Prediction]
    asked: int


def estimate(spec: ModelSpec, texts: Texts, after: int = 0) -> Estimate:
    """It makes no call. `after` is as in `ChosenModel.answers_after`."""
    missing = unanswered_rows(spec, texts, after)
    counted = missing[:: ceil(len(missing) / TEXTS_COUNTED) or 1]
    cost = _predictor(spec).cost(texts.at(counted).inputs) if counted else Cost(0)
    if len(counted) < len(missing):
        cost = Cost(ceil(len(missing) / (spec.batch_size or 1)), round(cost.tokens * len(missing) / len(counted)))
    cached = len(set(texts.keys)) - len(missing)
    return Estimate(rows=len(texts.keys), cached=cached, calls=cost.calls, tokens=cost.tokens)


def unanswered_rows(spec: ModelSpec, texts: Texts, after: int = 0) -> list[int]:
    """The first row of each distinct text that the cache lacks."""
    first_rows = _first_rows(texts)
    cached = answer_cache.held(_predictor(spec).fingerprint, first_rows, after)
    return [row for key, row in first_rows.items() if key not in cached]


def cached_answers(spec: ModelSpec, texts: Texts) -> list[Prediction] | None:
    """An answer for each text if that takes no call, else None."""
    found = answer_cache.read(_predictor(spec).fingerprint, set(texts.keys))
    return [found[key] for key in texts.keys] if found.keys() >= set(texts.keys) else None


def ask_endpoint(chosen: ChosenModel, texts: Texts, context: JobContext[Any]) -> Replies:
    """Call a registered endpoint, in turns with any other job that does."""
    asking = _Asking(chosen.spec, texts, chosen.answers_after, partial(context.progress, note=f"Asking {chosen}"))
    settings, longest_wait = None, WATCHED_TIMEOUT if context.job.lane == Lane.SHORT else inf
    while asking.waiting:
        with turn_at(endpoint_for(chosen), context):
            # Read at every turn, so that a new key or a lower limit holds for a run that has begun.
            endpoint = endpoint_for(chosen)
            if settings != (settings := (endpoint.key, endpoint.concurrency, endpoint.timeout)):
                spec = replace(chosen.spec, token=endpoint.key, concurrency=endpoint.concurrency)
                predictor = _predictor(replace(spec, timeout=min(endpoint.timeout, longest_wait)))
            asking.ask(predictor, CALLS_PER_TURN * endpoint.concurrency * (spec.batch_size or 1))
    return asking.replies()


def ask_directly(spec: ModelSpec, texts: Texts, after: int = 0, on_progress: Progress | None = None) -> Replies:
    """Call an address that the person at this machine's command line gave."""
    asking = _Asking(spec, texts, after, on_progress)
    asking.ask(_predictor(spec), len(asking.waiting))
    return asking.replies()


class _Asking:
    """The answers so far for some texts, and the rows that are `waiting` for one."""

    def __init__(self, spec: ModelSpec, texts: Texts, after: int, on_progress: Progress | None) -> None:
        self._space, self._texts, self._after = _predictor(spec).fingerprint, texts, after
        first_rows = _first_rows(texts)
        self._answers = answer_cache.read(self._space, first_rows, after)
        self.waiting = [row for key, row in first_rows.items() if key not in self._answers]
        self._cached, self._total, self._asked = len(self._answers), len(self.waiting), 0
        self._on_progress, self._failure = on_progress, ""

    def ask(self, predictor: RemotePredictor, count: int) -> None:
        """Have the next `count` texts answered."""
        rows, self.waiting = self.waiting[:count], self.waiting[count:]
        texts, asked_before = self._texts.at(rows), self._asked
        # Another job may have asked for some since this one began.
        self._answers |= answer_cache.read(self._space, texts.keys, self._after)
        wanted = {one: key for one, key in zip(texts.inputs, texts.keys, strict=True) if key not in self._answers}
        self._report()
        try:
            for one, answer in predictor.stream(list(wanted)):
                prediction = _storable(answer)
                answer_cache.store(self._space, wanted[one], prediction)
                self._answers[wanted[one]] = prediction
                self._asked += 1
                self._report()
        except RunError as error:
            # Its second line counts only these texts.
            self._failure = str(error).partition("\n")[0]
            # A text that hangs must not keep the rest from being answered, but an endpoint that is down does.
            if self._asked == asked_before:
                self.waiting = []

    def replies(self) -> Replies:
        if self._failure and not self._answers:
            raise RunError(self._failure)
        if self._failure:
            total = self._cached + self._total
            raise RunError(
                f"{self._failure} {total - len(self._answers):,} of {count_of(total, 'text')} got no answer. "
                "The other answers are kept, so starting again asks only for those."
            )
        return Replies([self._answers[key] for key in self._texts.keys], self._asked)

    def _report(self) -> None:
        if self._on_progress:
            self._on_progress(len(self._answers) - self._cached, self._total)


def _predictor(spec: ModelSpec) -> RemotePredictor:
    return cast(RemotePredictor, load_predictor(spec))


def _storable(prediction: Prediction) -> Prediction:
    """A model can write a NUL or half a character, which a database refuses."""
    scores = {
        said.replace("\0", " ").encode(errors="replace").decode(): score for said, score in prediction.scores.items()
    }
    return Prediction(scores, None if prediction.chosen is None else tuple(scores))


def _first_rows(texts: Texts) -> dict[str, int]:
    """By item key, the first row of each distinct text."""
    first: dict[str, int] = {}
    for row, key in enumerate(texts.keys):
        first.setdefault(key, row)
    return first
