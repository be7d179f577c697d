"""A model that ran elsewhere, and left its predictions in a file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput, ModelSpec, OnProgress
from seal_runner.predictions import read_predictions
from seal_runner.suite import Input
from seal_runner.textio import read_text


class FilePredictor:
    def __init__(self, spec: ModelSpec) -> None:
        self._path = Path(spec.name)
        self.info = ModelInfo(self._path.name)

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        found = read_predictions(read_text(self._path), inputs, str(self._path))
        return ModelOutput([found[one] for one in inputs])


KIND = ModelKind(
    name="predictions",
    title="Predictions file",
    flag="--predictions",
    metavar="FILE",
    help="JSON Lines of input, and scores or label",
    load=FilePredictor,
)
