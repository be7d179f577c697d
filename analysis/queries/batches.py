"""Which of a version's labelled rows may speak for it, and what they say about a run."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from analysis.models.runs import ModelRun
from analysis.queries.runs import answers_of
from seal_analysis.batches import Batch, BatchAccuracy, random_order
from seal_analysis.outcomes import LabelSets, judge_answers
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion, Row
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.corpus.queries.tables import RowTable, load_table
from seal_platform.projects.models import Mode


def training_versions(version: DatasetVersion, as_of: datetime | None = None) -> list[DatasetVersion]:
    """The project's training sets, today or at an earlier moment, other than this version's own dataset."""
    found = []
    for dataset in datasets_in_role(version.project, DatasetRole.TRAINING).exclude(pk=version.dataset_id):
        then = dataset.versions.filter(ready=True, created_at__lte=as_of).first() if as_of else dataset.current
        found += [then] if then else []
    return found


def in_training(version: DatasetVersion, as_of: datetime | None = None) -> np.ndarray:
    """A mask of the rows whose very text is in the training set."""
    mask = np.zeros(version.row_count, dtype=bool)
    if training := training_versions(version, as_of):
        copies = version.rows.filter(item__in=Row.objects.filter(version__in=training).values("item"))
        mask[list(copies.values_list("position", flat=True))] = True
    return mask


def batch_of(version: DatasetVersion, runs: Sequence[ModelRun], table: RowTable | None = None) -> Batch | None:
    """The version as a test of all these runs. None if no row came without a label.

    A model is taken to have learnt from whatever the training set held when its run was started.
    """
    if not version.unlabelled_count:
        return None
    table = table or load_table(version)
    kept = ~np.array(table.set_aside, dtype=bool)
    if runs:
        kept &= np.logical_or.reduce([answers_of(run).has_prediction for run in runs])
    came, has = (_has_label(labels, version) for labels in (table.given, table.labels))
    # No round takes a copy of a training row, so a sample must not wait for its label.
    trained_on = in_training(version) & ~has
    for run in runs:
        trained_on |= in_training(version, run.created_at)
    return Batch(
        order=random_order(table.keys, version.dataset_id),
        from_file=kept & has & came,
        chosen=kept & has & ~came,
        unlabelled=kept & ~has & np.array([not status for status in table.statuses], dtype=bool),
        trained_on=kept & trained_on,
    )


def errors_of(run: ModelRun, table: RowTable) -> np.ndarray:
    """A mask of the labelled rows that the run gets wrong, however they came to be labelled."""
    return judge_answers(answers_of(run), table.labels, run.project.mode, table.set_aside).wrong


def accuracy_today(run: ModelRun) -> BatchAccuracy | None:
    """By the gold labels as they stand, which its analysis may not have taken in. None unless partly labelled."""
    table = load_table(run.version)
    batch = batch_of(run.version, [run], table)
    return batch.accuracy(errors_of(run, table)) if batch and batch.is_partial else None


def _has_label(label_sets: LabelSets, version: DatasetVersion) -> np.ndarray:
    """Where a row takes several labels, "none of these" is an answer too."""
    is_multi = version.project.mode == Mode.MULTI
    return np.array([labels is not None if is_multi else bool(labels) for labels in label_sets], dtype=bool)
