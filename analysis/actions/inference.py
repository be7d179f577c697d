"""Putting a version's texts through a model: only those that the cache lacks, in shards that any worker can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from django.db.models.functions import Length

from analysis.actions import cache
from analysis.models.runs import ModelRun
from seal_analysis.encoders import ENCODER_TOKENS, SentenceEncoder, unit_rows
from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.errors import Conflict
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.params import JobParams
from seal_runner.adapters.hub import pinned
from seal_runner.adapters.huggingface import HuggingFaceClassifier, OnProgress
from seal_runner.adapters.tokens import Input

# About a minute of DistilBERT on a CPU: little to lose in a crash, and much more than a job costs to start.
SHARD_CHARACTERS = 300_000
SHARD_ROWS = 4000
# No model reads much beyond this, so a longer text costs no more.
READ_CHARACTERS = 2500


@dataclass(frozen=True)
class Computation:
    """What to compute, with which exact model. It travels to shard jobs as JSON."""

    kind: Literal["classifier", "layer", "encoder"]
    model: str
    revision: str
    layer: int = 0
    # How much of each text an encoder reads.
    tokens: int = ENCODER_TOKENS

    @classmethod
    def of_run(cls, run: ModelRun, layer: int | None = None) -> "Computation":
        return cls("classifier" if layer is None else "layer", run.model_name, run.revision, layer or 0)

    @property
    def space(self) -> str:
        variant = {"layer": self.layer, "encoder": self.tokens}.get(self.kind, "")
        return f"{self.kind}{variant}:{self.revision}"

    @property
    def activity(self) -> str:
        return f"{'Running' if self.kind == 'classifier' else 'Embedding with'} {self.model.rsplit('/', 1)[-1]}"

    def load(self) -> Any:
        adapter = _adapter(self.kind == "encoder", self.model, self.revision)
        if adapter.files.revision != self.revision:
            _adapter.cache_clear()
            raise Conflict(f"The files of “{self.model}” have changed since this run. Run the model again.")
        return adapter

    def __call__(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> dict[str, np.ndarray]:
        adapter = self.load()
        if self.kind == "encoder":
            return {"vectors": _compact(adapter.encode(inputs, on_progress, self.tokens))}
        if self.kind == "layer":
            return {"vectors": _compact(adapter.hidden_layer(inputs, self.layer, on_progress))}
        result = adapter.predict(inputs, on_progress)
        return {"scores": result.probabilities, "truncated": result.truncated, "vectors": _compact(result.final_layer)}


@dataclass(frozen=True, kw_only=True)
class ShardParams(JobParams):
    computation: Computation
    version: int
    rows: list[int]


# One job may fan out for its scores and again for its embeddings, and each time needs a kind of its own.
class ClassifierShardParams(ShardParams):
    kind = "classifier_shard"


class LayerShardParams(ShardParams):
    kind = "layer_shard"


class EncoderShardParams(ShardParams):
    kind = "encoder_shard"


SHARD_PARAMS: dict[str, type[ShardParams]] = {
    "classifier": ClassifierShardParams,
    "layer": LayerShardParams,
    "encoder": EncoderShardParams,
}


@lru_cache(maxsize=2)
def _adapter(is_encoder: bool, model: str, revision: str) -> Any:
    """Kept, so that a worker loads the weights once for all of its shards."""
    return (SentenceEncoder if is_encoder else HuggingFaceClassifier)(pinned(model, revision))


def _compact(vectors: np.ndarray) -> np.ndarray:
    # Only their directions are used, and unit rows cannot overflow float16.
    return unit_rows(vectors).astype(np.float16)


def row_keys(version: DatasetVersion) -> list[str]:
    return list(version.rows.order_by("position").values_list("item__key", flat=True))


def row_lengths(version: DatasetVersion) -> np.ndarray:
    """In characters."""
    length = Length("item__text") + Length("item__text_pair")
    return np.array(version.rows.order_by("position").values_list(length, flat=True))


def is_long_work(version: DatasetVersion, rows: Sequence[int]) -> bool:
    """Whether these rows are more than one shard."""
    return bool(rows) and len(_shards(version, rows)) > 1


def fill_cache(
    computation: Computation, version: DatasetVersion, rows: Sequence[int], context: JobContext | None = None
) -> None:
    """Compute these rows. With a `context` and more than a shard of work, the job stops here and is run again after."""
    if not rows:
        return
    shards = _shards(version, rows)
    if context and len(shards) > 1:
        params = SHARD_PARAMS[computation.kind]
        work = [params(computation=computation, version=version.pk, rows=shard) for shard in shards]
        context.fan_out(work, computation.activity)
        return
    for shard in shards:
        compute_shard(computation, version.pk, shard, context)


def compute_shard(computation: Computation, version_id: int, rows: Sequence[int], context: JobContext | None) -> None:
    found = Row.objects.filter(version=version_id, position__in=rows).order_by("position")
    items = list(found.values_list("item__key", "item__text", "item__text_pair"))
    # Another run may have computed some since this shard was planned.
    items = items and [items[index] for index in cache.missing_rows(computation.space, [key for key, _, _ in items])]
    if not items:
        return
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if context:
            context.progress(done, len(items), computation.activity)

    advance(0)
    arrays = computation([(text, pair) if pair else text for _, text, pair in items], advance)
    cache.store(computation.space, [key for key, _, _ in items], arrays)


def _shards(version: DatasetVersion, rows: Sequence[int]) -> list[list[int]]:
    """Rows of like length together, in shards of like cost, so that batches are even and the time left is true."""
    lengths = row_lengths(version)
    ordered = np.array(rows)[np.argsort(lengths[rows], kind="stable")]
    costs = lengths[ordered].clip(SHARD_CHARACTERS // SHARD_ROWS, READ_CHARACTERS).cumsum()
    count = -(-costs[-1] // SHARD_CHARACTERS)
    cuts = np.searchsorted(costs, np.arange(1, count) * costs[-1] / count, side="right")
    return [shard.tolist() for shard in np.split(ordered, cuts) if len(shard)]
