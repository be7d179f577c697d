"""The training rows behind a run: which versions its model learnt from, and the labels that they had then."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from django.utils import timezone

from analysis.models.runs import ModelRun, RunSource
from analysis.queries.runs import is_same_model
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.corpus.queries.past_labels import corrected_since, labels_then
from seal_platform.corpus.queries.tables import load_table
from seal_platform.projects.models import Mode
from seal_runner.suite import Input


@dataclass
class TrainingTable:
    """Parallel lists, with an entry for each labelled training row."""

    # The row's number when the rows of all the versions are laid end to end, as their embeddings are.
    numbers: list[int] = field(default_factory=list)
    # Its version's id, and its position there.
    places: list[tuple[int, int]] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    labels: list[list[str]] = field(default_factory=list)

    def embeddings(self, by_version: Sequence[np.ndarray]) -> np.ndarray:
        """Those of these rows, given each version's own."""
        return np.vstack(by_version)[self.numbers]


def training_choices(version: DatasetVersion) -> list[DatasetVersion]:
    """The versions of training sets on which a model that is run on `version` may have been trained, newest first."""
    versions = DatasetVersion.objects.filter(
        dataset__project=version.dataset.project_id, dataset__role=DatasetRole.TRAINING, ready=True
    )
    others = versions.filter(has_pairs=version.has_pairs).exclude(dataset=version.dataset_id)
    return list(others.select_related("dataset").order_by("-dataset", "-number"))


def current_training(version: DatasetVersion) -> list[DatasetVersion]:
    """What a model that is trained now would learn from."""
    return [each for each in training_choices(version) if each.pk == each.dataset.current_id]


def training_versions(run: ModelRun) -> list[DatasetVersion]:
    """Those that someone chose, or else each training set as it stood when the model was first run."""
    choices = training_choices(run.version)
    if run.trained_on is not None or run.is_linear_model or run.learnt_elsewhere:
        return [each for each in choices if each.pk in (run.trained_on or ())]
    older = [each for each in choices if each.created_at <= run.model_date]
    # A training set may be uploaded after the run, but rows that were appended or labelled since are new to the model.
    uploaded = [each for each in choices if each.appended_to_id is None and not each.ends_with_finished_labels]
    newest: dict[int, DatasetVersion] = {}
    for each in older or uploaded:
        newest.setdefault(each.dataset_id, each)
    return list(newest.values())


def trained_at(run: ModelRun, version: DatasetVersion) -> datetime:
    """Corrections to a training version that came after this are unknown to the run's model."""
    return max(run.model_date, version.created_at)


def corrections_since(run: ModelRun, versions: Sequence[DatasetVersion]) -> int:
    """How many rows of these training versions have other labels now than the run's model saw."""
    return sum(corrected_since(version, trained_at(run, version)) for version in versions)


def is_behind_training(run: ModelRun) -> bool:
    """Whether a model that is trained today would learn from other rows or labels than this one did."""
    today = current_training(run.version)
    if not today or run.learnt_elsewhere:
        return False
    return training_versions(run) != today or corrections_since(run, today) > 0


def earlier_run_of_model(run: ModelRun) -> ModelRun | None:
    """The newest run that is known to be of the same model as this unsaved one.

    The name of a file's predictions says so only after an append, and an endpoint's name never does.
    """
    runs = run.project.runs.filter(source=run.source, model_name=run.model_name, revision=run.revision)
    if run.source == RunSource.FILE:
        return runs.filter(version=run.version.appended_to_id).first() if run.version.appended_to_id else None
    if run.is_cross_validated or not (run.is_linear_model or run.revision):
        return None
    same = next((each for each in runs.defer("truncated_rows") if is_same_model(run, each)), None)
    return None if same and run.is_linear_model and corrections_since(same, training_versions(same)) else same


def load_training(run: ModelRun | None, versions: Sequence[DatasetVersion], known: Sequence[str]) -> TrainingTable:
    """The rows whose labels, as the run's model saw them or else as they are today, are all among the `known`."""
    table, start, names = TrainingTable(), 0, set(known)
    for version in versions:
        then = labels_then(version.rows.all(), trained_at(run, version) if run else timezone.now())
        is_multi = version.project.mode == Mode.MULTI
        for position, one in enumerate(load_table(version).inputs):
            labels = then[position]
            if labels is not None and names.issuperset(labels) and (labels or is_multi):
                table.numbers.append(start + position)
                table.places.append((version.pk, position))
                table.inputs.append(one)
                table.labels.append(labels)
        start += version.row_count
    return table
