"""The training rows behind a run: which versions its model learnt from, and the labels that they had then."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from analysis.models.runs import ModelRun
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.corpus.queries.past_labels import labels_then
from seal_platform.corpus.queries.tables import load_table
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
    """Those that someone chose, or else each training set as it stood when the run was made."""
    choices = training_choices(run.version)
    if run.trained_on is not None or run.is_linear_model:
        return [each for each in choices if each.pk in (run.trained_on or ())]
    older = [each for each in choices if each.created_at <= run.created_at]
    # A training set may be uploaded after the run, but rows that were appended to it since are new to the model.
    newest: dict[int, DatasetVersion] = {}
    for each in older or [each for each in choices if each.appended_to_id is None]:
        newest.setdefault(each.dataset_id, each)
    return list(newest.values())


def trained_at(run: ModelRun, version: DatasetVersion) -> datetime:
    """Corrections to a training version that came after this are unknown to the run's model."""
    return max(run.created_at, version.created_at)


def load_training(run: ModelRun, versions: Sequence[DatasetVersion], known: Sequence[str]) -> TrainingTable:
    """The rows whose labels, as the model saw them, are all among the `known`."""
    table, start, names = TrainingTable(), 0, set(known)
    for version in versions:
        then = labels_then(version.rows.all(), trained_at(run, version))
        for position, one in enumerate(load_table(version).inputs):
            labels = then[position]
            if labels is not None and names.issuperset(labels) and (labels or run.project.mode == "multi"):
                table.numbers.append(start + position)
                table.places.append((version.pk, position))
                table.inputs.append(one)
                table.labels.append(labels)
        start += version.row_count
    return table
