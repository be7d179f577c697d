"""Asking a model that is paid by the call: what it would cost, and then only for what the cache lacks."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf
from typing import Any, cast

from analysis.actions import answer_cache
from analysis.actions.turns import turn_at
from analysis.chosen_model import ChosenModel
from analysis.queries.endpoints import endpoint_for
from analysis.queries.texts import Texts
from seal_platform.jobs.context import Interrupted, JobContext
from seal_platform.jobs.models import Lane
from seal_runner.adapters.interface import Cost, ModelSpec, RemotePredictor
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import Input, count_of
from seal_runner.web import may_be_the_texts_fault

# In a turn, each of the endpoint's slots makes this many calls. More keeps them busier, and others waiting longer.
CALLS_PER_TURN = 10
# Seconds for a call that someone is watching. Other people's previews wait behind it.
WATCHED_TIMEOUT = 30
# Tokens are counted on this many texts, and scaled up to the rest.
TEXTS_COUNTED = 2000
# A cancelled job waits this long for the calls that are open, since they are paid for.
SECONDS_FOR_OPEN_CALLS = 30
# A run on a dataset finishes without one text in this many. The endpoint is at fault if it fails on more.
MAY_LACK_ONE_IN = 10
# After this many turns in a row with no answer, the endpoint is taken to be down.
EMPTY_TURNS = 3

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
            return "No calls, since every answer is cached."
        saved = f" The cache has {count_of(self.cached, 'answer')} already, at no cost." if self.cached else ""
        return f"{Cost(self.calls, self.tokens).describe()}.{saved}"


@dataclass(frozen=True)
class Replies:
    """The answers, in the order of the texts, and the number of distinct texts that had to be sent."""

    predictions: list[Prediction]
    asked: int
    # The places of the texts that have no answer, and why the last of them got none.
    skipped: frozenset[int] = frozenset()
    failure: str = ""

    def by_row(self, rows: Sequence[int]) -> dict[int, Prediction]:
        """`rows` has a row for each text."""
        answered = (row for place, row in enumerate(rows) if place not in self.skipped)
        return dict(zip(answered, self.predictions, strict=True))


def estimate(spec: ModelSpec, texts: Texts, after: int = 0) -> Estimate:
    """It makes no call. `after` is as in `ChosenModel.answers_after`."""
    missing = unanswered_rows(spec, texts, after)
    counted = missing[:: ceil(len(missing) / TEXTS_COUNTED) or 1]
    predictor = _predictor(spec)
    cost = predictor.cost(texts.at(counted).inputs) if counted else Cost(0)
    if len(counted) < len(missing) and cost.tokens:
        cost = Cost(len(missing), round(cost.tokens * len(missing) / len(counted)))
    elif len(counted) < len(missing):
        # A service is paid by the batch, whatever the texts say.
        cost = predictor.cost([texts.keys[row] for row in missing])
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


def ask_endpoint(chosen: ChosenModel, texts: Texts, context: JobContext[Any], *, may_skip: bool = False) -> Replies:
    """Call a registered endpoint, in turns with any other job that does.

    With `may_skip`, a few texts that it never answers are no failure.
    """
    on_progress = partial(context.progress, note=f"Asking {chosen}")
    asking = _Asking(chosen.spec, texts, chosen.answers_after, on_progress, may_skip=may_skip)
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
    """Call an address that the person at this machine's command line gave. It may skip a few texts."""
    asking, predictor = _Asking(spec, texts, after, on_progress, may_skip=True), _predictor(spec)
    while asking.waiting:
        asking.ask(predictor, len(asking.waiting))
    return asking.replies()


