"""Combines the judges' scores into logits for each row's true label.

The model has two parts. The true label follows a logistic regression on the judges' scores. The given label is the
true one passed through class-conditional noise, which a transition matrix describes. The weights are those under which
the given labels are likeliest, so a judge that knows nothing about this data gets none, and Bayes' rule then gives the
probability of each true label. This is logistic regression that is robust to label noise, as in Bootkrajang and Kabán
(2012). It assumes that the noise depends on the true label alone, and that no judge has seen the label it scores.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_FITTED_CELLS = 600_000  # rows × labels. A few weights need no more, and this bounds the cost of fitting them.
_ROUNDS = 3
_EM_STEPS = 6  # on the transition matrix, in each round
# Where the labels fit either reading, the judges are taken to be sharp and the labels noisy, not the other way round.
_PRIOR_TOTAL_WEIGHT = 4.0
_PSEUDO_ERRORS = 2.0  # for each label, spread evenly over the others
_LEAST_NOISE, _MOST_NOISE = 0.005, 0.45
_MOST_WRONG = 0.7  # of the rows that have any one label
# The noise on independent labels: the share of true labels that are left out, and of given ones that are spurious.
_MISSED_RATE, _SPURIOUS_RATE = 0.04, 0.08
# The precisions of the normal priors on a label's own weights and on its bias. Shared weights have precision 1.
_LABEL_WEIGHT_PRECISION, _BIAS_PRECISION = 30.0, 0.3


@dataclass(frozen=True, kw_only=True)
class PooledScores:
    """A fitted model. `text_logits + given_log_likelihood` are the posterior logits of the true label."""

    weights: np.ndarray  # (j,), in units of each judge's standard deviation
    text_logits: np.ndarray  # (m, c): from the judges alone, before the given label is considered
    given_log_likelihood: np.ndarray  # (m, c): of the given label, under each true label
    noise_rate: float  # the share of labels that were found to be wrong, beyond the least that is assumed


def standardised(scores: np.ndarray, multi_label: bool) -> np.ndarray:
    """Centre one judge's `scores` (rows, c), and scale them to unit variance.

    Rival labels are centred within a row and share one scale. Independent labels are each treated on their own.
    """
    centred = scores - scores.mean(axis=0 if multi_label else 1, keepdims=True)
    deviation = centred.std(axis=0 if multi_label else None)
    return (centred / np.maximum(deviation, 1e-6)).astype(np.float32)


def pool_single_label(scores: np.ndarray, given: np.ndarray, *, rate_per_pair: bool) -> PooledScores:
    """Fit the judges' weights and the label noise, where each row has one true label.

    Rounds of L-BFGS on the weights alternate with expectation-maximisation on the transition matrix.

    Args:
        scores: (j, m, c), standardised, with at least two labels.
        given: bool (m, c), with at least one label on each row.
        rate_per_pair: fit an error rate for each ordered pair of labels, in place of one rate for all.
    """
    from scipy.special import softmax

    judge_count, _, label_count = scores.shape
    sample = _fitting_sample(given)
    sample_scores = scores[:, sample]
    targets = (given[sample] / given[sample].sum(axis=1, keepdims=True)).astype(np.float32)
    label_shares = (given.sum(axis=0) + 0.5) / (given.sum() + label_count / 2)
    # The parameters are a weight for each judge, then a bias for each label.
    prior_mean = np.concatenate([np.full(judge_count, _PRIOR_TOTAL_WEIGHT / judge_count), np.zeros(label_count)])
    transition = 0.9 * np.eye(label_count) + 0.1 * _uniform_errors(label_count)  # [true, given]

    def logits(parameters: np.ndarray, judge_scores: np.ndarray) -> np.ndarray:
        weights, biases = np.split(parameters.astype(np.float32), [judge_count])
        return np.tensordot(weights, judge_scores, 1) + biases

    def negative_log_likelihood(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        prior = softmax(logits(parameters, sample_scores), axis=1)
        joint = prior * given_likelihood
        marginal = joint.sum(axis=1, keepdims=True)
        logit_gradient = prior - joint / marginal
        gradient = np.concatenate([np.tensordot(sample_scores, logit_gradient, 2), logit_gradient.sum(axis=0)])
        return -np.log(marginal).sum(dtype=float), gradient

    parameters = prior_mean
    for _ in range(_ROUNDS):
        given_likelihood = (targets @ transition.T).astype(np.float32)
        parameters = _maximum_a_posteriori(
            negative_log_likelihood,
            start=parameters,
            prior_mean=prior_mean,
            prior_precision=np.ones(len(prior_mean)),
            judge_count=judge_count,
            steps=20,
        )
        prior = softmax(logits(parameters, sample_scores), axis=1)
        for _ in range(_EM_STEPS):
            transition, noise_rate = _update_transition(
                transition, prior=prior, targets=targets, label_shares=label_shares, rate_per_pair=rate_per_pair
            )
    return PooledScores(
        weights=parameters[:judge_count],
        text_logits=logits(parameters, scores),
        given_log_likelihood=np.log(given @ transition.T, dtype=np.float32),
        noise_rate=noise_rate - _LEAST_NOISE,
    )


def pool_multi_label(scores: np.ndarray, given: np.ndarray) -> PooledScores:
    """Fit the judges' weights where each label is a yes or no of its own. `scores` is (j, m, c), `given` bool (m, c).

    Each label's weights are shrunk towards those that all labels share. The noise rates are fixed, because the labels
    alone cannot tell a missed label from a text that is hard to read.
    """
    from scipy.special import expit, logit

    judge_count, _, label_count = scores.shape
    sample = _fitting_sample(given)
    sample_scores, targets = scores[:, sample], given[sample]
    label_shares = (given.sum(axis=0) + 0.5) / (len(given) + 1)
    false_positive_rate = np.minimum(_SPURIOUS_RATE * label_shares.mean(), _MOST_WRONG * label_shares)
    likelihood_if_absent = np.where(targets, false_positive_rate, 1 - false_positive_rate).astype(np.float32)
    likelihood_if_present = np.where(targets, 1 - _MISSED_RATE, _MISSED_RATE).astype(np.float32)
    # The parameters are a shared weight for each judge, its offset for each label, and a bias for each label.
    offset_count = judge_count * label_count
    prior_mean = np.concatenate([np.full(judge_count, 1 / judge_count), np.zeros(offset_count), logit(label_shares)])
    prior_precision = np.concatenate(
        [np.ones(judge_count), np.full(offset_count, _LABEL_WEIGHT_PRECISION), np.full(label_count, _BIAS_PRECISION)]
    )

    def logits(parameters: np.ndarray, judge_scores: np.ndarray) -> np.ndarray:
        shared, offsets, biases = np.split(parameters.astype(np.float32), [judge_count, -label_count])
        weights = shared[:, None] + offsets.reshape(judge_count, label_count)
        return np.einsum("jc,jmc->mc", weights, judge_scores) + biases

    def negative_log_likelihood(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        prior = expit(logits(parameters, sample_scores))
        marginal = prior * likelihood_if_present + (1 - prior) * likelihood_if_absent
        logit_gradient = prior - prior * likelihood_if_present / marginal
        weight_gradient = np.einsum("mc,jmc->jc", logit_gradient, sample_scores)
        gradient = np.concatenate([weight_gradient.sum(axis=1), weight_gradient.ravel(), logit_gradient.sum(axis=0)])
        return -np.log(marginal).sum(dtype=float), gradient

    parameters = _maximum_a_posteriori(
        negative_log_likelihood,
        start=prior_mean,
        prior_mean=prior_mean,
        prior_precision=prior_precision,
        judge_count=judge_count,
        steps=80,
    )
    ratio_if_given = (1 - _MISSED_RATE) / false_positive_rate
    ratio_if_not_given = _MISSED_RATE / (1 - false_positive_rate)
    return PooledScores(
        weights=parameters[:judge_count],
        text_logits=logits(parameters, scores),
        given_log_likelihood=np.log(np.where(given, ratio_if_given, ratio_if_not_given), dtype=np.float32),
        noise_rate=_MISSED_RATE + _SPURIOUS_RATE,
    )


def _update_transition(
    transition: np.ndarray, *, prior: np.ndarray, targets: np.ndarray, label_shares: np.ndarray, rate_per_pair: bool
) -> tuple[np.ndarray, float]:
    """Take one step of expectation-maximisation, and return the new `transition` (c, c) and the overall noise rate.

    `prior` (rows, c) holds the probabilities of the true label from the text alone, and `targets` the given labels.
    """
    row_count, label_count = targets.shape
    joint = prior * (targets @ transition.T)
    posterior = joint / joint.sum(axis=1, keepdims=True)
    counts = posterior.T @ targets  # the expected rows of each [true, given] pair
    # Ten pseudo-rows, one of them wrong, keep a tiny file from looking spotless.
    noise_rate = np.clip((row_count - np.trace(counts) + 1) / (row_count + 10), _LEAST_NOISE, _MOST_NOISE)
    # Errors that were spread evenly would make up all of a rare label's rows, and condemn it.
    highest_rates = _MOST_WRONG * label_shares * (label_count - 1) / (1 - label_shares)
    errors = _uniform_errors(label_count) * np.minimum(noise_rate, highest_rates)
    transition = errors + np.diag(1 - errors.sum(axis=1))
    if rate_per_pair:
        counts += transition * _PSEUDO_ERRORS / noise_rate
        transition = counts / counts.sum(axis=1, keepdims=True)
    return transition, noise_rate


def _uniform_errors(label_count: int) -> np.ndarray:
    """The transition matrix (c, c) that turns each label into any of the others with equal probability."""
    return (1 - np.eye(label_count)) / (label_count - 1)


def _fitting_sample(given: np.ndarray) -> np.ndarray:
    """Draw the positions of the rows to fit on: all of them, unless the file is large."""
    size = min(max(_FITTED_CELLS // given.shape[1], 2000), 30_000)
    return np.sort(np.random.default_rng(0).permutation(len(given))[:size])


def _maximum_a_posteriori(
    negative_log_likelihood: Callable[[np.ndarray], tuple[float, np.ndarray]],
    *,
    start: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
    judge_count: int,
    steps: int,
) -> np.ndarray:
    """Find the likeliest parameters under independent normal priors. The function returns its value and gradient.

    The first `judge_count` parameters are kept from going negative, which would let two judges cancel to a leak.
    """
    from scipy.optimize import minimize

    def negative_log_posterior(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = negative_log_likelihood(parameters)
        deviation = parameters - prior_mean
        prior_gradient = prior_precision * deviation
        return value + prior_gradient @ deviation / 2, gradient + prior_gradient

    bounds = [(0, None)] * judge_count + [(None, None)] * (len(start) - judge_count)
    options = {"maxiter": steps}
    return minimize(negative_log_posterior, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
