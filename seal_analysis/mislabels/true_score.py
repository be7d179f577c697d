"""A model's accuracy on the labels that a review of every row would give, estimated from a review of a few.

Correcting only suspect rows flatters the model: the review finds the wrong labels that it disagrees with, and never
the wrong labels that it shares. So reviewed rows count as they are, and a random audit speaks for all the others.
"""

from dataclasses import dataclass

import numpy as np

MOST_AUDITED = 500
# The ranked rows between two audit rows. The first few narrow the interval most, so they come sooner.
_EARLY, _EARLY_GAP, _LATE_GAP = 20, 9, 49
# A row that the model gets wrong is far likelier to change under review, so it is drawn this many times as often.
_DISAGREEMENT_WEIGHT = 2.0
_DRAWS = 4000


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    audited: int  # the random rows that speak for the unreviewed ones

    @property
    def rough(self) -> bool:
        return self.high - self.low > 0.2


def draw_audit(rows: np.ndarray, wrong: np.ndarray, size: int, seed: int) -> np.ndarray:
    """About `size` of `rows`, at random within the rows that the model gets right and those that it gets `wrong`.

    They are in random order, so any number of the first is a fair sample too.
    """
    random = np.random.default_rng(seed)
    agreed, disputed = rows[~wrong[rows]], rows[wrong[rows]]
    weight = _DISAGREEMENT_WEIGHT * len(disputed)
    share = float(np.clip(weight / max(weight + len(agreed), 1), 0.15, 0.85))
    from_disputed = min(len(disputed), max(int(np.ceil(size * share)), size - len(agreed)))
    drawn = [random.permutation(disputed)[:from_disputed], random.permutation(agreed)[: size - from_disputed]]
    return random.permutation(np.concatenate(drawn))


def default_audit_size(rows: int) -> int:
    return min(max(rows // 10, 20), 100, rows // 4)


def with_audit(ranked: np.ndarray, audit: np.ndarray, ranked_done: int = 0, audit_done: int = 0) -> np.ndarray:
    """The order of review: `ranked` with `audit` spread through it, going on from those already done."""
    numbers = audit_done + np.arange(1, len(audit) + 1)
    places = np.minimum(numbers, _EARLY) * _EARLY_GAP + np.maximum(numbers - _EARLY, 0) * _LATE_GAP
    return np.insert(ranked, (places - ranked_done).clip(0, len(ranked)), audit)


def estimate_accuracy(
    wrong_before: np.ndarray, wrong_after: np.ndarray, left_out: np.ndarray, reviewed: np.ndarray, sample: np.ndarray
) -> Estimate | None:
    """The true accuracy with its 95% interval, or None while the audit has nothing to say about some kind of row.

    Each argument is a mask over the scored rows. `wrong_before` is the model's result against the labels from which
    the audit was drawn. `wrong_after` and `left_out` (ambiguous or excluded) are read only where `reviewed`. `sample`
    marks the reviewed rows that nothing but the random draw would have brought to a reviewer.
    """
    random = np.random.default_rng(0)
    outcome = np.where(left_out, 2, wrong_after.astype(int))  # right, wrong, left out
    expected = np.bincount(outcome[reviewed], minlength=3).astype(float)
    draws = np.tile(expected, (_DRAWS, 1))
    for stratum in (wrong_before, ~wrong_before):
        unreviewed = int((stratum & ~reviewed).sum())
        if not unreviewed:
            continue
        seen = np.bincount(outcome[stratum & sample], minlength=3)
        if not seen.any():
            return None
        expected += unreviewed * seen / seen.sum()
        # Jeffreys' prior keeps the interval open when the audit has met no wrong label, or only wrong ones.
        draws += random.multinomial(unreviewed, random.dirichlet(seen + np.array([0.5, 0.5, 0.05]), _DRAWS))
    if not expected[:2].any():
        return None
    accuracy = float(expected[0] / expected[:2].sum())
    low, high = np.quantile(draws[:, 0] / draws[:, :2].sum(axis=1).clip(min=1), [0.025, 0.975])
    return Estimate(accuracy, min(float(low), accuracy), max(float(high), accuracy), int(sample.sum()))