class _Asking:
    """The answers so far for some texts, and the rows that are `waiting` for one."""

    def __init__(
        self, spec: ModelSpec, texts: Texts, after: int, on_progress: Progress | None, *, may_skip: bool
    ) -> None:
        self._space, self._texts, self._after = _predictor(spec).fingerprint, texts, after
        first_rows = _first_rows(texts)
        self._answers = answer_cache.read(self._space, first_rows, after)
        self.waiting = [row for key, row in first_rows.items() if key not in self._answers]
        self._cached, self._total, self._asked = len(self._answers), len(self.waiting), 0
        self._on_progress, self._may_skip, self._failure = on_progress, may_skip, ""
        # Rows whose batch failed. They wait last, and each is asked alone, to find the one to blame.
        self._suspects: set[int] = set()
        self._empty_turns, self._cancelled_at = 0, inf

    def ask(self, predictor: RemotePredictor, count: int) -> None:
        """Have up to `count` more texts answered."""
        count = 1 if self._empty_turns else max(1, sum(row not in self._suspects for row in self.waiting[:count]))
        rows, self.waiting = sorted(self.waiting[:count]), self.waiting[count:]
        texts, asked_before = self._texts.at(rows), self._asked
        # Another job may have asked for some since this one began.
        self._answers |= answer_cache.read(self._space, texts.keys, self._after)
        keys = dict(zip(rows, texts.keys, strict=True))
        wanted = {one: row for one, row in zip(texts.inputs, rows, strict=True) if keys[row] not in self._answers}
        failures: list[tuple[Sequence[Input], Exception]] = []
        try:
            for one, answer in predictor.stream(list(wanted), self._keep_going, lambda *call: failures.append(call)):
                key, prediction = keys[wanted[one]], _storable(answer)
                if self._after and not self._asked:
                    # If this run stops, the one that carries on must not mix the old model's answers with the new.
                    answer_cache.forget(self._space, self._texts.keys, self._after)
                answer_cache.store(self._space, key, prediction)
                self._answers[key] = prediction
                self._asked += 1
        except RunError as error:
            # Its second line counts only these texts.
            self._failure = str(error).partition("\n")[0]
            if not (failures and all(may_be_the_texts_fault(cause) for _, cause in failures)):
                self.waiting, self._may_skip, keys = [], False, {}
        if self._cancelled_at < inf:
            raise Interrupted
        self._empty_turns = self._empty_turns + 1 if failures and self._asked == asked_before else 0
        unanswered = [row for row, key in keys.items() if key not in self._answers]
        self._put_back(unanswered, {wanted[one]: len(batch) for batch, _ in failures for one in batch})

    def replies(self) -> Replies:
        total = self._cached + self._total
        missing = total - len(self._answers)
        if missing and not self._answers:
            raise RunError(self._failure)
        if missing > (ceil(total / MAY_LACK_ONE_IN) if self._may_skip else 0):
            raise RunError(
                f"{self._failure} {missing:,} of {count_of(total, 'text')} got no answer. "
                "The other answers are kept, so starting again asks only for those."
            )
        keys = self._texts.keys
        skipped = frozenset(place for place, key in enumerate(keys) if key not in self._answers)
        predictions = [self._answers[key] for key in keys if key in self._answers]
        return Replies(predictions, self._asked, skipped, self._failure if skipped else "")

    def _put_back(self, rows: list[int], failed_batch_sizes: dict[int, int]) -> None:
        """A text that fails must not keep the rest from being answered, but an endpoint that is down does."""
        self.waiting[:0] = [row for row in rows if row not in failed_batch_sizes]
        if self._may_skip:
            suspects = [row for row in rows if failed_batch_sizes.get(row, 0) > 1 and row not in self._suspects]
            self._suspects.update(suspects)
            self.waiting += suspects
        if self._empty_turns >= (EMPTY_TURNS if self._may_skip else 1):
            self.waiting = []
        elif self._empty_turns == 1:
            # A run that is started again begins with the texts that failed before.
            self.waiting.sort(key=lambda row: (row in self._suspects, -row))

    def _keep_going(self) -> bool:
        if time.monotonic() > self._cancelled_at + SECONDS_FOR_OPEN_CALLS:
            raise Interrupted
        if self._on_progress and self._cancelled_at == inf:
            try:
                self._on_progress(len(self._answers) - self._cached, self._total)
            except Interrupted:
                self._cancelled_at = time.monotonic()
        return self._cancelled_at == inf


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
