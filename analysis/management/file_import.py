"""The data of `seal analyze`: which dataset a file becomes, and which of its predictions are meant."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
from django.db.models import Q

from seal_analysis.sampling import sample_rows
from seal_analysis.score_tables import table_of_file
from seal_platform.corpus.actions.arrays import match_predictions, save_scores
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion, RowArray
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions.joining import JoinedScores
from seal_platform.errors import BadInput, reading_from
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.projects import delete_project
from seal_platform.projects.models import Project, User


@contextmanager
def imported(
    user: User, path: Path, options: Options, project: Project | None, mode: str
) -> Iterator[tuple[DatasetVersion, RowArray | None]]:
    """The file's rows, and the first predictions that it holds. What was made for it is removed if the block fails.

    Where the project has these very rows already, those are used, so that the runs on them can be compared.
    """
    version = import_path(user, path, options, project, mode=mode, run_hooks=False)
    scores = version.arrays.filter(kind=RowArray.Kind.SCORES).first()
    if earlier := _same_as(version):
        delete_dataset(user, version.dataset, wait=True)
        version, scores = earlier, scores and earlier.arrays.get(kind=scores.kind, name=scores.name)
    arrays = list(version.arrays.values_list("pk", flat=True))
    try:
        yield version, scores
    except BaseException:
        if earlier:
            unused = version.arrays.exclude(pk__in=arrays).exclude(name__in=version.runs.values("model_name"))
            Artifact.objects.filter(pk__in=list(unused.values_list("artifact", flat=True))).delete()
        elif project:
            delete_dataset(user, version.dataset, wait=True)
        else:
            delete_project(user, version.project, wait=True)
        raise


@contextmanager
def imported_training(
    user: User, path: Path | None, options: Options, tested: DatasetVersion
) -> Iterator[DatasetVersion | None]:
    """The file as a training set, unless the project has one with these very rows. It is removed if the block fails."""
    if path is None:
        yield None
        return
    # The other file's columns of predictions and vectors are not looked for in this one.
    options = replace(options, prediction_columns=(), embedding_column="", label_file=None, label_path=None)
    with reading_from(path.name):
        version = import_path(user, path, options, tested.project, run_hooks=False, role=DatasetRole.TRAINING)
    if earlier := _same_as(version):
        delete_dataset(user, version.dataset, wait=True)
    try:
        if version.has_pairs != tested.has_pairs:
            raise BadInput(f"One of {path.name} and {tested.source_name} has pairs of texts, and the other does not.")
        if version.unlabelled_count == version.row_count:
            raise BadInput(f"{path.name} has no labels, so no model can have been trained on it. See --label-column.")
        yield earlier or version
    except BaseException:
        if not earlier:
            delete_dataset(user, version.dataset, wait=True)
        raise


def joined_scores(version: DatasetVersion, path: Path, sampled: bool) -> tuple[RowArray, list[str]]:
    """The first model's predictions in a second file, and the warnings about it."""
    found, warnings = match_predictions(version, path, path.name, (), version.project.mode, sampled)
    return save_scores(version, found[:1])[0], warnings


def sample_of(scores: RowArray, size: int, seed: int) -> RowArray:
    """A copy that has predictions only for a sample's rows."""
    values = load_array(scores.artifact)
    kept, rows = np.full(values.shape, np.nan, np.float32), sample_rows(len(values), size, seed)
    kept[rows] = values[rows]
    copy = JoinedScores(f"{scores.name}, sample", scores.labels, scores.labels_only, array("f", kept.tobytes()))
    answers = table_of_file(scores.labels, values, labels_only=scores.labels_only).counts
    copy = copy.without_unused(answers.keys() - set(scores.version.project.label_names()))
    return save_scores(scores.version, [copy])[0]


def _same_as(version: DatasetVersion) -> DatasetVersion | None:
    alike = DatasetVersion.objects.filter(dataset__project=version.project, ready=True, row_count=version.row_count)
    in_training = Q(dataset__role=DatasetRole.TRAINING)
    alike = alike.filter(in_training if version.dataset.role == DatasetRole.TRAINING else ~in_training)
    for other in alike.exclude(pk=version.pk).order_by("-pk"):
        if _has_rows_of(other, version) and _has_arrays_of(other, version):
            # Not saved. The doubts to show are those about this file, as it was read this time.
            other.warnings = version.warnings
            return other
    return None


def _has_rows_of(other: DatasetVersion, version: DatasetVersion) -> bool:
    rows = (each.rows.order_by("position").values_list("item", "labels", "metadata") for each in (other, version))
    return all(theirs == ours for theirs, ours in zip_longest(*(each.iterator(5000) for each in rows)))


def _has_arrays_of(other: DatasetVersion, version: DatasetVersion) -> bool:
    def is_there(ours: RowArray) -> bool:
        theirs = other.arrays.filter(kind=ours.kind, name=ours.name).first()
        if theirs is None or theirs.labels != ours.labels:
            return False
        return np.array_equal(load_array(theirs.artifact), load_array(ours.artifact), equal_nan=True)

    return all(map(is_there, version.arrays.all()))
