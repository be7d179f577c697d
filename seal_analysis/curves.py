"""What other thresholds would do to a model's figures, and how far its probabilities can be trusted."""

from dataclasses import dataclass, replace

import numpy as np

from seal_analysis.answers import Answers
from seal_analysis.outcomes import Outcomes, counted_truth, is_wrong
from seal_runner.decision import DecisionRule, reaches
from seal_runner.intervals import wilson
from seal_runner.metrics import LabelCounts, label_metrics, share_right

# Finer at the ends, where a confident model's probabilities crowd together.
THRESHOLDS = (0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.998, 0.999)
CALIBRATION_BINS = 10


@dataclass(frozen=True, kw_only=True)
class ThresholdPoint:
    """The figures if one label had this threshold. `metrics` are that label's; `accuracy` is over all labels."""

    threshold: float
    counts: LabelCounts
    metrics: dict[str, float | None]
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class AbstentionPoint:
    """The figures if the model abstained below this probability. `accuracy` is over the rows that it still answers."""

    threshold: float
    abstained: int
    coverage: float
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class CalibrationBin:
    """Rows whose probability of a label is alike: its mean, the share that have the label, and its 95% interval."""

    rows: int
    probability: float
    observed: float
    interval: tuple[float, float]


def threshold_curve(answers: Answers, outcomes: Outcomes, rule: DecisionRule, label: str) -> list[ThresholdPoint]:
    """A point for each of THRESHOLDS and for the label's own. The rest of `rule` stays.

    A row is decided in one of two ways, as its score reaches the threshold or not. So the rule runs twice, and each
    point is a sum over the rows on either side.
    """
    column, answers, truth = outcomes.labels.index(label), answers[outcomes.scored], outcomes.truth[outcomes.scored]
    scores = answers.scores

    def tally(threshold: float) -> np.ndarray:
        """int (rows, 4): whether each row is a hit, a miss or an extra for the label, and whether it is wrong."""
        given = answers.under(replace(rule, thresholds={**rule.thresholds, label: threshold})).given
        has, gives = counted_truth(given, truth, scores, outcomes.mode)[:, column], given[:, column]
        return np.column_stack([has & gives, has & ~gives, gives & ~has, is_wrong(given, truth, outcomes.mode)]) * 1

    below = tally(np.inf)
    totals, gain = below.sum(axis=0), tally(0) - below
    points = []
    for threshold in sorted({*THRESHOLDS, rule.thresholds.get(label, 0.5)}):
        hits, missed, extra, errors = (totals + reaches(scores[:, column], threshold) @ gain).tolist()
        counts = LabelCounts(hits=hits, missed=missed, extra=extra)
        estimates = {name: metric.estimate(counts) for name, metric in label_metrics().items()}
        metrics = {name: None if estimate is None else estimate.value for name, estimate in estimates.items()}
        accuracy = share_right(len(scores), errors)
        points.append(ThresholdPoint(threshold=threshold, counts=counts, metrics=metrics, accuracy=accuracy))
    return points


def abstention_curve(answers: Answers, outcomes: Outcomes, rule: DecisionRule) -> list[AbstentionPoint]:
    """Coverage against accuracy for a single-label model. Threshold 0 never abstains."""
    answers, truth = answers[outcomes.scored], outcomes.truth[outcomes.scored]
    wrong = is_wrong(answers.under(replace(rule, abstain_below=None)).given, truth, outcomes.mode)
    top = answers.scores.max(axis=1)
    points = []
    for threshold in sorted({0, *THRESHOLDS, rule.abstain_below or 0}):
        # An invalid answer has no score at all, and stays wrong.
        answered = reaches(top, threshold) | (top == 0)
        count = int(answered.sum())
        point = AbstentionPoint(
            threshold=threshold,
            abstained=len(top) - count,
            coverage=count / len(top),
            accuracy=share_right(count, int(wrong[answered].sum())),
        )
        points.append(point)
    return points


def calibration(answers: Answers, outcomes: Outcomes, label: str) -> list[CalibrationBin]:
    """A reliability diagram for one label, in bins of equal width. Empty bins are left out."""
    column = outcomes.labels.index(label)
    probability, has = answers.scores[outcomes.scored, column], outcomes.truth[outcomes.scored, column]
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    found = []
    for index in np.unique(bins):
        inside = bins == index
        rows, positives = int(inside.sum()), int(has[inside].sum())
        mean = float(probability[inside].mean())
        found.append(
            CalibrationBin(rows=rows, probability=mean, observed=positives / rows, interval=wilson(positives, rows))
        )
    return found


def calibration_error(bins: list[CalibrationBin]) -> float:
    """The expected calibration error: the gap between probability and observed share, averaged over the rows."""
    return sum(each.rows * abs(each.probability - each.observed) for each in bins) / sum(each.rows for each in bins)
