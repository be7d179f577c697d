"""Asking a model that is paid by the call: each answer goes to disk as it arrives, and is never asked for again."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from seal_runner.adapters.interface import RemotePredictor
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, parse_prediction
from seal_runner.suite import Input, count_of, parse_input
from seal_runner.textio import encode, json_line, parse_json
from seal_runner.web import TimedOut

CACHE_FOLDER = ".answers"
_SECONDS_BETWEEN_REPORTS = 15


class AnswerCache:
    """One model's answers, as JSON Lines in a file that is named by its fingerprint."""

    def __init__(self, folder: Path, fingerprint: str, *, afresh: bool = False) -> None:
        self.folder, self._path, self._afresh = folder, folder / f"{fingerprint[:32]}.jsonl", afresh
        self._is_begun = False

    def read(self) -> dict[Input, Prediction]:
        found = {}
        with contextlib.suppress(OSError):
            for line in [] if self._afresh else self._path.read_bytes().split(b"\n"):
                # A run that was killed may have left half a line.
                with contextlib.suppress(RunError, LookupError, TypeError):
                    record = parse_json(line.decode("utf-8", "replace"), "")
                    found[parse_input(record["input"], "")] = parse_prediction(record, "")
        return found

    def add(self, one: Input, prediction: Prediction) -> None:
        if not self._is_begun:
            self._begin()
        self._append(json_line({"input": one, **prediction.as_record()}))

    def _begin(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")
        if self._afresh:
            self._path.unlink(missing_ok=True)
        self._append("\n")  # Ends any half line.
        self._is_begun = True

    def _append(self, text: str) -> None:
        # One write, so that the lines of two runs at once do not mix.
        with self._path.open("ab", buffering=0) as file:
            file.write(encode(text))


class PaidRun:
    """The inputs of one run, split into those that the cache answers and those that are ``missing``."""

    def __init__(self, predictor: RemotePredictor, inputs: Sequence[Input], cache: AnswerCache | None) -> None:
        self._predictor, self._inputs, self._cache = predictor, inputs, cache
        self.model = predictor.info.name
        kept = cache.read() if cache else {}
        self._answers = {one: kept[one] for one in inputs if one in kept}
        self.cached = len(self._answers)
        self.missing = [one for one in inputs if one not in kept]
        self.cost = predictor.cost(self.missing)

    def describe(self) -> str:
        """What the run will take."""
        if not self.missing:
            return "Every answer is in the cache, so no call is needed."
        cached = f" The cache has the other {self.cached:,}." if self.cached else ""
        return f"Asking about {count_of(len(self.missing), 'input')} takes {self.cost.describe()}.{cached}"

    def notes(self) -> list[str]:
        """For the report, since a server can change its model and keep the name."""
        earlier = f"Taken from an earlier run: {count_of(self.cached, 'answer')}. --no-cache asks again."
        return [earlier] if self.cached else []

    def finish(self, say: Callable[[str], None]) -> dict[Input, Prediction]:
        """An answer for every input, in the order of the inputs."""
        reported = time.monotonic()
        try:
            for one, prediction in self._predictor.stream(self.missing):
                self._answers[one] = prediction
                self._keep(one, prediction, say)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    reported = time.monotonic()
                    say(f"Answered {len(self._answers):,} of {len(self._inputs):,}.")
        except RunError as error:
            advice = " Raise --timeout if the server is only slow." if isinstance(error, TimedOut) else ""
            raise RunError(f"{error}{advice}{self._how_to_resume()}") from None
        except KeyboardInterrupt:
            raise RunError(f"Interrupted.{self._how_to_resume()}") from None
        return {one: self._answers[one] for one in self._inputs}

    def _keep(self, one: Input, prediction: Prediction, say: Callable[[str], None]) -> None:
        if self._cache:
            try:
                self._cache.add(one, prediction)
            except OSError as error:
                say(f"Warning: cannot keep answers in {self._cache.folder}: {error.strerror}. Name a --cache DIR.")
                self._cache = None

    def _how_to_resume(self) -> str:
        if not (self._cache and self._answers):
            return ""
        kept = count_of(len(self._answers), "answer")
        return f"\n{self._cache.folder} keeps {kept}, so the next run asks only for the rest."
