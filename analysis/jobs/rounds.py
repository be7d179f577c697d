"""Picking a round: the random share first, and then the rows that the model has most to learn from."""

import math
from dataclasses import dataclass, field

import numpy as np
from django.db.models import Max

from analysis.actions.embeddings import embed_together
from analysis.actions.rounds import NO_MODEL, require_available_rows
from analysis.actions.targets import note_work
from analysis.models.rounds import PickParams, Round
from analysis.models.runs import ModelRun
from analysis.models.slices import Slice
from analysis.models.targets import Work
from analysis.queries.batches import order_of, rows_mask
from analysis.queries.rounds import available_rows, held_rows, in_test_sets, rounds_of, slices_in
from analysis.queries.runs import answers_of
from analysis.queries.slices import rows_of
from analysis.queries.training import current_training, load_training
from seal_analysis.answers import Answers, read_answers
from seal_analysis.batches import draw_random_share, mix_in
from seal_analysis.linear_model import predict_from_training
from seal_analysis.outcomes import label_matrix
from seal_analysis.picking import TrainingRows, pick_rows
from seal_analysis.picking.reasons import AT_RANDOM
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.queries.tables import RowTable, load_table
from seal_platform.corpus.selection_details import SelectionDetails
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Mode
from seal_platform.web.tags import count
from seal_runner.decision import AnswerKind, DecisionRule


@dataclass(frozen=True)
class _Choice:
    """The rows that a model chose, best first, each with its reason."""

    reasons: dict[int, str] = field(default_factory=dict)
    model_name: str = ""
    answers: Answers | None = None
    slices: list[Slice] = field(default_factory=list)


def pick_round(context: JobContext[PickParams]) -> None:
    wanted, user = context.params, context.user
    assert user is not None
    version = find(DatasetVersion, wanted.version)
    require_available_rows(version)
    table, available = load_table(version), rows_mask(version, available_rows(version))
    items = np.array(table.item_ids)
    size = math.ceil(round(wanted.budget * wanted.random_share, 6))
    drawn = draw_random_share(order_of(version, table), available, items, size)
    available &= ~np.isin(items, items[drawn])
    choice = _Choice()
    if size < wanted.budget and available.any():
        choice = _choose(context, version, table, available, drawn)
    rows = mix_in(np.array(list(choice.reasons), dtype=int), drawn).tolist()
    picks = [
        Pick(table.item_ids[row], suggested=_suggestion(choice.answers, row), reason=choice.reasons.get(row, AT_RANDOM))
        for row in rows
    ]
    details = SelectionDetails(drawn=items[drawn].tolist(), guide=wanted.run if choice.reasons else None)
    with context.commit() as result:
        number = rounds_of(version.dataset).aggregate(last=Max("number", default=0))["last"] + 1
        name = f"Round {number} of {version.dataset}"
        made = Round.objects.create(
            project=version.project,
            version=version,
            number=number,
            selection=create_selection(user, version.project, name, "pick", picks, version=version, details=details),
            budget=wanted.budget,
            random_rows=len(drawn),
            model_name=choice.model_name,
            slice_names=[each.name for each in choice.slices],
            created_by=user,
        )
        made.selection.source_url = made.get_absolute_url()
        made.selection.save(update_fields=["source_url"])
        for each in slices_in(version.project).filter(pk__in=[each.pk for each in choice.slices]):
            note_work(user, each, Work.PICK)
        record(version.project, user, "round.picked", f"picked {count(len(rows), 'row')} of {version}", round=made.pk)
        result.update(round=made.pk, selection=made.selection_id, url=made.get_absolute_url())


def _choose(
    context: JobContext[PickParams], version: DatasetVersion, table: RowTable, available: np.ndarray, drawn: np.ndarray
) -> _Choice:
    wanted, project = context.params, version.project
    slices = list(slices_in(project).filter(pk__in=wanted.slices))
    if len(slices) < len(wanted.slices):
        raise Conflict("A slice is gone, because its analysis was updated or deleted. Choose the slices again.")
    training_sets = current_training(version)
    versions = list(dict.fromkeys([version, *training_sets, *(each.analysis.version for each in slices)]))
    context.progress(note="Embedding the texts")
    vectors = {each: own.vectors for each, own in zip(versions, embed_together(versions, context), strict=True)}
    labels, multi_label = project.label_names(), project.mode == Mode.MULTI
    training = _training_rows({each: vectors[each] for each in training_sets}, labels)
    if wanted.run is not None:
        run = find(ModelRun, wanted.run)
        name, answers = run.name, answers_of(run)
    elif training is None:
        raise BadInput(NO_MODEL)
    else:
        context.progress(note="Fitting the linear model to the training set")
        scores = predict_from_training(
            table.inputs,
            training.inputs,
            training.truth,
            multi_label=multi_label,
            embeddings=(vectors[version], training.embeddings),
            on_progress=context.progress,
        )
        name, answers = "Linear model", read_answers(scores, DecisionRule(labels, multi_label=multi_label))
    lean: dict[str, np.ndarray] = {}
    for each in slices:
        lean[each.name] = np.vstack([vectors[each.analysis.version][rows_of(each)], *lean.get(each.name, ())])
    taken = rows_mask(version, held_rows(version)) | np.array([bool(status) for status in table.statuses])
    taken[drawn] = True
    context.progress(note="Picking the rows")
    picked = pick_rows(
        inputs=table.inputs,
        probabilities=answers.centred,
        labels=answers.labels,
        multi_label=multi_label,
        embeddings=vectors[version],
        budget=wanted.budget - len(drawn),
        available=available & answers.has_prediction & ~in_test_sets(version, table),
        taken=taken,
        training=training,
        lean=lean or None,
        only_leaning=wanted.only_leaning,
    )
    if not (picked or len(drawn)):
        like = ", and is like these slices" if wanted.only_leaning else ""
        raise Conflict(f"No row is left that has a prediction from “{name}”{like}.")
    return _Choice({each.row: each.reason for each in picked}, name, answers, slices)


def _training_rows(vectors: dict[DatasetVersion, np.ndarray], labels: list[str]) -> TrainingRows | None:
    table = load_training(None, list(vectors), labels)
    if not table.inputs:
        return None
    return TrainingRows(table.inputs, label_matrix(table.labels, labels), table.embeddings(list(vectors.values())))


def _suggestion(answers: Answers | None, row: int) -> list[str] | None:
    """Random rows get one too, or its absence would give them away."""
    if answers is None or not answers.has_prediction.all() or answers.kinds[row] != AnswerKind.LABELS:
        return None
    return [answers.labels[index] for index in np.flatnonzero(answers.given[row])]


KINDS = [JobKind(PickParams, pick_round)]
