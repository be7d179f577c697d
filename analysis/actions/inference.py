"""Putting texts through a model that runs here: only those that the cache lacks, in shards for any worker."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.actions import cache
from analysis.actions.computations import Computation
from analysis.queries.texts import ListedTexts, Texts, VersionTexts
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.params import JobParams
from seal_runner.predictions import Prediction, parse_prediction

# About a minute of DistilBERT on a CPU: little to lose in a crash, and much more than a job costs to start.
SHARD_CHARACTERS = 300_000
SHARD_ROWS = 4000
# No model reads much beyond this, so a longer text costs no more.
READ_CHARACTERS = 2500


@dataclass(frozen=True, kw_only=True)
class ShardParams(JobParams):
    computation: Computation
    # Either rows of a version, or the inputs themselves: each a text, or a list of two.
    version: int | None = None
    rows: list[int] = field(default_factory=list)
    inputs: list[Any] = field(default_factory=list)

    def texts(self) -> ListedTexts:
        if self.version is not None:
            return VersionTexts(self.version).at(self.rows)
        return ListedTexts.from_json(self.inputs)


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


@dataclass(frozen=True)
class Computed:
    """A computation's results for some texts, read from the cache. Every array has a row for each text."""

    space: str
    keys: Sequence[str]

    def read(self, name: str) -> np.ndarray:
        return cache.read(self.space, self.keys, name)

    def predictions(self, labels: Sequence[str]) -> list[Prediction]:
        """`labels` are the model's own, and none if it answers questions."""
        if not labels:
            return [parse_prediction(json.loads(answer), "The cache") for answer in self.read("answers").tolist()]
        return [Prediction(dict(zip(labels, row, strict=True))) for row in self.read("scores").tolist()]


def compute(computation: Computation, texts: Texts, context: JobContext[Any] | None = None) -> Computed:
    """Compute whatever the cache lacks of `texts`.

    With a `context` and more than a shard of work, the job stops here, and is run again from its start when the shards
    are done. So call it before anything costly.
    """
    shards = _shards(texts, missing_rows(computation, texts), computation.passes)
    if context and len(shards) > 1:
        context.fan_out([_shard_params(computation, texts, rows) for rows in shards], computation.activity)
    # A job fans out only once. Texts that were added since, as to a suite's draft, are computed here.
    for rows in shards:
        compute_shard(computation, texts.at(rows), context)
    return Computed(computation.space, texts.keys)


def missing_rows(computation: Computation, texts: Texts) -> list[int]:
    """The first row of each distinct text that the cache lacks."""
    return cache.missing_rows(computation.space, texts.keys) if texts.keys else []


def is_long_work(computation: Computation, texts: Texts) -> bool:
    """Whether the cache lacks more than one shard of these texts."""
    return len(_shards(texts, missing_rows(computation, texts), computation.passes)) > 1


def compute_shard(computation: Computation, texts: ListedTexts, context: JobContext[Any] | None) -> None:
    # Another run may have computed some since this shard was planned.
    texts = texts.at(missing_rows(computation, texts))
    if not texts.inputs:
        return
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if context:
            context.progress(done, len(texts.inputs), computation.activity)

    advance(0)
    cache.store(computation.space, texts.keys, computation(texts.inputs, advance))


def _shard_params(computation: Computation, texts: Texts, rows: list[int]) -> ShardParams:
    params = SHARD_PARAMS[computation.kind]
    if isinstance(texts, VersionTexts):
        return params(computation=computation, version=texts.version_id, rows=rows)
    return params(computation=computation, inputs=list(texts.at(rows).inputs))


def _shards(texts: Texts, rows: Sequence[int], passes: int) -> list[list[int]]:
    """Rows of like length together, in shards of like cost, so that batches are even and the time left is true."""
    if not rows:
        return []
    ordered = np.array(rows)[np.argsort(texts.lengths[rows], kind="stable")]
    costs = texts.lengths[ordered].clip(SHARD_CHARACTERS // SHARD_ROWS, READ_CHARACTERS).cumsum() * passes
    count = -(-costs[-1] // SHARD_CHARACTERS)
    cuts = np.searchsorted(costs, np.arange(1, count) * costs[-1] / count, side="right")
    return [shard.tolist() for shard in np.split(ordered, cuts) if len(shard)]
