"""Which labels are most likely wrong, what they should be, and how many wrong ones there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import FEWEST_TEXTS, Evidence, ModelScores, gather_evidence
from seal_analysis.mislabels.weighing import LabelBelief, log_odds_wrong, sigmoid, weigh_judges

MODEL_UNDER_TEST = "The model"
MOST_CANDIDATES = 5000
# What these add to the log odds. They are too rare in most data for their weights to be fitted.
_COPY_LOG_ODDS = 1.5
_DISPUTED_CLUSTER_LOG_ODDS = 0.3
_RARE_LABEL_ROWS = 5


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

    @property
    def chance(self) -> np.ndarray:
        """The probability (n,) that each row's label is wrong."""
        return sigmoid(self.log_odds)

    @property
    def candidates(self) -> np.ndarray:
        """The rows worth a place in a queue. Verdicts reorder them, so they reach well beyond the disputed ones."""
        wanted = max(round(2.5 * self.disputed), 30)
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
    frame: Frame, models: Sequence[ModelScores] | None = None, reviewed: np.ndarray | None = None
) -> Ranking:
    """Rank the labelled rows of `frame` by the probability that their label is wrong.

    Args:
        frame: the rows, with their embeddings and given labels.
        models: the classifiers to consult. The default is the frame's own, and none is needed.
        reviewed: bool (n,). These rows are learned from, but not suspected.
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
    logits = belief.logits.astype(np.float32)
    if not evidence.multi_label:
        _allow_for_systematic_errors(logits, belief.text_logits, evidence)
    logits += _COPY_LOG_ODDS * evidence.copy_votes.clip(-3, 3)
    for position, cluster in evidence.disputed_clusters.items():
        logits[position, cluster.label] += _DISPUTED_CLUSTER_LOG_ODDS
    _spare_rare_labels(evidence, logits, ranking)

    rows = evidence.rows
    ranking.evidence = evidence
    ranking.log_odds[rows] = log_odds_wrong(logits, evidence)
    ranking.suggested[rows] = _suggest(logits, evidence)
    # A row that accepts every label cannot be wrong.
    open_rows = np.isfinite(ranking.log_odds[rows]) & (True if reviewed is None else ~reviewed[rows])
    ranking.order = rows[open_rows][np.argsort(-ranking.log_odds[rows[open_rows]], kind="stable")]
    ranking.disputed = int((log_odds_wrong(belief.text_logits, evidence)[open_rows] > 0).sum())
    ranking.pairs = _expected_errors_by_pair(
        logits[open_rows], evidence.given[open_rows], evidence.multi_label, ranking.labels
    )
    return ranking


def _warn_of_in_sample_models(belief: LabelBelief, ranking: Ranking) -> None:
    for judge in belief.in_sample:
        ranking.in_sample.append(judge.name)
        ranking.warnings.append(
            f"{judge.name} agrees with the labels even where all other evidence is against them, so it may have been "
            "trained on these rows. Its agreement was not counted here, and its accuracy may be too high. "
            "Use predictions for rows that it has not seen."
        )


def _allow_for_systematic_errors(logits: np.ndarray, text_logits: np.ndarray, evidence: Evidence) -> None:
    """Raise every row's odds alike, in `logits`, until half as many errors are expected as confident learning counts.

    A mistake that labellers make every time looks like a rule, so the fitted noise model finds too few real errors.
    Confident learning (Northcutt, Jiang and Chuang, 2021) counts the rows that are surer of another label than that
    label's own rows are on average, which on clean but hard data is too many.
    """
    from scipy.optimize import brentq
    from scipy.special import softmax

    given, probabilities = evidence.given, softmax(text_logits, axis=1)
    self_confidence = (probabilities * given).sum(axis=0) / given.sum(axis=0).clip(min=1)
    confident = probabilities >= np.where(given.any(axis=0), self_confidence, 1)
    top_label = probabilities.argmax(axis=1)[:, None]
    confident_errors = np.take_along_axis(confident & ~given, top_label, axis=1).sum()
    # The rows that are confident of no label are taken to hold errors at the same rate.
    counted_errors = confident_errors / max(confident.any(axis=1).mean(), 0.5)
    log_odds = log_odds_wrong(logits, evidence)

    def shortfall(shift: float) -> float:
        return counted_errors / 2 - sigmoid(log_odds + shift).sum()

    if shortfall(0) > 0:
        shift = brentq(shortfall, 0, 10, xtol=0.01) if shortfall(10) < 0 else 10
        logits += ~given * shift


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
    logits: np.ndarray, given: np.ndarray, multi_label: bool, labels: Sequence[str]
) -> list[dict[str, Any]]:
    """Sum the probabilities of each (given, true) kind of error over the rows, and list the commonest first."""
    from scipy.special import expit, softmax

    label_count = len(labels)
    counts = np.zeros((label_count + 1, label_count + 1))  # [given, true]; the last index stands for no label
    if multi_label:
        extra, missing = expit(-logits) * given, expit(logits) * ~given
        counts[:label_count, label_count], counts[label_count, :label_count] = extra.sum(axis=0), missing.sum(axis=0)
    elif len(given):
        counts[:label_count, :label_count] = (given / given.sum(axis=1, keepdims=True)).T @ (
            softmax(logits, axis=1) * ~given
        )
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
