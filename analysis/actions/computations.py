"""What a model can be asked to compute for a batch of texts, as arrays that the cache can keep."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from seal_analysis.answers import score_matrix
from seal_analysis.encoders import ENCODER_TOKENS, SentenceEncoder, unit_rows
from seal_platform.errors import Conflict
from seal_runner.adapters.hub import pinned
from seal_runner.adapters.interface import HUGGING_FACE, ModelSpec, OnProgress
from seal_runner.adapters.kinds import load_on_site
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.suite import CLASSIFICATION, Input


@dataclass(frozen=True)
class Computation:
    """What to compute, with which exact model. It travels to shard jobs as JSON."""

    kind: Literal["classifier", "layer", "encoder"]
    model: str
    revision: str
    layer: int = 0
    # How much of each text an encoder reads.
    tokens: int = ENCODER_TOKENS
    model_kind: str = HUGGING_FACE
    task: str = CLASSIFICATION
    # The whole `ModelSpec`, for a model that is told its labels.
    spec_json: str | None = None

    @classmethod
    def of(cls, spec: ModelSpec, layer: int | None = None) -> "Computation":
        """The predictions of a model whose revision is known, or else one of its hidden layers."""
        return cls(
            kind="classifier" if layer is None else "layer",
            model=spec.name,
            revision=spec.revision,
            layer=layer or 0,
            model_kind=spec.kind,
            task=spec.task,
            spec_json=spec.to_json() if spec.labels else None,
        )

    @property
    def space(self) -> str:
        """The name under which the cache keeps its results."""
        variant = {"layer": self.layer, "encoder": self.tokens}.get(self.kind, "")
        return f"{self.kind}{variant}:{self.revision}"

    @property
    def spec(self) -> ModelSpec:
        if self.spec_json:
            return ModelSpec.from_json(self.spec_json)
        return ModelSpec(name=self.model, kind=self.model_kind, revision=self.revision, task=self.task)

    @property
    def passes(self) -> int:
        """How often the model reads each text."""
        return len(self.spec.labels) if self.model_kind == ZERO_SHOT else 1

    @property
    def activity(self) -> str:
        return f"{'Running' if self.kind == 'classifier' else 'Embedding with'} {self.model.rsplit('/', 1)[-1]}"

    def __call__(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> dict[str, np.ndarray]:
        """Named arrays, each with a row for each input."""
        model = self._load()
        if self.kind == "encoder":
            return {"vectors": _compact(model.encode(inputs, on_progress, self.tokens))}
        if self.kind == "layer":
            return {"vectors": _compact(model.hidden_layer(inputs, self.layer, on_progress))}
        output = model.predict(inputs, on_progress)
        arrays = {"truncated": np.array(output.truncated or [False] * len(inputs))}
        if model.info.labels:
            arrays["scores"] = score_matrix(output.predictions, model.info.labels)[1]
        else:
            # Answers to questions are spans of text, which have no columns to go in.
            arrays["answers"] = np.array([json.dumps(one.as_record()) for one in output.predictions])
        if output.vectors is not None:
            arrays["vectors"] = _compact(output.vectors)
        return arrays

    def _load(self) -> Any:
        model = loaded_model(self.spec.to_json(), as_encoder=self.kind == "encoder")
        if model.info.revision != self.revision:
            loaded_model.cache_clear()
            raise Conflict(f"The files of “{self.model}” have changed since this run. Run the model again.")
        return model


@lru_cache(maxsize=2)
def loaded_model(spec_json: str, *, as_encoder: bool = False) -> Any:
    """Kept, so that a worker loads the weights once for all of its shards and previews."""
    spec = ModelSpec.from_json(spec_json)
    return SentenceEncoder(pinned(spec.name, spec.revision)) if as_encoder else load_on_site(spec)


def _compact(vectors: np.ndarray) -> np.ndarray:
    # Only their directions are used, and unit rows cannot overflow float16.
    return unit_rows(vectors).astype(np.float16)
