"""Hugging Face models: a classifier, or for a suite of questions one that answers them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.adapters.interface import (
    HUGGING_FACE,
    ModelInfo,
    ModelKind,
    ModelOutput,
    ModelSpec,
    OnProgress,
    Predictor,
)
from seal_runner.adapters.question_answering import QuestionAnswerer
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Input


class ClassifierPredictor:
    def __init__(self, name: str) -> None:
        self._model = model = HuggingFaceClassifier(name)
        self.info = ModelInfo(
            name=model.name,
            revision=model.revision,
            labels=model.labels,
            multi_label=model.multi_label,
            layer_count=model.layer_count,
        )

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        result = self._model.predict(inputs, on_progress)
        predictions = [Prediction(dict(zip(self.info.labels, row))) for row in result.probabilities.tolist()]
        return ModelOutput(predictions, truncated=result.truncated.tolist(), vectors=result.final_layer)

    def hidden_layer(self, inputs: Sequence[Input], layer: int, on_progress: OnProgress | None = None) -> Any:
        return self._model.hidden_layer(inputs, layer, on_progress)


class AnswerPredictor:
    def __init__(self, name: str) -> None:
        self._model = QuestionAnswerer(name)
        self.info = ModelInfo(name=self._model.name, revision=self._model.revision)

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        return ModelOutput([Prediction(scores) for scores in self._model.scores(inputs, on_progress)])


def load(spec: ModelSpec) -> Predictor:
    name = hub.pinned(spec.name, spec.revision)
    return AnswerPredictor(name) if spec.task == QUESTION_ANSWERING else ClassifierPredictor(name)


KIND = ModelKind(
    name=HUGGING_FACE,
    title="Hugging Face model",
    flag="--model",
    metavar="NAME",
    help="a Hugging Face name or folder; needs transformers and torch",
    load=load,
    child_batch_size=256,
    on_site=True,
)
