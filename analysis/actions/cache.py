"""The site-wide cache of what models computed, by model revision and text hash. Each shard is a checkpoint."""

import io
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from django.db import transaction

from analysis.models.runs import CacheShard
from seal_platform.errors import Conflict
from seal_platform.jobs.artifacts import local_path, save_file
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project


def save_arrays(project: Project | None, name: str, arrays: Mapping[str, np.ndarray]) -> Artifact:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return save_file(project, name, buffer.getvalue())


def load_arrays(artifact: Artifact, *names: str) -> dict[str, np.ndarray]:
    with local_path(artifact) as path, np.load(path, allow_pickle=False) as stored:
        return {name: stored[name] for name in names or stored.files}


@transaction.atomic
def store(space: str, keys: Sequence[str], arrays: Mapping[str, np.ndarray]) -> None:
    """`keys` are item keys, one for each row of the arrays."""
    CacheShard.objects.create(space=space, keys=_packed(keys).tobytes(), artifact=save_arrays(None, space, arrays))


def missing_rows(space: str, keys: Sequence[str]) -> list[int]:
    """The first row of each distinct text that the cache lacks."""
    distinct, first_row = np.unique(_packed(keys), return_index=True)
    is_missing = np.ones(len(distinct), bool)
    for _, _, found in _matches(space, distinct):
        is_missing[found] = False
    return np.sort(first_row[is_missing]).tolist()


def read(space: str, keys: Sequence[str], name: str) -> np.ndarray:
    """The array `name`, with a row for each of `keys`, none of which may be missing."""
    distinct, of_row = np.unique(_packed(keys), return_inverse=True)
    values, is_read = np.empty(0), np.zeros(len(distinct), bool)
    for shard, offsets, found in _matches(space, distinct):
        stored = load_arrays(shard.artifact, name)[name]
        if not len(values):
            values = np.empty((len(distinct), *stored.shape[1:]), stored.dtype)
        # Shards of strings differ in width.
        values = values.astype(np.result_type(values, stored), copy=False)
        values[found], is_read[found] = stored[offsets], True
    if not is_read.all():
        raise Conflict("The model cache was cleared while this was running. Start it again.")
    return values[of_row]


def size() -> int:
    """In bytes."""
    return sum(CacheShard.objects.values_list("artifact__size", flat=True))


def clear() -> None:
    Artifact.objects.filter(pk__in=list(CacheShard.objects.values_list("artifact", flat=True))).delete()


def _packed(keys: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(keys)), "S16")


def _matches(space: str, sorted_keys: np.ndarray) -> Iterator[tuple[CacheShard, np.ndarray, np.ndarray]]:
    """Each shard that holds some of the keys, their offsets in it, and their places in `sorted_keys`."""
    # Newest first, so that a text computed twice keeps its first value.
    for shard in CacheShard.objects.filter(space=space).select_related("artifact").order_by("-pk"):
        held = np.frombuffer(shard.keys, "S16")
        places = np.searchsorted(sorted_keys, held).clip(max=len(sorted_keys) - 1)
        offsets = np.flatnonzero(sorted_keys[places] == held)
        if len(offsets):
            yield shard, offsets, places[offsets]
