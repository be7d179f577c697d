"""What a kind of model must offer, so that the runner, the site and the notebook can all use it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, runtime_checkable

from seal_runner.predictions import Prediction
from seal_runner.suite import CLASSIFICATION, Input, count_of

HUGGING_FACE = "huggingface"

OnProgress = Callable[[int], None]
"""Told how many more inputs are done."""
KeepGoing = Callable[[], bool]
"""Asked between answers, and while waiting. Once it says no, no call starts, and the open ones still answer."""
OnFailure = Callable[[Sequence[Input], Exception], None]
"""Told the inputs of a call that failed, and why."""


@dataclass(frozen=True)
class ModelSpec:
    """Everything that is needed to load a model. It travels to jobs and child processes as JSON.

    ``name`` is what followed the kind's flag. A ``revision`` asks for that exact version. ``options`` holds the values
    of the kind's own flags. ``labels`` are those to choose among, each with its description or "", for a model that
    has none of its own. ``token`` is a service's key, or None for ``$SEAL_MODEL_TOKEN``, and is left out of the JSON.
    """

    name: str
    kind: str = HUGGING_FACE
    revision: str = ""
    task: str = CLASSIFICATION
    multi_label: bool = False
    batch_size: int | None = None
    timeout: float = 600.0
    options: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    # How many calls to a service may be open at once.
    concurrency: int | None = None
    token: str | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> str:
        # Keys are not sorted, because the order of the labels is part of a prompt.
        return json.dumps({name: value for name, value in asdict(self).items() if name != "token"})

    @classmethod
    def from_json(cls, text: str) -> ModelSpec:
        return cls(**json.loads(text))


@dataclass(frozen=True)
class ModelInfo:
    """What is known of a model before it is asked anything."""

    # Safe to publish: no key or password.
    name: str
    # Changes whenever its answers might, since the site caches them under it. Blank if that cannot be known.
    revision: str = ""
    # Empty if they show only in its answers.
    labels: Sequence[str] = ()
    multi_label: bool = False
    # Above 0 if its hidden layers can serve as embeddings.
    layer_count: int = 0


@dataclass(frozen=True)
class ModelOutput:
    """An entry for each input, in order. ``truncated`` is empty, and ``vectors`` None, where the model cannot tell."""

    predictions: Sequence[Prediction]
    truncated: Sequence[bool] = ()
    # The final hidden layer, as an array of shape (inputs, width).
    vectors: Any = None


class Predictor(Protocol):
    """A model that can be asked. Making one is cheap: weights are loaded by the first ``predict``."""

    info: ModelInfo

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput: ...


@dataclass(frozen=True)
class Cost:
    """What asking would take. ``tokens`` is an estimate, and 0 for a service that does not count in them."""

    calls: int
    tokens: int = 0

    def describe(self) -> str:
        # Two digits, since the estimate is no closer than that.
        tokens = round(self.tokens, 2 - len(str(self.tokens)))
        return count_of(self.calls, "call") + (f" and about {tokens:,} tokens" if tokens else "")


@runtime_checkable
class RemotePredictor(Predictor, Protocol):
    """A model whose every call may be paid for, so each answer is handed over as soon as it arrives.

    An answer that is none of the labels is a bare label that holds what the model said.
    """

    # A digest of all that its answers are known to depend on, to cache them under. It reveals no key.
    fingerprint: str

    def stream(
        self, inputs: Sequence[Input], keep_going: KeepGoing | None = None, on_failure: OnFailure | None = None
    ) -> Iterator[tuple[Input, Prediction]]:
        """Each distinct input once, in any order. Answers that have arrived are yielded before an error is raised."""

    def cost(self, inputs: Sequence[Input]) -> Cost:
        """It makes no call."""


@dataclass(frozen=True)
class ModelKind:
    """One way to give a model: its flag, and how to load what the flag names."""

    name: str
    title: str
    flag: str
    metavar: str
    help: str
    load: Callable[[ModelSpec], Predictor]
    # Further flags of its own, each with argparse's keywords.
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Those of its flags that name a text file, each with the key of ``ModelSpec.options`` that gets the text.
    files: Mapping[str, str] = field(default_factory=dict)
    # The runner asks it in a child process, this many inputs at a time. 0 keeps it in the runner's own process.
    child_batch_size: int = 0
    # The site may run it. It must then know its labels and its revision, and never run a user's code.
    on_site: bool = False
    # What it loads is a RemotePredictor.
    is_remote: bool = False


def truncation_notes(cut: int) -> list[str]:
    """What to tell the reader when ``cut`` inputs were too long."""
    return [f"Longer than the model reads, so it saw only the beginning: {count_of(cut, 'input')}."] if cut else []
