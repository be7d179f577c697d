"""How much say each judge gets, and the logits of each row's true label that follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seal_analysis.mislabels.evidence import Evidence, Judge
from seal_analysis.mislabels.pooling import Pooled, pool_multi, pool_single

_IN_SAMPLE_DISAGREEMENT = 2.0  # in log odds


@dataclass(frozen=True)
class Weighed:
    logits: np.ndarray  # (m, c), with the given label taken into account
    unaided: np.ndarray  # the same from the text alone
    weights: np.ndarray  # (judges,)
    in_sample: tuple[Judge, ...] = ()  # the models that seem to have been trained on these rows


def weigh(evidence: Evidence) -> Weighed:
    """A model has less say the more it looks to have learned these very labels."""
    judges = evidence.judges
    learned = [judge for judge in judges if judge.kind != "model"]
    if len(learned) in (0, len(judges)):
        return _pool(evidence, judges)
    models = [judge for judge in judges if judge.kind == "model"]
    alone = _pool(evidence, learned)
    with_each = [_pool(evidence, [model, *learned]) for model in models]
    trusts = [_trust(model, alone, beside, evidence) for model, beside in zip(models, with_each, strict=True)]
    trusted = [model for model, trust in zip(models, trusts, strict=True) if trust]
    weighed = alone
    if trusted:
        together = with_each[0] if len(models) == 1 else _pool(evidence, [*trusted, *learned])
        weighed = _blend(together, alone, min(filter(None, trusts)))
    in_sample = tuple(model for model, trust in zip(models, trusts, strict=True) if not trust)
    # Such a model's agreement means nothing, but a label that it could not even memorise is suspect.
    against = sum(model.answers(evidence.multi) & ~evidence.truth for model in in_sample)
    return replace(weighed, logits=weighed.logits + _IN_SAMPLE_DISAGREEMENT * against, in_sample=in_sample)


def log_odds(logits: np.ndarray, evidence: Evidence) -> np.ndarray:
    """That each row's label is wrong: outside its accepted set or, for independent labels, wrong about any."""
    truth, logits = evidence.truth, logits.astype(float)
    if evidence.multi:
        surprise = np.logaddexp(0, np.where(truth, -logits, logits)).sum(axis=1).clip(min=1e-300)
        return surprise + np.log(-np.expm1(-surprise))
    others, given = (np.logaddexp.reduce(np.where(side, logits, -np.inf), axis=1) for side in (~truth, truth))
    return others - given


def chance(odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


def _pool(evidence: Evidence, consulted: Sequence[Judge]) -> Weighed:
    scores = np.stack([judge.scores for judge in consulted])

    def weighed(pooled: Pooled) -> Weighed:
        weights = np.zeros(len(evidence.judges))
        weights[[evidence.judges.index(judge) for judge in consulted]] = pooled.weights
        return Weighed(pooled.logits + pooled.channel, pooled.logits, weights)

    if evidence.multi:
        return weighed(pool_multi(scores, evidence.truth))
    even, by_pair = pool_single(scores, evidence.truth, False), pool_single(scores, evidence.truth, True)
    # A rate for each pair of labels finds the errors that run one way, but also takes hard rows for errors. It gets
    # the more say, the less of its noise one even rate can account for.
    share = float(np.clip(max(0.0, 1 - even.rate / max(by_pair.rate, 1e-6)) ** 2, 0.2, 0.85))
    return _blend(weighed(by_pair), weighed(even), share)


def _blend(first: Weighed, second: Weighed, share: float) -> Weighed:
    parts = (first.logits, second.logits), (first.unaided, second.unaided), (first.weights, second.weights)
    logits, unaided, weights = (share * one + (1 - share) * other for one, other in parts)
    return Weighed(logits, unaided, weights)


def _trust(model: Judge, alone: Weighed, beside: Weighed, evidence: Evidence) -> float:
    """From 0 to 1. A model that never saw the labels cannot foresee their errors, so it cannot explain them away."""
    answers, truth = model.answers(evidence.multi), evidence.truth
    agrees = (answers == truth).all(axis=1) if evidence.multi else (answers & truth).any(axis=1)
    disputed = log_odds(alone.unaided, evidence) > 0
    if agrees.mean() >= 0.98 and disputed.sum() >= max(10, 0.02 * len(truth)) and agrees[disputed].mean() >= 0.9:
        return 0.0
    # Judges taught on these labels add something to any model that was not. This alone is too weak a sign to warn.
    outshone = len(truth) >= 500 and beside.weights[evidence.judges.index(model)] > 0.98 * beside.weights.sum()
    most = 0.3 if outshone else 1.0
    before, after = (chance(log_odds(each.logits, evidence)) for each in (alone, beside))
    plain = before > 0.5
    if plain.sum() < max(20, 0.01 * len(truth)):
        return most
    return float(np.clip((after[plain].sum() / before[plain].sum() - 0.2) / 0.4, 0, most))
