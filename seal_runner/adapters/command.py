"""A shell command that reads ``{"input": ...}`` lines and prints one prediction for each."""

from __future__ import annotations

from collections.abc import Sequence

from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput, ModelSpec, OnProgress
from seal_runner.adapters.process import exchange
from seal_runner.suite import Input


class CommandPredictor:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self.info = ModelInfo("a command")  # Its text may hold a key.

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        return ModelOutput(exchange(self._spec.name, inputs, self._spec.timeout, "The command"))


KIND = ModelKind(
    name="command",
    title="Command",
    flag="--command",
    metavar="CMD",
    help="reads JSON Lines of inputs, prints one prediction for each",
    load=CommandPredictor,
)
