"""What a model stands to gain on each row."""

import numpy as np

from seal_runner.decision import DEFAULT_THRESHOLD

# A label with this many training rows counts double, and a rarer one more.
FEW_EXAMPLES = 50
# What an error counts for when the helper knows no better answer.
DOUBT_WEIGHT = 0.2
MODEL_WEIGHT = 0.3


def answers_of(probabilities: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Return bool (rows, c), the labels that a model gives. A row with no prediction has none."""
    if multi_label:
        return probabilities >= DEFAULT_THRESHOLD
    is_first = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    return is_first & (probabilities > 0)


def margins_of(probabilities: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Return how far each row (rows,) is from another answer, from 0 to 1. With no prediction it is NaN."""
    if multi_label or probabilities.shape[1] == 1:
        return 2 * np.abs(probabilities - DEFAULT_THRESHOLD).min(axis=1)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return first - second


def pooled(helper: np.ndarray, model: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Return the helper's probabilities (k, c), moved towards those of the model, which may be the better one."""
    says_how_sure = ((model > 0) & (model < 1)).any()
    model = np.nan_to_num(model, nan=0.5).clip(0.01, 0.99) if says_how_sure else np.full_like(helper, 0.5)
    yes = helper * model**MODEL_WEIGHT
    return yes / (yes + (1 - helper) * (1 - model) ** MODEL_WEIGHT if multi_label else yes.sum(axis=1, keepdims=True))


def worth_of(belief: np.ndarray, given: np.ndarray, label_counts: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Return (k,) the expected gain if the model learnt each row.

    `belief` (k, c) is the probability of each label, and `given` the model's answers. The gain is the regret, by which
    the likeliest answer beats the model's, plus a share of the chance of an error. Rare labels count for more, since a
    learning curve is steepest at its start.
    """
    rarity = 1 + FEW_EXAMPLES / (label_counts + 1)
    if multi_label:
        error = np.abs(belief - given)
        return ((2 * error - 1).clip(0) + DOUBT_WEIGHT * error) @ rarity
    right = (belief * given).sum(axis=1)
    return (belief.max(axis=1) - right + DOUBT_WEIGHT * (1 - right)) * (belief @ rarity)
