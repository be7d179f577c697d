"""What the models behind an address share: several calls at once, and each answer handed over as it arrives."""

from __future__ import annotations

import hashlib
import json
import os
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Union

from seal_runner.adapters.interface import KeepGoing, ModelInfo, ModelOutput, ModelSpec, OnFailure, OnProgress
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import Input, count_of, quote
from seal_runner.web import CallError, Client, TimedOut, may_be_the_texts_fault

TOKEN_VARIABLE = "SEAL_MODEL_TOKEN"
_POLL_SECONDS = 0.25

Answer = tuple[Input, Prediction]


class _End(NamedTuple):
    batch: Sequence[Input]
    error: Exception | None


# A call reports each of its answers, and then its end.
_Event = Union[Answer, _End]


class ServedModel(ABC):
    """A subclass says how to make one call, and how many inputs go in it."""

    info: ModelInfo
    fingerprint: str

    def __init__(self, spec: ModelSpec, url: str, concurrency: int) -> None:
        token = os.environ.get(TOKEN_VARIABLE, "") if spec.token is None else spec.token
        self._client = Client(url, token=token.strip(), timeout=spec.timeout)
        self._spec = spec
        self._concurrency = max(1, spec.concurrency or concurrency)
        self._batch_size = 1
        self._has_answered = False

    @abstractmethod
    def _call(self, batch: Sequence[Input], stop: threading.Event) -> Iterator[Answer]:
        """Ask about these inputs. It runs in a thread of its own."""

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        found = {}
        for one, prediction in self.stream(inputs):
            found[one] = prediction
            if on_progress:
                on_progress(1)
        if on_progress and (repeats := len(inputs) - len(found)):
            on_progress(repeats)
        return ModelOutput([found[one] for one in inputs])

    def stream(
        self, inputs: Sequence[Input], keep_going: KeepGoing | None = None, on_failure: OnFailure | None = None
    ) -> Iterator[Answer]:
        """Calls start only while this is being read, so a reader that stops pays for no more than the open ones."""
        distinct = list(dict.fromkeys(inputs))
        events: queue.SimpleQueue[_Event] = queue.SimpleQueue()
        stop = threading.Event()
        errors: list[Exception] = []
        sent = open_calls = answered = failed_in_a_row = 0
        try:
            while True:
                if keep_going and not keep_going():
                    stop.set()
                while sent < len(distinct) and open_calls < self._width and not stop.is_set():
                    batch = distinct[sent : sent + self._batch_size]
                    # A daemon, so that a call that hangs cannot keep an interrupted run alive.
                    threading.Thread(target=self._report, args=(batch, stop, events), daemon=True).start()
                    sent, open_calls = sent + len(batch), open_calls + 1
                if not open_calls:
                    break
                try:
                    event = events.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if not isinstance(event, _End):
                    answered, failed_in_a_row = answered + 1, 0
                    self._has_answered = True
                    yield event
                    continue
                open_calls -= 1
                if event.error is not None and not stop.is_set():
                    errors.append(event.error)
                    if on_failure:
                        on_failure(event.batch, event.error)
                    failed_in_a_row += 1
                    # One text that hangs must not hold up the rest. More failures than open calls mean an outage.
                    if not self._may_go_on(event.error) or failed_in_a_row > self._width:
                        stop.set()
        finally:
            stop.set()
        if errors:
            raise self._failure(errors[-1], len(distinct) - answered, len(distinct))

    @property
    def _width(self) -> int:
        """The first call goes alone, so that a wrong key or a refused setting is met once."""
        return self._concurrency if self._has_answered else 1

    def _may_go_on(self, error: Exception) -> bool:
        """A server that has answered nothing yet, and refuses a request, is likely to refuse them all."""
        is_transient = isinstance(error, CallError) and error.transient
        return is_transient or (self._client.answered > 0 and may_be_the_texts_fault(error))

    def _report(self, batch: Sequence[Input], stop: threading.Event, events: queue.SimpleQueue[_Event]) -> None:
        try:
            for answer in self._call(batch, stop):
                events.put(answer)
        except Exception as error:
            if may_be_the_texts_fault(error) and len(batch) == 1:
                error.args = (f"{str(error).rstrip('.')}. The input was {quote(batch[0], 80)}.",)
            events.put(_End(batch, error))
        else:
            events.put(_End(batch, None))

    def _failure(self, error: Exception, missing: int, total: int) -> Exception:
        if not isinstance(error, RunError):
            return error
        count = f"\n{missing:,} of {count_of(total, 'input')} got no answer." if missing < total else ""
        failure = TimedOut if isinstance(error, TimedOut) else RunError
        return failure(self._client.redact(str(error)) + count)


def fingerprint_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
