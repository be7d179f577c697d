from itertools import compress

import numpy as np
from django.conf import settings

from analysis.actions.analyses import start_analysis
from analysis.actions.calls import Replies, ask_endpoint, unanswered_rows
from analysis.actions.computations import Computation
from analysis.actions.embeddings import chosen_embedding, embed, embed_together, is_slow_to_embed
from analysis.actions.inference import SHARD_PARAMS, ShardParams, compute, compute_shard, missing_rows
from analysis.actions.run_answers import add_answers, rows_to_ask
from analysis.actions.samples import sample_size
from analysis.job_params import ModelRunParams
from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.queries.runs import scores_in_file
from analysis.queries.texts import Texts, VersionTexts
from analysis.queries.training import load_training, training_versions
from seal_analysis.encoder_choice import TFIDF
from seal_analysis.linear_model import predict_from_labels, predict_from_training
from seal_analysis.outcomes import label_matrix
from seal_platform.corpus.queries.tables import load_table
from seal_platform.errors import Conflict
from seal_platform.jobs.artifacts import save_array
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find


def score_rows(context: JobContext[ModelRunParams]) -> None:
    run = find(ModelRun, context.params.run)
    if run.source == RunSource.MODEL and (run.sample_size or run.chosen.is_remote):
        _ask_about_sample(run, context)
        return
    scorers = {RunSource.MODEL: _from_model, RunSource.FILE: _from_file, RunSource.LINEAR: _from_linear_model}
    scorer = _from_training if run.is_linear_model and run.trained_on else scorers[RunSource(run.source)]
    scores = scorer(run, context)
    with context.commit() as result:
        run.scores, run.state = save_array(run.project, "scores", scores.astype(np.float32)), RunState.DONE
        run.save(update_fields=["scores", "state", "truncated_rows", "unpredicted", "inferred", "note"])
        start_analysis(run, run.created_by, **context.params.analysis_options)
        result.update(run=run.pk, url=run.get_absolute_url())


def _ask_about_sample(run: ModelRun, context: JobContext[ModelRunParams]) -> None:
    size = sample_size(run.version, context.params.extend_to or run.sample_size)
    rows = rows_to_ask(run, size)
    texts, truncated = VersionTexts(run.version_id).at(rows), []
    if "inferred" not in context.checkpoint:
        context.save_checkpoint(inferred=_count_unanswered(run, texts))
    if run.chosen.is_remote:
        replies = ask_endpoint(run.chosen, texts, context, may_skip=True)
    else:
        computed = compute(Computation.of(run.spec), texts, context)
        replies = Replies(computed.predictions(run.model_labels), context.checkpoint["inferred"])
        truncated = list(compress(rows, computed.read("truncated")))
    with context.commit() as result:
        # Its mapping and thresholds can be changed while a sample is being extended.
        run = find(ModelRun.objects.select_for_update(), run.pk)
        run.sample_size, run.truncated_rows = size, truncated
        run.inferred += context.checkpoint["inferred"] - len({texts.keys[place] for place in replies.skipped})
        add_answers(run, rows, replies, context.params.analysis_options)
        result.update(run=run.pk, url=run.get_absolute_url())


def _count_unanswered(run: ModelRun, texts: Texts) -> int:
    if run.chosen.is_remote:
        return len(unanswered_rows(run.chosen.spec, texts, run.chosen.answers_after))
    return len(missing_rows(Computation.of(run.spec), texts))


def _from_model(run: ModelRun, context: JobContext) -> np.ndarray:
    computation, texts = Computation.of(run.spec), VersionTexts(run.version_id)
    if "inferred" not in context.checkpoint:
        context.save_checkpoint(inferred=len(missing_rows(computation, texts)))
    computed = compute(computation, texts, context)
    run.inferred = context.checkpoint["inferred"]
    run.truncated_rows = np.flatnonzero(computed.read("truncated")).tolist()
    return computed.read("scores")


def _from_file(run: ModelRun, context: JobContext) -> np.ndarray:
    scores = scores_in_file(run)
    run.unpredicted = int(np.isnan(scores).any(axis=1).sum())
    return scores


def _from_linear_model(run: ModelRun, context: JobContext[ModelRunParams]) -> np.ndarray:
    # The analysis needs the same vectors next, so they cost nothing extra, unless they would hold up its first look.
    options = context.params.analysis_options
    choice = chosen_embedding(run, options.get("embedding") or "")
    if options.get("first_look", True) and is_slow_to_embed(run, choice):
        choice = TFIDF
    embedding = None if choice == TFIDF else embed(run, choice, context)
    if embedding and embedding.choice == TFIDF:
        run.note = f"A linear model on {embedding.description}."
        embedding = None
    else:
        run.note = f"A linear model on TF-IDF{f' and {embedding.description}' if embedding else ''}."
    run.note += " Each row is predicted by a fit that never saw it."
    context.progress(note="Fitting the linear model")
    table = load_table(run.version)
    columns = _columns(run)
    label_sets = [
        [columns[label] for label in labels] if labels is not None and columns.keys() >= set(labels) else None
        for labels in table.scored_labels
    ]
    return predict_from_labels(
        table.inputs,
        label_sets,
        run.model_labels,
        multi_label=run.multi_label,
        embeddings=embedding.vectors if embedding else None,
        on_progress=context.progress,
    )


def _from_training(run: ModelRun, context: JobContext[ModelRunParams]) -> np.ndarray:
    versions = training_versions(run)
    if not versions:
        raise Conflict("The training set was deleted, or given another role, before the linear model was fitted.")
    run.note, vectors = "A linear model on TF-IDF", []
    if context.params.analysis_options.get("embedding") != TFIDF and settings.SEAL_HELPER_MODELS:
        embeddings = embed_together([run.version, *versions], context)
        if embeddings[0].choice != TFIDF:
            run.note, vectors = f"{run.note} and {embeddings[0].description}", [each.vectors for each in embeddings]
    context.progress(note="Fitting the linear model")
    columns = _columns(run)
    table = load_training(run, versions, list(columns))
    run.note += f", fitted to {len(table.inputs):,} training rows."
    return predict_from_training(
        load_table(run.version).inputs,
        table.inputs,
        label_matrix([[columns[label] for label in labels] for labels in table.labels], run.model_labels),
        multi_label=run.multi_label,
        embeddings=(vectors[0], table.embeddings(vectors[1:])) if vectors else None,
        on_progress=context.progress,
    )


def _columns(run: ModelRun) -> dict[str, str]:
    """The linear model's label for each of the project's.

    A label made since the run was started has none, and one that was renamed has its old name.
    """
    run.refresh_from_db(fields=["mapping"])
    return {target: label for label, target in run.mapping.items() if target is not None}


def remove_unfinished_run(params: ModelRunParams) -> None:
    """Finished shards and paid answers stay in the cache, so starting again carries on from them."""
    ModelRun.objects.filter(pk=params.run, state=RunState.RUNNING).delete()


def run_shard(context: JobContext[ShardParams]) -> None:
    params = context.params
    compute_shard(params.computation, params.texts(), context)


KINDS = [
    JobKind(ModelRunParams, score_rows, cleanup=remove_unfinished_run),
    *(JobKind(params, run_shard) for params in SHARD_PARAMS.values()),
]
