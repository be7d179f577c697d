"""Setting a batch beside a reference."""

from dataclasses import asdict

import numpy as np

from analysis.actions.embeddings import embed_together
from analysis.models.drift import (
    AnswerShare,
    DriftCheck,
    DriftParams,
    DriftResult,
    StoredConfidence,
    StoredMix,
    StoredTopic,
)
from analysis.models.runs import ModelRun
from analysis.queries.analyses import avoids_encoder
from analysis.queries.drift import Pairing
from analysis.queries.runs import answers_of, decision_rule, is_labels_only
from seal_analysis.drift.detection import FEWEST_ROWS, Drift, Predictions, Side, detect_drift
from seal_analysis.outcomes import judge_answers
from seal_platform.corpus.queries.tables import load_table
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_runner.decision import DecisionRule


def compare_with_reference(context: JobContext[DriftParams]) -> None:
    checks = DriftCheck.objects.filter(pk=context.params.check)
    if (check := checks.first()) is None:
        return
    analysis, pairing = check.analysis, Pairing(check.analysis, check.reference)
    versions = [analysis.version, check.reference]
    embeddings = embed_together(versions, context, by_words=avoids_encoder(analysis))
    context.progress(note="Testing labels, confidence and topics")
    # Both are read by the batch's thresholds, so that a change of those is not taken for drift.
    rule, digest, ids = decision_rule(analysis.run), pairing.digest, analysis.project.naming().ids
    runs = [pairing.reference_run and analysis.run, pairing.reference_run]
    batch, reference = (
        Side(
            inputs=load_table(version, rows.start, rows.stop).inputs,
            embeddings=embedding.vectors[rows],
            predictions=_predictions(run, rule, rows) if run else None,
        )
        for version, embedding, run, rows in zip(
            versions, embeddings, runs, (pairing.batch_rows, pairing.reference_rows), strict=True
        )
    )
    drift = detect_drift(batch, reference)
    shift = drift.confidence
    result = DriftResult(
        drifted=drift.drifted,
        batch_texts=drift.batch_texts,
        reference_texts=drift.reference_texts,
        labels=_stored_mix(drift, [ids[label] for label in rule.labels]),
        confidence=StoredConfidence(drifted=drift.confidence_drifted, **asdict(shift)) if shift else None,
        topics=[
            StoredTopic(**asdict(topic) | {"rows": (topic.rows + pairing.batch_rows.start).tolist()})
            for topic in drift.topics
        ],
        topics_p_value=drift.topics_p_value,
        notes=[*pairing.notes(), *_notes(drift, batch), f"Topics were found with {embeddings[0].description}."],
        digest=digest,
    )
    with context.commit() as outcome:
        checks.update(stored=result.to_json())
        outcome.update(analysis=analysis.pk, url=check.get_absolute_url(), drifted=result.drifted)


def _predictions(run: ModelRun, rule: DecisionRule, rows: slice) -> Predictions:
    answers = answers_of(run, rule)
    outcomes = judge_answers(answers, [None] * len(answers), run.project.mode)
    return Predictions.of(outcomes, rows, has_probabilities=not is_labels_only(run))


def _stored_mix(drift: Drift, label_ids: list[int]) -> StoredMix | None:
    if (mix := drift.labels) is None:
        return None
    answers = [
        AnswerShare(
            label_id=[*label_ids, None][at],
            batch_share=float(mix.batch_shares[at]),
            reference_share=float(mix.reference_shares[at]),
            p_value=float(mix.p_values[at]),
        )
        for at in np.lexsort([-np.abs(mix.batch_shares - mix.reference_shares), mix.p_values])
        if mix.batch_shares[at] or mix.reference_shares[at]
    ]
    return StoredMix(
        drifted=drift.labels_drifted,
        p_value=mix.p_value,
        distance=mix.distance,
        chance_distance=mix.chance_distance,
        answers=answers,
    )


def _notes(drift: Drift, batch: Side) -> list[str]:
    notes = []
    if drift.batch_texts < len(batch.inputs):
        notes.append(
            f"{drift.batch_texts:,} of the batch’s {len(batch.inputs):,} rows were counted: "
            "a text counts once, on one side, and a very large file is sampled."
        )
    if batch.predictions and drift.labels is None:
        notes.append(f"Only topics are compared, since one side has predictions for under {FEWEST_ROWS} texts.")
    elif batch.predictions and drift.confidence is None:
        notes.append("Confidence is not compared, since the model gave labels with no probabilities.")
    return notes


KINDS = [JobKind(DriftParams, compare_with_reference)]
