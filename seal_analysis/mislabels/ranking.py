"""Which labels are most likely wrong, what they should be, and how many wrong ones there are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import FEWEST_TEXTS, Evidence, ModelScores, gather
from seal_analysis.mislabels.weighing import Weighed, chance, log_odds, weigh

MODEL_UNDER_TEST = "The model"
MOST_CANDIDATES = 5000
# What these add to the log odds. They are too rare in most data for their weights to be fitted.
_COPY = 1.5
_DISPUTED_CLUSTER = 0.3
_RARE = 5


@dataclass
class Ranking:
    """Arrays are indexed by row number."""

    labels: tuple[str, ...]
    order: np.ndarray  # the rows that have a label and were not reviewed, most suspect first
    log_odds: np.ndarray  # that the row's label is wrong
    suggested: np.ndarray  # bool (n, c): the likeliest labels other than the given ones
    disputed: int = 0  # the rows whose text alone makes their label less likely than not
    # {"given", "true", "errors"}, most errors first. None stands for the other side of a missing or an extra label.
    pairs: list[dict[str, Any]] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)  # each judge's share of the say
    in_sample: list[str] = field(default_factory=list)  # the models that seem to have been trained on these rows
    warnings: list[str] = field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def chance(self) -> np.ndarray:
        return chance(self.log_odds)

    @property
    def candidates(self) -> np.ndarray:
        """The rows worth a place in a queue. Verdicts reorder them, so they reach well beyond the disputed ones."""
        return self.order[: min(max(round(2.5 * self.disputed), 30), MOST_CANDIDATES, -(-len(self.order) // 2))]

    def suggestion(self, row: int) -> list[str]:
        return [self.labels[index] for index in np.flatnonzero(self.suggested[row])]

    def top(self, limit: int) -> list[dict[str, Any]]:
        chances = self.chance
        return [
            {"row": row, "score": float(chances[row]), "suggested": self.suggestion(row)}
            for row in self.order[:limit].tolist()
        ]


def rank_mislabels(
    frame: Frame, models: Sequence[ModelScores] | None = None, reviewed: np.ndarray | None = None
) -> Ranking:
    """Rank the labelled rows of `frame`.

    `models` are the classifiers to consult: by default the frame's own, and none is needed. The rows in the mask
    `reviewed` are learned from but not suspected.
    """
    outcomes = frame.outcomes
    ranking = Ranking(outcomes.labels, np.empty(0, int), np.full(len(frame), -np.inf), np.zeros_like(outcomes.truth))
    if not outcomes.labelled or (len(outcomes.labels) < 2 and outcomes.mode != "multi"):
        return ranking
    evidence = gather(frame, [ModelScores(MODEL_UNDER_TEST, frame.probabilities)] if models is None else models)
    if len(evidence.first) < FEWEST_TEXTS:
        ranking.warnings.append(f"Fewer than {FEWEST_TEXTS} different texts have a label, too few to learn from.")
    if not evidence.judges:
        return ranking

    weighed = weigh(evidence)
    ranking.weights = (weighed.weights / max(weighed.weights.sum(), 1e-9)).tolist()
    _note_in_sample(weighed, ranking)
    logits = weighed.logits.astype(np.float32)
    if not evidence.multi:
        _allow_for_systematic_errors(logits, weighed.unaided, evidence)
    logits += _COPY * evidence.copy_votes.clip(-3, 3)
    for place, (_, label) in evidence.disputed.items():
        logits[place, label] += _DISPUTED_CLUSTER
    _spare_rare_labels(evidence, logits, ranking)
    rows = evidence.rows
    ranking.evidence = evidence
    ranking.log_odds[rows] = log_odds(logits, evidence)
    ranking.suggested[rows] = _suggest(logits, evidence)
    # A row that accepts every label cannot be wrong.
    open_rows = np.isfinite(ranking.log_odds[rows]) & (True if reviewed is None else ~reviewed[rows])
    ranking.order = rows[open_rows][np.argsort(-ranking.log_odds[rows[open_rows]], kind="stable")]
    ranking.disputed = int((log_odds(weighed.unaided, evidence)[open_rows] > 0).sum())
    ranking.pairs = _count_pairs(logits[open_rows], evidence.truth[open_rows], evidence.multi, ranking.labels)
    return ranking


def _note_in_sample(weighed: Weighed, ranking: Ranking) -> None:
    for judge in weighed.in_sample:
        ranking.in_sample.append(judge.name)
        ranking.warnings.append(
            f"{judge.name} agrees with the labels even where all other evidence is against them, so it may have been "
            "trained on these rows. Its agreement was not counted here, and its accuracy may be too high. "
            "Use predictions for rows that it has not seen."
        )


def _allow_for_systematic_errors(logits: np.ndarray, unaided: np.ndarray, evidence: Evidence) -> None:
    """Raise every row's odds alike, until the errors expected are at least half of what confident learning counts.

    A mistake that labellers make every time looks like a rule, so the fitted channel finds too few real errors.
    Confident learning (Northcutt et al., 2021) counts the rows that are surer of another label than that label's
    own rows are on average, which on clean but hard data is too many.
    """
    from scipy.optimize import brentq
    from scipy.special import softmax

    truth, belief = evidence.truth, softmax(unaided, axis=1)
    usual = np.where(truth.any(axis=0), (belief * truth).sum(axis=0) / truth.sum(axis=0).clip(min=1), 1)
    sure, best = (belief >= usual).any(axis=1), belief.argmax(axis=1)[:, None]
    counted = np.take_along_axis((belief >= usual) & ~truth, best, 1).sum() / max(sure.mean(), 0.5)
    odds = log_odds(logits, evidence)

    def shortfall(shift: float) -> float:
        return counted / 2 - chance(odds + shift).sum()

    if shortfall(0) > 0:
        logits += ~truth * (brentq(shortfall, 0, 10, xtol=0.01) if shortfall(10) < 0 else 10)


def _spare_rare_labels(evidence: Evidence, logits: np.ndarray, ranking: Ranking) -> None:
    """No judge could have learned a label with hardly any other rows, so their doubt of it means little."""
    counts = evidence.truth[evidence.first].sum(axis=0)
    rare = np.flatnonzero((counts > 0) & (counts < _RARE))
    logits[:, rare] += evidence.truth[:, rare] * np.log(_RARE / counts[rare])
    if len(rare) and len(evidence.first) >= FEWEST_TEXTS:
        names = ", ".join(f"“{ranking.labels[index]}”" for index in rare[:5])
        more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
        ranking.warnings.append(f"Fewer than {_RARE} rows have {names}{more}, so the evidence on those rows is thin.")


def _suggest(logits: np.ndarray, evidence: Evidence) -> np.ndarray:
    truth, columns = evidence.truth, np.arange(logits.shape[1])
    best_other = np.where(truth, -np.inf, logits).argmax(axis=1)[:, None] == columns
    if not evidence.multi:
        return best_other
    against = np.where(truth, -logits, logits)
    suggested = truth ^ ((against > 0) | (against.argmax(axis=1)[:, None] == columns))
    if truth.any(axis=1).mean() > 0.99:
        # In this data every row has some label.
        suggested |= best_other & ~truth & ~suggested.any(axis=1)[:, None]
    return suggested


def _count_pairs(logits: np.ndarray, truth: np.ndarray, multi: bool, labels: Sequence[str]) -> list[dict[str, Any]]:
    """The expected number of errors of each kind: the sum of their chances."""
    from scipy.special import expit, softmax

    size = len(labels)
    counts = np.zeros((size + 1, size + 1))
    if multi:
        extra, missing = expit(-logits) * truth, expit(logits) * ~truth
        counts[:size, size], counts[size, :size] = extra.sum(axis=0), missing.sum(axis=0)
    elif len(truth):
        counts[:size, :size] = (truth / truth.sum(axis=1, keepdims=True)).T @ (softmax(logits, axis=1) * ~truth)
    names = [*labels, None]
    pairs = [
        {"given": names[given], "true": names[true], "errors": round(float(counts[given, true]), 2)}
        for given, true in np.argwhere(counts >= 0.05)
    ]
    return sorted(pairs, key=lambda pair: -pair["errors"])
