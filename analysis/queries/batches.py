"""Which of a version's labelled rows may speak for it, and what they say about a run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from django.db.models import Q, QuerySet

from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun
from analysis.queries.frames import load_batch_rows, load_outcomes
from analysis.queries.runs import answers_of
from analysis.queries.training import current_training, training_versions
from seal_analysis.batches import Batch, BatchAccuracy, random_order
from seal_analysis.outcomes import LabelSets, Outcomes, judge_answers
from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.corpus.queries.tables import RowTable, load_table
from seal_platform.projects.models import Mode


def rows_mask(version: DatasetVersion, rows: QuerySet[Row]) -> np.ndarray:
    return np.isin(np.arange(version.row_count), list(rows.values_list("position", flat=True)))


def copies_in(training: Sequence[DatasetVersion]) -> Q:
    """A filter for the rows whose very text is in one of these versions."""
    return Q(item__in=Row.objects.filter(version__in=training).values("item"))


def learnt_by(run: ModelRun, version: DatasetVersion) -> np.ndarray:
    """A mask of the version's rows that are in the run's training set."""
    training = training_versions(run)
    older = [each for each in training if each.created_at <= run.model_date]
    # A training set that came after the run may be made of labels that came after it too.
    rows = copies_in(older) | (copies_in(training) & ~Q(item__gold_at__gt=run.model_date))
    return rows_mask(version, version.rows.filter(rows))


def order_of(version: DatasetVersion, table: RowTable) -> np.ndarray:
    """One order serves the whole project, so a sample still speaks for its texts when they come in another file."""
    return random_order(table.keys, version.dataset.project_id)


def batch_of(version: DatasetVersion, table: RowTable, runs: Sequence[ModelRun], answered: np.ndarray) -> Batch | None:
    """The rows that are `answered` (n,), as a test of all these runs. None unless they are partly labelled."""
    if not _may_be_batch(version, table):
        return None
    kept = answered & ~np.array(table.set_aside, dtype=bool)
    came, has = (_has_label(labels, version) for labels in (table.given, table.labels))
    # No round takes a copy of a training row, so a sample must not wait for its label.
    trained_on = rows_mask(version, version.rows.filter(copies_in(current_training(version)))) & ~has
    for run in runs:
        trained_on |= learnt_by(run, version)
    batch = Batch(
        order=order_of(version, table),
        from_file=kept & has & came,
        chosen=kept & has & ~came,
        unlabelled=kept & ~has & np.array([not status for status in table.statuses], dtype=bool),
        trained_on=kept & trained_on,
    )
    return batch if batch.is_partial else None


def batch_for(run: ModelRun, table: RowTable) -> Batch | None:
    if not _may_be_batch(run.version, table):
        return None
    return batch_of(run.version, table, [run], answers_of(run).has_prediction)


def errors_of(run: ModelRun, table: RowTable) -> np.ndarray:
    """A mask of the labelled rows that the run gets wrong, however they came to be labelled."""
    return judge_answers(answers_of(run), table.labels, run.project.mode, table.set_aside).wrong


def accuracy_today(run: ModelRun) -> BatchAccuracy | None:
    """By the gold labels as they stand, which its analysis may not have taken in. None unless partly labelled."""
    table = load_table(run.version)
    batch = batch_for(run, table)
    return batch.accuracy(errors_of(run, table)) if batch else None


def fair_outcomes(analysis: Analysis, other: ModelRun) -> Outcomes:
    """Its outcomes, with a batch scored on the rows of its random sample that the `other` run has not learnt from."""
    outcomes = load_outcomes(analysis)
    if analysis.batch is None:
        return outcomes
    rows = load_batch_rows(analysis, outcomes)
    sample = rows.sample & ~learnt_by(other, analysis.version)
    return replace(outcomes, scored=sample, wrong=sample & rows.wrong)


def _may_be_batch(version: DatasetVersion, table: RowTable) -> bool:
    """Whether its file left rows unlabelled, and people have decided some rows since."""
    return bool(version.unlabelled_count) and any(table.statuses)


def _has_label(label_sets: LabelSets, version: DatasetVersion) -> np.ndarray:
    """Where a row takes several labels, "none of these" is an answer too."""
    is_multi = version.project.mode == Mode.MULTI
    return np.array([labels is not None if is_multi else bool(labels) for labels in label_sets], dtype=bool)
