"""Runs as a source of the labelling screen's suggestions."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from analysis.models.runs import ModelRun, RunState
from analysis.queries.runs import decision_rule, own_scores
from seal_analysis.answers import read_answers
from seal_platform.bulk import batched
from seal_platform.corpus.events import SuggestingRun
from seal_platform.corpus.models.datasets import DatasetVersion


def suggesting_runs(version: DatasetVersion) -> list[SuggestingRun]:
    runs = ModelRun.objects.filter(version__dataset=version.dataset_id, state=RunState.DONE)
    numbers = dict(version.dataset.versions.values_list("pk", "number"))
    return [
        SuggestingRun(
            id=run.pk,
            name=run.name if run.version_id == version.pk else f"{run.name} (version {numbers[run.version_id]})",
            labels=frozenset(label for label in run.mapping.values() if label is not None),
            is_first_choice=not (run.is_cross_validated or run.is_sampled),
            fingerprint=sha256(repr((run.pk, run.scores_id, sorted(run.mapping.items()))).encode()).hexdigest(),
        )
        for run in runs.only("name", "version", "source", "mapping", "scores", "unpredicted")
    ]


def scores_on_items(run_id: int, items: Sequence[int], labels: Sequence[str]) -> np.ndarray:
    scores = np.full((len(items), len(labels)), np.nan, np.float32)
    run = ModelRun.objects.filter(pk=run_id, state=RunState.DONE).first()
    if run is None:
        return scores
    position: dict[int, int] = {}
    for some in batched(items, 500):
        position.update(run.version.rows.filter(item__in=some).values_list("item", "position"))
    rows = [row for row, item in enumerate(items) if item in position]
    if not rows:
        return scores
    own = own_scores(run)[[position[items[row]] for row in rows]]
    answers = read_answers(own, decision_rule(run), model_labels=run.model_labels, mapping=run.mapping)
    by_label = dict(zip(answers.labels, answers.scores.T, strict=True))
    for column, label in enumerate(labels):
        scores[rows, column] = by_label.get(label, 0)
    return np.where(scores > 0, scores, np.nan)
