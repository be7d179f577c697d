"""Which labels are most likely wrong, what they should be, and how many wrong ones there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.calibration import count_systematic_errors, fair_log_odds
from seal_analysis.mislabels.evidence import FEWEST_TEXTS, Evidence, ModelScores, gather_evidence
from seal_analysis.mislabels.hearing import Hearing, hear
from seal_analysis.mislabels.questions import NO_QUESTIONS, Questions, Readings
from seal_analysis.mislabels.weighing import LabelBelief, log_odds_wrong, sigmoid, weigh_judges

MODEL_UNDER_TEST = "The model"
MOST_CANDIDATES = 5000
LEAST_CHANCE = 0.0051  # for a row to be a candidate. Less than this is shown as 0%.
# What these add to the log odds. They are too rare in most data for their weights to be fitted.
_COPY_LOG_ODDS = 1.5
_DISPUTED_CLUSTER_LOG_ODDS = 0.3
_RARE_LABEL_ROWS = 5
_MOST_ALLOWANCE = 1.5


@dataclass(kw_only=True)
class Ranking:
    """The rows of a frame in order of doubt, with a suggested label for each. Arrays are indexed by row number."""

    labels: tuple[str, ...]
    order: np.ndarray  # the rows that have a label and were not reviewed, most suspect first
    log_odds: np.ndarray  # (n,) that the row's label is wrong
    suggested: np.ndarray  # bool (n, c): the likeliest labels other than the given ones
    disputed: int = 0  # the rows whose text alone makes their label less likely than not
    # {"given", "true", "errors"}, most errors first. None stands for the other side of a missing or an extra label.
    pairs: list[dict[str, Any]] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)  # each judge's share of the total weight
    in_sample: list[str] = field(default_factory=list)  # the models that seem to have been trained on these rows
    warnings: list[str] = field(default_factory=list)
    evidence: Evidence | None = None
    hearing: Hearing | None = None
    unread: Questions = NO_QUESTIONS

    @property
    def chance(self) -> np.ndarray:
        """The probability (n,) that each row's label is wrong."""
        return sigmoid(self.log_odds)

    @property
    def candidates(self) -> np.ndarray:
        """The rows worth a place in a queue. Verdicts reorder them, so they reach well beyond the disputed ones."""
        wanted = min(max(round(2.5 * self.disputed), 30), int((self.chance[self.order] >= LEAST_CHANCE).sum()))
        return self.order[: min(wanted, MOST_CANDIDATES, math.ceil(len(self.order) / 2))]

    def suggestion(self, row: int) -> list[str]:
        """Return the names of the labels that are suggested for a row."""
        return [self.labels[index] for index in np.flatnonzero(self.suggested[row])]

    def top(self, limit: int) -> list[dict[str, Any]]:
        """List the most suspect rows as plain JSON."""
        chances = self.chance
        return [
            {"row": row, "score": float(chances[row]), "suggested": self.suggestion(row)}
            for row in self.order[:limit].tolist()
        ]


def rank_mislabels(
    frame: Frame,
    models: Sequence[ModelScores] | None = None,
    reviewed: np.ndarray | None = None,
    readings: Readings | None = None,
) -> Ranking:
    """Rank the labelled rows of `frame` by the probability that their label is wrong.

    Args:
        frame: the rows, with their embeddings and given labels.
        models: the classifiers to consult. The default is the frame's own, and none is needed.
        reviewed: bool (n,). These rows are learned from, but not suspected.
        readings: what a pretrained judge has read so far. The ranking's `unread` says what it should read next.
    """
    outcomes = frame.outcomes
    ranking = Ranking(
        labels=outcomes.labels,
        order=np.empty(0, int),
        log_odds=np.full(len(frame), -np.inf),
        suggested=np.zeros_like(outcomes.truth),
    )
    if not outcomes.labelled or (len(outcomes.labels) < 2 and outcomes.mode != "multi"):
        return ranking
    if models is None:
        models = [
            ModelScores(name=MODEL_UNDER_TEST, probabilities=frame.probabilities, predicted=frame.outcomes.predicted)
        ]
    evidence = gather_evidence(frame, models)
    if len(evidence.first_positions) < FEWEST_TEXTS:
        ranking.warnings.append(f"Fewer than {FEWEST_TEXTS} different texts have a label, too few to learn from.")
    if not evidence.judges:
        return ranking

    belief = weigh_judges(evidence)
    ranking.weights = (belief.weights / max(belief.weights.sum(), 1e-9)).tolist()
    _warn_of_in_sample_models(belief, ranking)
    logits, text_logits = belief.logits.astype(np.float32), belief.text_logits
    logits += _COPY_LOG_ODDS * evidence.copy_votes.clip(-3, 3)
    for position, cluster in evidence.disputed_clusters.items():
        logits[position, cluster.label] += _DISPUTED_CLUSTER_LOG_ODDS
    _spare_rare_labels(evidence, logits, ranking)
    allowance = _allowance_for_small_labels(logits, evidence)
    logits += allowance

    rows, log_odds = evidence.rows, log_odds_wrong(logits, evidence)
    # A row that accepts every label cannot be wrong.
    open_rows = np.isfinite(log_odds) & (True if reviewed is None else ~reviewed[rows])
    corroboration = 0.0
    if readings is not None:
        testimony = hear(readings, frame, evidence, belief, _most_suspect_first(log_odds, open_rows))
        ranking.hearing, ranking.unread, corroboration = testimony.hearing, testimony.unread, testimony.corroboration
        if testimony.judge and testimony.correction is not None:
            say = testimony.hearing.say
            evidence.judges.append(testimony.judge)
            ranking.weights = [*((1 - say) * weight for weight in ranking.weights), say]
            # It has no leaning towards common labels, so it needs no allowance for one.
            logits = logits + testimony.correction - testimony.hearing.trust * allowance
            text_logits, log_odds = text_logits + testimony.correction, log_odds_wrong(logits, evidence)

    ranking.evidence = evidence
    ranking.order = rows[_most_suspect_first(log_odds, open_rows)]
    ranking.suggested[rows] = _suggest(logits, evidence)
    ranking.disputed = int((log_odds_wrong(text_logits, evidence)[open_rows] > 0).sum())
    fewest = 0.0 if evidence.multi_label else count_systematic_errors(text_logits, evidence, open_rows, corroboration)
    ranking.log_odds[rows] = fair_log_odds(log_odds, open_rows, disputed=ranking.disputed, fewest_errors=fewest)
    # The fair chances give the total. They say less than the evidence does about where the errors lie.
    errors = sigmoid(log_odds[open_rows])
    errors *= ranking.chance[ranking.order].sum() / max(errors.sum(), 1e-300)
    ranking.pairs = _expected_errors_by_pair(
        logits[open_rows], evidence.given[open_rows], errors, evidence, ranking.labels
    )
    return ranking


