"""A model's accuracy on the labels that a review of every row would give, estimated from a review of a few.

Correcting only suspect rows flatters the model: the review finds the wrong labels that it disagrees with, and never
the wrong labels that it shares. So reviewed rows count as they are, and a random audit speaks for all the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.sampling import is_rough

MOST_AUDITED = 500
# The ranked rows between two audit rows. The first few narrow the interval most, so they come sooner.
_EARLY, _EARLY_GAP, _LATE_GAP = 20, 9, 49
# A row that the model gets wrong is far likelier to change under review, so it is drawn this many times as often.
_DISAGREEMENT_WEIGHT = 2.0
_DRAWS = 4000


@dataclass(frozen=True, kw_only=True)
class AccuracyEstimate:
    """An accuracy with its 95% interval."""

    accuracy: float
    low: float
    high: float
    audited: int  # the random rows that speak for the unreviewed ones

    @property
    def rough(self) -> bool:
        """Whether the interval is too wide for the estimate itself to be worth showing."""
        return is_rough(self.low, self.high)


def draw_audit(rows: np.ndarray, wrong: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Draw a stratified random sample of about `size` of the row numbers `rows`.

    The two strata are the rows that the model gets right, and those in the mask `wrong` (n,). The sample is in random
    order, so any number of its first rows is a fair sample too.
    """
    rng = np.random.default_rng(seed)
    agreed, disputed = rows[~wrong[rows]], rows[wrong[rows]]
    weight = _DISAGREEMENT_WEIGHT * len(disputed)
    share = float(np.clip(weight / max(weight + len(agreed), 1), 0.15, 0.85))
    from_disputed = min(len(disputed), max(int(np.ceil(size * share)), size - len(agreed)))
    drawn = [rng.permutation(disputed)[:from_disputed], rng.permutation(agreed)[: size - from_disputed]]
    return rng.permutation(np.concatenate(drawn))


def default_audit_size(rows: int) -> int:
    """Return a tenth of the number of `rows`, kept between 20 and 100, and never more than a quarter of them."""
    return min(max(rows // 10, 20), 100, rows // 4)


def interleave_audit(ranked: np.ndarray, audit: np.ndarray, *, ranked_done: int = 0, audit_done: int = 0) -> np.ndarray:
    """Spread the rows of `audit` through those of `ranked`, going on from the numbers of each that are already done."""
    numbers = audit_done + np.arange(1, len(audit) + 1)
    places = np.minimum(numbers, _EARLY) * _EARLY_GAP + np.maximum(numbers - _EARLY, 0) * _LATE_GAP
    return np.insert(ranked, (places - ranked_done).clip(0, len(ranked)), audit)


def estimate_accuracy(
    *,
    wrong_before: np.ndarray,
    wrong_after: np.ndarray,
    left_out: np.ndarray,
    reviewed: np.ndarray,
    sample: np.ndarray,
    drawn_by: Sequence[np.ndarray] = (),
) -> AccuracyEstimate | None:
    """Estimate the accuracy on true labels. Returns None while a stratum has unreviewed rows and no audited one.

    Reviewed rows count as they are. Within each stratum of `draw_audit`, the others are taken to turn out as its
    audited rows did. The interval is a 95% credible interval, simulated from a Dirichlet-multinomial model of each
    stratum. Every array runs over the same scored rows.

    An audit that was drawn for another model gave a row its chance by that model's strata. So the rows are parted by
    the strata of all the models at once, and within each such cell every row had the same chance.

    Args:
        wrong_before: the model's errors against the labels from which the audit was drawn.
        wrong_after: its errors against the reviewed labels. It is read only where `reviewed`.
        left_out: the rows that the review found ambiguous, or excluded. It is read only where `reviewed`.
        reviewed: the rows that have a verdict.
        sample: the reviewed rows that nothing but the random draw would have brought to a reviewer.
        drawn_by: for each model that some of the sample was drawn for, the number of each row's stratum.
    """
    strata = [wrong_before, *drawn_by]
    if not all(np.isin(each[~reviewed], each[sample]).all() for each in strata):
        return None
    rng = np.random.default_rng(0)
    outcome = np.where(left_out, 2, wrong_after.astype(int))  # 0 is right, 1 wrong, and 2 left out
    expected_counts = np.bincount(outcome[reviewed], minlength=3).astype(float)
    simulated_counts = np.tile(expected_counts, (_DRAWS, 1))
    for cell in _cells(strata):
        unreviewed = int((cell & ~reviewed).sum())
        if not unreviewed:
            continue
        audit_counts = np.bincount(outcome[cell & sample], minlength=3)
        # A cell that the audit missed is expected to go like the model's own stratum. The interval assumes nothing.
        like = cell if audit_counts.any() else wrong_before == wrong_before[cell][0]
        expected_counts += unreviewed * np.bincount(outcome[like & sample], minlength=3) / (like & sample).sum()
        # Jeffreys' prior keeps the interval open when the audit has met no wrong label, or only wrong ones.
        shares = rng.dirichlet(audit_counts + np.array([0.5, 0.5, 0.05]), _DRAWS)
        simulated_counts += rng.multinomial(unreviewed, shares)
    if not expected_counts[:2].any():
        return None
    accuracy = float(expected_counts[0] / expected_counts[:2].sum())
    simulated_accuracy = simulated_counts[:, 0] / simulated_counts[:, :2].sum(axis=1).clip(min=1)
    low, high = np.quantile(simulated_accuracy, [0.025, 0.975])
    return AccuracyEstimate(
        accuracy=accuracy,
        low=min(float(low), accuracy),
        high=max(float(high), accuracy),
        audited=int(sample.sum()),
    )


def _cells(strata: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A mask for each combination of strata that some row has."""
    cells = [np.ones(len(strata[0]), dtype=bool)]
    for each in strata:
        cells = [cell & (each == stratum) for cell in cells for stratum in np.unique(each[cell])[::-1]]
    return cells
