"""Stores an analysis's arrays: written outside a transaction, since they are large, and attached inside one."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from analysis.models.analyses import Analysis, StoredArrays
from analysis.queries.frames import Arrays
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Artifact


@contextmanager
def written(analysis: Analysis, arrays: Mapping[str, Arrays]) -> Iterator[dict[str, Artifact]]:
    """An artifact for each kind, removed again if the block fails or its job is cancelled."""
    artifacts: dict[str, Artifact] = {}
    try:
        for kind, named in arrays.items():
            with tempfile.TemporaryFile() as spool:
                np.savez(spool, **cast(Any, named))
                spool.seek(0)
                artifacts[kind] = save_file(analysis.project, f"{kind} of analysis {analysis.pk}", spool)
        yield artifacts
    except BaseException:
        Artifact.objects.filter(pk__in=[artifact.pk for artifact in artifacts.values()]).delete()
        raise


def attach(analysis: Analysis, artifacts: Mapping[str, Artifact]) -> None:
    analysis.arrays.filter(kind__in=list(artifacts)).delete()
    StoredArrays.objects.bulk_create(
        StoredArrays(analysis=analysis, kind=kind, artifact=artifact) for kind, artifact in artifacts.items()
    )
