"""From the judges' scores to the chance that each label is wrong.

The true label is taken to follow a weighted sum of the scores, and the given label to be the true one passed through
a noisy channel. The weights are those under which the given labels are likeliest, so a judge that knows nothing about
this data gets none. Bayes' rule then gives the chance of each true label.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_FITTED_CELLS = 600_000  # rows × labels. A few weights need no more, and this bounds the cost of fitting them.
_ROUNDS = 3
# Where the labels fit either reading, the judges are taken to be sharp and the labels noisy, not the other way round.
_EXPECTED_WEIGHT = 4.0
_CHANNEL_PRIOR = 2.0  # imagined errors for each label, spread evenly over the others
_LEAST_NOISE, _MOST_NOISE = 0.005, 0.45
_MOST_WRONG = 0.7  # of the rows that have any one label
_MISSED, _SPURIOUS = 0.04, 0.08


@dataclass(frozen=True)
class Pooled:
    weights: np.ndarray  # (judges,), in units of each judge's spread
    logits: np.ndarray  # (n, c): what the judges together make of the text, before its given label is considered
    channel: np.ndarray  # (n, c): what the given label adds to those, as a log likelihood
    rate: float  # the share of labels that the channel was found to get wrong, beyond the least that it assumes


def standardised(scores: np.ndarray, multi: bool) -> np.ndarray:
    """Scores on a common scale. Those of rival labels are compared within a row, independent ones within a label."""
    centred = scores - scores.mean(axis=0 if multi else 1, keepdims=True)
    return (centred / np.maximum(centred.std(axis=0 if multi else None), 1e-6)).astype(np.float32)


def pool_single(scores: np.ndarray, truth: np.ndarray, by_pair: bool) -> Pooled:
    """`scores` is (judges, n, c) and `truth` is bool (n, c). The channel has one error rate, or one for each pair."""
    from scipy.special import softmax

    judges, _, labels = scores.shape
    sample = _sample(truth)
    seen, given = scores[:, sample], (truth[sample] / truth[sample].sum(axis=1, keepdims=True)).astype(np.float32)
    start = np.concatenate([np.full(judges, _EXPECTED_WEIGHT / judges), np.zeros(labels)])
    common = (truth.sum(axis=0) + 0.5) / (truth.sum() + labels / 2)
    others = (1 - np.eye(labels)) / (labels - 1)
    channel = 0.9 * np.eye(labels) + 0.1 * others

    def logits(parameters: np.ndarray, of: np.ndarray) -> np.ndarray:
        parameters = parameters.astype(np.float32)
        return np.tensordot(parameters[:judges], of, 1) + parameters[judges:]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        prior = softmax(logits(parameters, seen), axis=1)
        joint = prior * emitted
        likelihood = joint.sum(axis=1, keepdims=True)
        slope = prior - joint / likelihood
        return -np.log(likelihood).sum(dtype=float), np.concatenate([np.tensordot(seen, slope, 2), slope.sum(axis=0)])

    parameters = start
    for _ in range(_ROUNDS):
        emitted = (given @ channel.T).astype(np.float32)
        parameters = _minimise(loss, parameters, start, np.ones(len(start)), judges)
        prior = softmax(logits(parameters, seen), axis=1)
        for _ in range(6):
            joint = prior * (given @ channel.T)
            counts = (joint / joint.sum(axis=1, keepdims=True)).T @ given
            # A few imagined rows, a tenth of them wrong, keep a tiny file from looking spotless.
            rate = np.clip((len(given) - np.trace(counts) + 1) / (len(given) + 10), _LEAST_NOISE, _MOST_NOISE)
            # Errors that were spread evenly would make up all of a rare label's rows, and condemn it.
            strays = others * np.minimum(rate, _MOST_WRONG * common * (labels - 1) / (1 - common))
            channel = strays + np.diag(1 - strays.sum(axis=1))
            if by_pair:
                counts += channel * _CHANNEL_PRIOR / rate
                channel = counts / counts.sum(axis=1, keepdims=True)
    given_says = np.log(truth @ channel.T, dtype=np.float32)
    return Pooled(parameters[:judges], logits(parameters, scores), given_says, rate - _LEAST_NOISE)


def pool_multi(scores: np.ndarray, truth: np.ndarray) -> Pooled:
    """Each label is a yes or no of its own, whose weights are drawn towards those that all labels share.

    The channel is fixed, because the labels alone cannot tell a missed label from a text that is hard to read.
    """
    from scipy.special import expit, logit

    judges, _, labels = scores.shape
    sample = _sample(truth)
    seen, given = scores[:, sample], truth[sample]
    common = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
    spurious = np.minimum(_SPURIOUS * common.mean(), _MOST_WRONG * common)
    if_absent = np.where(given, spurious, 1 - spurious).astype(np.float32)
    if_present = np.where(given, 1 - _MISSED, _MISSED).astype(np.float32)
    start = np.concatenate([np.full(judges, 1 / judges), np.zeros(judges * labels), logit(common)])

    def logits(parameters: np.ndarray, of: np.ndarray) -> np.ndarray:
        shared, own, bias = np.split(parameters.astype(np.float32), [judges, -labels])
        return np.einsum("jc,jnc->nc", shared[:, None] + own.reshape(judges, labels), of) + bias

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        prior = expit(logits(parameters, seen))
        likelihood = prior * if_present + (1 - prior) * if_absent
        slope = prior - prior * if_present / likelihood
        own = np.einsum("nc,jnc->jc", slope, seen)
        return -np.log(likelihood).sum(dtype=float), np.concatenate([own.sum(axis=1), own.ravel(), slope.sum(axis=0)])

    stiffness = np.concatenate([np.ones(judges), np.full(judges * labels, 30.0), np.full(labels, 0.3)])
    parameters = _minimise(loss, start, start, stiffness, judges, steps=80)
    channel = np.log(np.where(truth, (1 - _MISSED) / spurious, _MISSED / (1 - spurious)), dtype=np.float32)
    return Pooled(parameters[:judges], logits(parameters, scores), channel, _MISSED + _SPURIOUS)


def _sample(truth: np.ndarray) -> np.ndarray:
    most = min(max(_FITTED_CELLS // truth.shape[1], 2000), 30_000)
    return np.sort(np.random.default_rng(0).permutation(len(truth))[:most])


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    centre: np.ndarray,
    stiffness: np.ndarray,
    judges: int,
    steps: int = 20,
) -> np.ndarray:
    """The least `loss` under a normal prior. No judge's weight is negative, which would let two cancel to a leak."""
    from scipy.optimize import minimize

    def penalised(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(parameters)
        pull = stiffness * (parameters - centre)
        return value + pull @ (parameters - centre) / 2, gradient + pull

    bounds = [(0, None)] * judges + [(None, None)] * (len(start) - judges)
    return minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps}).x
