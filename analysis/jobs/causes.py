"""Working out why an analysis's slices are weak, and which training rows are nearest to its errors."""

from dataclasses import asdict

import numpy as np

from analysis.actions.embeddings import embed_together
from analysis.models.analyses import Analysis
from analysis.models.causes import CauseSearch, SliceCauses, StoredCause
from analysis.queries.analyses import ANALYSES, avoids_encoder
from analysis.queries.batches import rows_mask
from analysis.queries.causes import CauseParams, CauseState
from analysis.queries.frames import load_frame
from analysis.queries.neighbours import packed
from analysis.queries.training import TrainingTable, load_training
from seal_analysis.causes import Cause, Explainer, Training, nearest_training_rows
from seal_analysis.frame import Frame
from seal_analysis.outcomes import label_matrix
from seal_platform.corpus.events import votes_on_items
from seal_platform.corpus.models.items import GoldBy
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind


def find_causes(context: JobContext[CauseParams]) -> None:
    """Explain the slices that have no causes yet, or all of them if the training data is no longer the same."""
    analysis = ANALYSES.filter(pk=context.params.analysis).first()
    if analysis is None:
        return
    state = CauseState(analysis)
    waiting = analysis.slices.filter(problem="")
    slices = list(waiting.filter(explanation=None) if state.is_current else waiting)
    causes: dict[int, list[Cause]] = {}
    table, neighbours = TrainingTable(), b""
    if slices or (state.training and not state.is_current):
        by_words = avoids_encoder(analysis)
        versions = [analysis.version, *state.training] if state.training else []
        vectors = [each.vectors for each in embed_together(versions, context, by_words=by_words)] if versions else []
        context.progress(note="Reading the training rows")
        frame = load_frame(analysis)
        table = load_training(analysis.run, state.training, frame.outcomes.labels)
        training = _training(frame, table, vectors)
        explainer = _explainer(analysis, frame, training)
        for done, each in enumerate(slices):
            context.progress(done, len(slices), "Weighing the causes of each slice")
            causes[each.pk] = explainer.causes(np.array(each.rows, dtype=int), each.definition)
        if training and not state.is_current:
            errors = np.flatnonzero(frame.outcomes.weak)
            nearest, similarities = nearest_training_rows(training, errors)
            neighbours = packed(errors, np.array(table.places)[nearest], similarities)
    with context.commit() as result:
        result.update(analysis=analysis.pk, url=analysis.get_absolute_url())
        # If it has been analysed again or deleted meanwhile, these are the causes of slices that are gone.
        if Analysis.objects.select_for_update().filter(pk=analysis.pk, finished_at=analysis.finished_at).exists():
            _store(state, causes, table, neighbours)


def _training(frame: Frame, table: TrainingTable, vectors: list[np.ndarray]) -> Training | None:
    if not table.inputs:
        return None
    return Training(
        inputs=table.inputs,
        truth=label_matrix(table.labels, frame.outcomes.labels),
        embeddings=table.embeddings(vectors[1:]),
        frame_embeddings=vectors[0],
    )


def _explainer(analysis: Analysis, frame: Frame, training: Training | None) -> Explainer:
    truncated = np.zeros(len(frame), dtype=bool)
    truncated[analysis.run.truncated_rows] = True
    by_item = votes_on_items.ask(analysis.version)
    votes = {row: by_item[item] for row, item in enumerate(frame.table.item_ids) if item in by_item}
    reviewed = analysis.version.rows.filter(item__gold_by__in=(GoldBy.VERDICT, GoldBy.PERSON))
    return Explainer(frame, training, truncated=truncated, votes=votes, checked=rows_mask(analysis.version, reviewed))


def _store(state: CauseState, causes: dict[int, list[Cause]], table: TrainingTable, neighbours: bytes) -> None:
    analysis, searches = state.analysis, CauseSearch.objects.filter(analysis=state.analysis)
    if not state.is_current:
        searches.delete()
        versions = [version.pk for version in state.training]
        searches.create(analysis=analysis, training=versions, training_rows=len(table.inputs), neighbours=neighbours)
    if search := searches.only("pk").first():
        for pk in analysis.slices.filter(pk__in=list(causes), explanation=None).values_list("pk", flat=True):
            stored = [_stored(cause, table).to_json() for cause in causes[pk]]
            SliceCauses.objects.create(search=search, slice_id=pk, stored=stored)


def _stored(cause: Cause, table: TrainingTable) -> StoredCause:
    places = [list(table.places[row]) for row in cause.training_rows]
    return StoredCause.from_json(asdict(cause) | {"kind": cause.kind.value, "training_rows": places})


KINDS = [JobKind(CauseParams, find_causes)]
