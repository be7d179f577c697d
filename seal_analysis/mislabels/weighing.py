"""Decides which judges to pool, so that a classifier that was trained on these labels cannot vouch for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seal_analysis.mislabels.evidence import Evidence, Judge
from seal_analysis.mislabels.pooling import PooledScores, pool_multi_label, pool_single_label

_IN_SAMPLE_DISAGREEMENT = 2.0  # in log odds


@dataclass(frozen=True, kw_only=True)
class LabelBelief:
    """What the judges together believe about each row's true label."""

    logits: np.ndarray  # (m, c), with the given label taken into account
    text_logits: np.ndarray  # (m, c), from the text alone
    weights: np.ndarray  # (j,), 0 for a judge that was left out
    in_sample: tuple[Judge, ...] = ()  # the models that seem to have been trained on these rows


def weigh_judges(evidence: Evidence) -> LabelBelief:
    """Pool the judges, giving a classifier less weight the more it looks to have learned these very labels."""
    models = [judge for judge in evidence.judges if judge.kind == "model"]
    fitted = [judge for judge in evidence.judges if judge.kind != "model"]
    if not models or not fitted:
        return _pool(evidence, evidence.judges)

    without_models = _pool(evidence, fitted)
    with_each_model = [_pool(evidence, [model, *fitted]) for model in models]
    trust = {
        model: _trust(model, evidence, without_model=without_models, with_model=with_model)
        for model, with_model in zip(models, with_each_model, strict=True)
    }
    trusted = [model for model in models if trust[model]]
    in_sample = tuple(model for model in models if not trust[model])

    belief = without_models
    if trusted:
        with_trusted = with_each_model[0] if len(models) == 1 else _pool(evidence, [*trusted, *fitted])
        belief = _blend(with_trusted, without_models, first_share=min(trust[model] for model in trusted))
    # An in-sample model's agreement means nothing, but a label that it could not even memorise is suspect.
    objections = sum(model.answers(evidence.multi_label) & ~evidence.given for model in in_sample)
    return replace(belief, logits=belief.logits + _IN_SAMPLE_DISAGREEMENT * objections, in_sample=in_sample)


def log_odds_wrong(logits: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Return the log odds (m,) that each row's given label is wrong, from the `logits` (m, c) of its true label.

    Wrong means that the true label is outside the accepted set or, for independent labels, that any one differs.
    """
    given, logits = evidence.given, logits.astype(float)
    if evidence.multi_label:
        logits_against = np.where(given, -logits, logits)
        # Minus the log probability that every label is right.
        surprisal = np.logaddexp(0, logits_against).sum(axis=1).clip(min=1e-300)
        return surprisal + np.log(-np.expm1(-surprisal))
    for_others = np.logaddexp.reduce(np.where(given, -np.inf, logits), axis=1)
    for_given = np.logaddexp.reduce(np.where(given, logits, -np.inf), axis=1)
    return for_others - for_given


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Turn log odds into probabilities, without overflow."""
    return np.exp(-np.logaddexp(0, -log_odds))


def _pool(evidence: Evidence, judges: Sequence[Judge]) -> LabelBelief:
    """Fit the noise model to some of the evidence's judges."""
    scores = np.stack([judge.scores for judge in judges])

    def belief(pooled: PooledScores) -> LabelBelief:
        weights = np.zeros(len(evidence.judges))
        weights[[evidence.judges.index(judge) for judge in judges]] = pooled.weights
        logits = pooled.text_logits + pooled.given_log_likelihood
        return LabelBelief(logits=logits, text_logits=pooled.text_logits, weights=weights)

    if evidence.multi_label:
        return belief(pool_multi_label(scores, evidence.given))
    uniform = pool_single_label(scores, evidence.given, rate_per_pair=False)
    per_pair = pool_single_label(scores, evidence.given, rate_per_pair=True)
    # A rate for each pair of labels finds the errors that run one way, but also takes hard rows for errors. It gets
    # the more weight, the less of its noise one uniform rate can account for.
    unexplained = max(0.0, 1 - uniform.noise_rate / max(per_pair.noise_rate, 1e-6))
    return _blend(belief(per_pair), belief(uniform), first_share=float(np.clip(unexplained**2, 0.2, 0.85)))


def _blend(first: LabelBelief, second: LabelBelief, *, first_share: float) -> LabelBelief:
    """Take the weighted mean of two beliefs."""
    second_share = 1 - first_share
    return LabelBelief(
        logits=first_share * first.logits + second_share * second.logits,
        text_logits=first_share * first.text_logits + second_share * second.text_logits,
        weights=first_share * first.weights + second_share * second.weights,
    )


def _trust(model: Judge, evidence: Evidence, *, without_model: LabelBelief, with_model: LabelBelief) -> float:
    """Rate from 0 to 1 how far a classifier behaves like one that never saw these labels.

    Such a model cannot foresee the labels' errors, so it cannot explain away the errors that the other judges find.
    """
    answers, given = model.answers(evidence.multi_label), evidence.given
    answered = model.answered
    row_count = int(answered.sum())
    if not row_count:
        return 1.0
    agrees = (answers == given).all(axis=1) if evidence.multi_label else (answers & given).any(axis=1)
    disputed = answered & (log_odds_wrong(without_model.text_logits, evidence) > 0)
    if (
        agrees[answered].mean() >= 0.98
        and disputed.sum() >= max(10, 0.02 * row_count)
        and agrees[disputed].mean() >= 0.9
    ):
        return 0.0

    # Judges fitted to these labels add something to any model that was not. This alone is too weak a sign to warn.
    model_weight = with_model.weights[evidence.judges.index(model)]
    dominates = row_count >= 500 and model_weight > 0.98 * with_model.weights.sum()
    highest_trust = 0.3 if dominates else 1.0

    wrong_without = sigmoid(log_odds_wrong(without_model.logits, evidence))
    wrong_with = sigmoid(log_odds_wrong(with_model.logits, evidence))
    likely_wrong = answered & (wrong_without > 0.5)
    if likely_wrong.sum() < max(20, 0.01 * row_count):
        return highest_trust
    # Trust runs from none, where a fifth of those errors survive the model's say, to full at three fifths.
    surviving_share = wrong_with[likely_wrong].sum() / wrong_without[likely_wrong].sum()
    return float(np.clip((surviving_share - 0.2) / 0.4, 0, highest_trust))
