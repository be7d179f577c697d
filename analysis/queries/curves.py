"""An analysis's precision-recall, abstention and calibration curves, on the labels as they were analysed."""

from dataclasses import dataclass, replace

from analysis.models.analyses import Analysis
from analysis.queries.frames import load_outcomes
from analysis.queries.runs import decision_rule, is_labels_only, own_scores
from seal_analysis.answers import read_answers
from seal_analysis.curves import (
    AbstentionPoint,
    CalibrationBin,
    ThresholdPoint,
    abstention_curve,
    calibration,
    calibration_error,
    threshold_curve,
)
from seal_platform.errors import BadInput

NEEDS_PROBABILITIES = "This run has predicted labels and no probabilities, so a threshold has nothing to act on."


@dataclass(frozen=True, kw_only=True)
class Curves:
    label: str
    # Those that some row has and the model can give.
    labels: list[str]
    threshold: float | None
    abstain_below: float | None
    points: list[ThresholdPoint]
    # Empty for a multi-label model, which cannot abstain.
    abstention: list[AbstentionPoint]
    calibration: list[CalibrationBin]
    calibration_error: float


def curves_of(analysis: Analysis, label: str = "") -> Curves:
    """By default for a label that has a threshold, else for the rarest, where a threshold usually matters most."""
    run, outcomes = analysis.run, load_outcomes(analysis)
    if is_labels_only(run):
        raise BadInput(NEEDS_PROBABILITIES)
    rule = replace(decision_rule(run), labels=outcomes.labels)
    answers = read_answers(
        own_scores(run), rule, model_labels=run.model_labels, mapping=run.mapping, strays=run.stray_counts
    )
    sizes = outcomes.truth[outcomes.scored].sum(axis=0) * answers.reachable
    rows = {name: size for name, size in zip(outcomes.labels, sizes.tolist(), strict=True) if size}
    if not rows:
        raise BadInput("No row has both a label and a prediction, so there is no curve to draw. Label some rows.")
    label = label or min(rows, key=lambda name: (name not in run.thresholds, rows[name]))
    if label not in rows:
        raise BadInput(f"“{label}” is not a label that some row has and this model can give.")
    bins = calibration(answers, outcomes, label)
    return Curves(
        label=label,
        labels=list(rows),
        threshold=run.thresholds.get(label),
        abstain_below=run.abstain_below,
        points=threshold_curve(answers, outcomes, rule, label),
        abstention=[] if rule.multi_label else abstention_curve(answers, outcomes, rule),
        calibration=bins,
        calibration_error=calibration_error(bins),
    )
