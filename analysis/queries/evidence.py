"""Which model runs speak for or against an analysis's labels, and what they say."""

import numpy as np
from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun, RunSource
from analysis.queries.runs import answers_of, finished_runs
from seal_analysis.comparison import align
from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import ModelScores
from seal_analysis.mislabels.ranking import MODEL_UNDER_TEST
from seal_runner.decision import AnswerKind

MOST_EVIDENCE = 8
_UNLESS_CHOSEN = 3


def possible_evidence(analysis: Analysis) -> QuerySet[ModelRun]:
    """The other finished runs on any version of its dataset, newest first.

    The linear model is left out, because it is fitted to these labels in the same way as the ranking's own judges.
    """
    runs = finished_runs(analysis.project).filter(version__dataset=analysis.version.dataset_id)
    return runs.exclude(source=RunSource.LINEAR).exclude(pk=analysis.run_id)


def evidence_runs(analysis: Analysis) -> list[ModelRun]:
    """The runs that were chosen and still exist or, if nobody has chosen, the newest few on the same version."""
    runs = possible_evidence(analysis)
    if analysis.evidence is None:
        return list(runs.filter(version=analysis.version)[:_UNLESS_CHOSEN])
    return list(runs.filter(pk__in=analysis.evidence))


def models_to_consult(analysis: Analysis, frame: Frame) -> list[ModelScores]:
    """The analysis's own model, and its evidence runs. The linear model serves only a tiny file that has no other."""
    outcomes = frame.outcomes
    own = _without_invalid(frame.probabilities, outcomes.kinds, multi_label=outcomes.mode == "multi")
    models = [] if analysis.run.is_cross_validated else [ModelScores(MODEL_UNDER_TEST, own, outcomes.predicted)]
    for run in evidence_runs(analysis):
        other = _scores_of(run, analysis, frame)
        if other is None or np.isnan(other.probabilities[outcomes.scored]).all():
            continue
        if not any(_repeats(other, model, outcomes.scored) for model in models):
            models.append(other)
    if not models and outcomes.scored.sum() < 50:
        return [ModelScores("The linear model", frame.probabilities, outcomes.predicted)]
    return models


def _scores_of(run: ModelRun, analysis: Analysis, frame: Frame) -> ModelScores | None:
    """Another run's scores for the frame's rows. None if the project's labels have changed since the frame was made."""
    answers = answers_of(run)
    if answers.labels != frame.outcomes.labels:
        return None
    scores = _without_invalid(answers.probabilities, answers.kinds, multi_label=answers.multi_label)
    given = answers.given
    if run.version_id != analysis.run.version_id:
        items = run.version.rows.order_by("position").values_list("item_id", flat=True)
        rows = align(list(items), frame.table.item_ids)
        is_shared = (rows >= 0)[:, None]
        scores, given = np.where(is_shared, scores[rows], np.nan), given[rows] & is_shared
    return ModelScores(f"The run “{run.name}”", scores, given)


def _without_invalid(scores: np.ndarray, kinds: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Among independent labels, an invalid answer's zeros would read as a sure "none of these"."""
    return np.where((kinds == AnswerKind.INVALID)[:, None], np.nan, scores) if multi_label else scores


def _repeats(later: ModelScores, earlier: ModelScores, rows: np.ndarray) -> bool:
    """Whether it says nothing new, as a sample of an earlier run does. One model must not be heard twice."""
    answered = rows & ~np.isnan(later.probabilities).any(axis=1)
    return np.allclose(later.probabilities[answered], earlier.probabilities[answered])
