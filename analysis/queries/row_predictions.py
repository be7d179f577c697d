"""Runs and their answers, for the Data tab."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache

from analysis.models.runs import ModelRun, RunState
from analysis.queries.runs import answers_of, decision_rule
from seal_analysis.compact_answers import CompactAnswers
from seal_platform.corpus.events import RunPredictions
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import NotFound


def run_names(version: DatasetVersion) -> dict[int, str]:
    finished = version.runs.filter(state=RunState.DONE)
    runs = list(finished.values_list("pk", "name"))
    names = [name for _, name in runs]
    return {pk: f"{name} (run {pk})" if names.count(name) > 1 else name for pk, name in runs}


def run_predictions(version: DatasetVersion, run_id: int) -> RunPredictions:
    finished = version.runs.filter(state=RunState.DONE).select_related("project", "scores").defer("truncated_rows")
    run = finished.filter(pk=run_id).first()
    if run is None or run.scores is None:
        raise NotFound(f"{version} has no finished run {run_id}.")
    # An artifact's path is never reused, so this is everything that the answers depend on.
    basis = (run.scores.path, run.model_labels, sorted(run.mapping.items()), run.strays, decision_rule(run))
    fingerprint = hashlib.sha256(repr(basis).encode()).hexdigest()[:16]
    return RunPredictions(name=run.name, fingerprint=fingerprint, answers=_compact(_Cached(fingerprint, run)))


@dataclass(frozen=True)
class _Cached:
    fingerprint: str
    run: ModelRun = field(compare=False)


@lru_cache(maxsize=8)
def _compact(key: _Cached) -> CompactAnswers:
    return CompactAnswers.of(answers_of(key.run))
