"""The analysis itself, and the two jobs that follow it so that they cannot hold up its findings."""

import numpy as np
from django.utils import timezone

from analysis.actions import judges, mislabels, slice_search
from analysis.actions.analyses import enqueue_map
from analysis.actions.arrays import attach, written
from analysis.actions.causes import after_analysis
from analysis.actions.clusters import new_clusters, store_clusters
from analysis.actions.embeddings import chosen_embedding, embed, is_slow_to_embed
from analysis.models.analyses import Analysis, AnalysisParams
from analysis.queries.analyses import MapParams, MeasureParams, has_map
from analysis.queries.batches import batch_for, errors_of
from analysis.queries.frames import Arrays, BatchRows, Kind, arrays_of, load_embeddings, load_outcomes
from analysis.queries.runs import answers_of
from seal_analysis.clustering import automatic_clusters
from seal_analysis.encoder_choice import TFIDF
from seal_analysis.frame import Frame, build_frame
from seal_analysis.matching import count_matches
from seal_analysis.outcomes import Outcomes
from seal_analysis.projection import project
from seal_analysis.scores import summarise, with_batch
from seal_analysis.stability import measure_stability
from seal_platform.corpus.queries.tables import gold_revision, load_table
from seal_platform.errors import Conflict
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find

_RESULTS = ["scores", "embedding", "embedding_description", "preliminary", "gold_revision", "finished_at"]


def analyse(context: JobContext[AnalysisParams]) -> None:
    analysis = find(Analysis, context.params.analysis)
    choice = chosen_embedding(analysis.run, context.params.embedding)
    if context.params.first_look and not analysis.ready and is_slow_to_embed(analysis.run, choice):
        _compute(context, analysis, TFIDF, preliminary=True)
    _compute(context, analysis, choice, preliminary=False)


def _compute(context: JobContext, analysis: Analysis, choice: str, preliminary: bool) -> None:
    """Replace the analysis's results. Unless they are preliminary, that ends the job."""
    # Taken before the labels are read, so that a decision made meanwhile counts as not yet taken in.
    analysis.gold_revision = gold_revision(analysis.project)
    embedded_before = (analysis.embedding, analysis.embedding_description)
    frame, batch_arrays = _read_frame(context, analysis, choice)

    context.progress(note="Clustering the high-loss rows")
    outcomes, embeddings = frame.outcomes, frame.embeddings
    clusters = new_clusters(analysis, outcomes, embeddings, frame.terms, analysis.cluster_options)
    frame.clusters = automatic_clusters(outcomes, embeddings)
    context.progress(note="Testing slices")
    found = slice_search.search(analysis, frame)
    with written(analysis, arrays_of(frame) | batch_arrays) as artifacts:
        # This stores its own results, so nothing slow comes between it and the commit.
        context.progress(note="Looking for wrong labels")
        mislabels.rank(analysis, frame)
        with context.interim() if preliminary else context.commit() as result:
            attach(analysis, artifacts)
            analysis.preliminary, analysis.finished_at = preliminary, timezone.now()
            analysis.save(update_fields=_RESULTS)
            if embedded_before != (analysis.embedding, analysis.embedding_description):
                analysis.arrays.filter(kind=Kind.MAP).delete()
            if not (analysis.quick or preliminary or has_map(analysis)):
                enqueue_map(context.user, analysis)
            slice_search.store(analysis, frame, found)
            store_clusters(context.user, analysis, clusters, outcomes)
            after_analysis(context.user, analysis)
            judges.after_analysis(context.user, analysis)
            if result is not None:
                # Nobody waits for the causes before reading the findings.
                result.update(analysis=analysis.pk, url=analysis.get_absolute_url(), next_job=None)


def _read_frame(context: JobContext, analysis: Analysis, choice: str) -> tuple[Frame, dict[str, Arrays]]:
    """With what a partly labelled version stores besides. Also sets the analysis's scores and embedding, unsaved."""
    context.progress(note="Scoring the rows")
    table = load_table(analysis.version)
    set_aside, batch_arrays = np.array(table.set_aside, dtype=bool), {}
    if batch := batch_for(analysis.run, table):
        set_aside |= batch.left_out
        wrong = errors_of(analysis.run, table)
        rows = BatchRows(labelled=batch.from_file | batch.chosen, wrong=wrong, sample=batch.sample)
        batch_arrays[str(Kind.BATCH)] = vars(rows)

    def show_scores(outcomes: Outcomes) -> None:
        analysis.scores = with_batch(summarise(outcomes), batch, wrong) if batch else summarise(outcomes)
        if not analysis.ready:
            # The page shows the accuracy and the confusions while the rest is computed.
            analysis.save(update_fields=["scores"])

    def embed_rows() -> np.ndarray:
        context.progress(note="Embedding the texts")
        embedding = embed(analysis.run, choice, context)
        # TF-IDF that stood in for the encoder keeps its reason when it is used again.
        if not (choice == analysis.embedding == TFIDF and analysis.embedding_description):
            analysis.embedding, analysis.embedding_description = embedding.choice, embedding.description
        return embedding.vectors

    frame = build_frame(
        inputs=table.inputs,
        label_sets=table.labels,
        mode=analysis.project.mode,
        answers=answers_of(analysis.run),
        embed=embed_rows,
        metadata=table.metadata,
        set_aside=set_aside,
        on_scored=show_scores,
    )
    frame.table = table
    return frame, batch_arrays


def measure_clusters(context: JobContext[MeasureParams]) -> None:
    """Each cluster's line of the paper's Table 1, and its stability."""
    analysis = find(Analysis, context.params.analysis)
    clusters = list(analysis.clusters.all())
    outcomes, embeddings = load_outcomes(analysis), load_embeddings(analysis)
    rows = [np.array(cluster.rows) for cluster in clusters]
    context.progress(note="Finding the rows that match each cluster")
    matches = count_matches(rows, outcomes, embeddings)
    context.progress(note="Clustering again on perturbed data")
    stability = measure_stability(rows, outcomes, embeddings, analysis.cluster_options)
    with context.commit():
        Analysis.objects.filter(pk=analysis.pk).update(d_max=stability.d_max)
        for cluster, (matching, errors), overlap in zip(clusters, matches, stability.scores, strict=True):
            figures = {"matching_rows": matching, "matching_errors": errors, "stability": overlap}
            analysis.clusters.filter(pk=cluster.pk).update(**figures)


def draw_map(context: JobContext[MapParams]) -> None:
    analysis = find(Analysis, context.params.analysis)
    context.progress(note="Laying out the rows")
    places = project(load_embeddings(analysis), load_outcomes(analysis).by_loss)
    with written(analysis, {Kind.MAP: {"array": places}}) as artifacts, context.commit():
        if not Analysis.objects.filter(pk=analysis.pk, embedding=analysis.embedding).exists():
            raise Conflict("The embedding was changed while the map was being drawn. Draw it again.")
        attach(analysis, artifacts)


KINDS = [JobKind(AnalysisParams, analyse), JobKind(MeasureParams, measure_clusters), JobKind(MapParams, draw_map)]