def _most_suspect_first(log_odds: np.ndarray, open_rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(open_rows)[np.argsort(-log_odds[open_rows], kind="stable")]


def _warn_of_in_sample_models(belief: LabelBelief, ranking: Ranking) -> None:
    for judge in belief.in_sample:
        ranking.in_sample.append(judge.name)
        ranking.warnings.append(
            f"{judge.name} agrees with the labels even where all other evidence is against them, so it may have been "
            "trained on these rows. Its agreement was not counted here, and its accuracy may be too high. "
            "Use predictions for rows that it has not seen."
        )


def _allowance_for_small_labels(logits: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Return what to add to the `logits` (m, c) so that a given label is not doubted for being rarer than its rival.

    The judges lean towards common labels, so a small label's hard examples would fill the top of the list.
    """
    if evidence.multi_label:
        return np.zeros_like(logits)
    sizes = np.log(evidence.given.sum(axis=0).clip(min=1), dtype=np.float32)
    rival_size = sizes[np.where(evidence.given, -np.inf, logits).argmax(axis=1), None]
    return evidence.given * (rival_size - sizes).clip(0, _MOST_ALLOWANCE)


def _spare_rare_labels(evidence: Evidence, logits: np.ndarray, ranking: Ranking) -> None:
    """Raise the `logits` of given labels that hardly any rows have, and warn of them. No judge could learn those."""
    counts = evidence.given[evidence.first_positions].sum(axis=0)
    rare = np.flatnonzero((counts > 0) & (counts < _RARE_LABEL_ROWS))
    logits[:, rare] += evidence.given[:, rare] * np.log(_RARE_LABEL_ROWS / counts[rare])
    if len(rare) and len(evidence.first_positions) >= FEWEST_TEXTS:
        names = ", ".join(f"“{ranking.labels[index]}”" for index in rare[:5])
        more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
        ranking.warnings.append(
            f"Fewer than {_RARE_LABEL_ROWS} rows have {names}{more}, so the evidence on those rows is thin."
        )


def _suggest(logits: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Choose the likeliest labels that differ from the given ones, as bool (m, c).

    For independent labels, each that is likelier wrong than right is flipped, and always at least one.
    """
    given, columns = evidence.given, np.arange(logits.shape[1])
    best_other = np.where(given, -np.inf, logits).argmax(axis=1)[:, None] == columns
    if not evidence.multi_label:
        return best_other
    logits_against = np.where(given, -logits, logits)
    most_doubted = logits_against.argmax(axis=1)[:, None] == columns
    suggested = given ^ ((logits_against > 0) | most_doubted)
    if given.any(axis=1).mean() > 0.99:
        # In this data every row has some label.
        suggested |= best_other & ~given & ~suggested.any(axis=1)[:, None]
    return suggested


def _expected_errors_by_pair(
    logits: np.ndarray, given: np.ndarray, chances: np.ndarray, evidence: Evidence, labels: Sequence[str]
) -> list[dict[str, Any]]:
    """Share each row's chance of being wrong among the (given, true) kinds of error, and list the commonest first."""
    from scipy.special import log_expit, softmax

    label_count = len(labels)
    counts = np.zeros((label_count + 1, label_count + 1))  # [given, true]; the last index stands for no label
    if evidence.multi_label:
        errors = chances[:, None] * softmax(log_expit(np.where(given, -logits, logits)), axis=1)
        counts[:label_count, label_count] = (errors * given).sum(axis=0)
        counts[label_count, :label_count] = (errors * ~given).sum(axis=0)
    elif len(given):
        errors = chances[:, None] * softmax(np.where(given, -np.inf, logits), axis=1)
        counts[:label_count, :label_count] = (given / given.sum(axis=1, keepdims=True)).T @ errors
    names = [*labels, None]
    pairs = [
        {
            "given": names[given_index],
            "true": names[true_index],
            "errors": round(float(counts[given_index, true_index]), 2),
        }
        for given_index, true_index in np.argwhere(counts >= 0.05)
    ]
    return sorted(pairs, key=lambda pair: -pair["errors"])
