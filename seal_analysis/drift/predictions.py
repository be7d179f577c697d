"""Tests of whether a model answers a batch as it answers a reference."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from seal_runner.significance import holm

SHUFFLES = 999
_SHUFFLES_AT_ONCE = 111


@dataclass(frozen=True, kw_only=True)
class LabelMix:
    """Arrays have an entry for each of the c answers."""

    batch_shares: np.ndarray
    reference_shares: np.ndarray
    p_values: np.ndarray  # corrected for the number of answers
    distance: float  # total variation: the share of the batch's answers that would have to change for the two to agree
    chance_distance: float  # its usual size with no drift, by the normal approximation
    p_value: float


@dataclass(frozen=True, kw_only=True)
class ConfidenceShift:
    batch_mean: float
    reference_mean: float
    less_sure: float  # the chance that a row of the batch is less sure than one of the reference; 0.5 with no shift
    p_value: float


def compare_label_mix(answers: np.ndarray, in_batch: np.ndarray, rng: np.random.Generator) -> LabelMix:
    """Compare the shares of `answers`, bool (n, c), inside and outside the mask `in_batch`.

    Fisher's exact test on each answer finds a change in one of them, and a permutation test of Pearson's χ² finds
    small changes in many. The p-value is twice the smaller of the two.
    """
    from scipy.stats import hypergeom

    rows, size = len(answers), int(in_batch.sum())
    totals, counts = answers.sum(axis=0), answers[in_batch].sum(axis=0)
    given = np.flatnonzero((totals > 0) & (totals < rows))
    tails = np.minimum(hypergeom.cdf(counts, rows, totals, size), hypergeom.sf(counts - 1, rows, totals, size))
    p_values = np.ones(len(totals))
    p_values[given] = holm((2 * tails[given]).clip(max=1).tolist())
    # χ² is the same from either side, and the smaller is the cheaper to draw.
    overall = _chi_squared_p_value(answers[:, given], in_batch if 2 * size < rows else ~in_batch, rng)
    others, shares = totals - counts, totals / rows
    errors = np.sqrt(shares * (1 - shares) * (1 / size + 1 / (rows - size)))
    return LabelMix(
        batch_shares=counts / size,
        reference_shares=others / (rows - size),
        p_values=p_values,
        distance=float(np.abs(counts / counts.sum() - others / others.sum()).sum() / 2),
        chance_distance=float(np.sqrt(2 / np.pi) * errors.sum() / shares.sum() / 2),
        p_value=min(1.0, 2 * min(overall, float(p_values.min()))),
    )


def compare_confidence(confidence: np.ndarray, in_batch: np.ndarray) -> ConfidenceShift:
    """The rank test of Mann and Whitney (1947) on `confidence` (n,), in both directions."""
    from scipy.stats import mannwhitneyu

    # Files round their probabilities differently, which must not part values that are really tied.
    batch, reference = (confidence[side].astype(float).round(3) for side in (in_batch, ~in_batch))
    result = mannwhitneyu(reference, batch)
    return ConfidenceShift(
        batch_mean=float(batch.mean()),
        reference_mean=float(reference.mean()),
        less_sure=float(result.statistic / len(batch) / len(reference)),
        p_value=float(np.nan_to_num(result.pvalue, nan=1)),
    )


def _chi_squared_p_value(answers: np.ndarray, side: np.ndarray, rng: np.random.Generator) -> float:
    rows, size, matrix = len(answers), int(side.sum()), sparse.csr_matrix(answers, dtype=np.float32)
    expected = answers.mean(axis=0) * size

    def chi_squared(counts: np.ndarray) -> np.ndarray:
        return ((counts - expected) ** 2 / expected).sum(axis=-1)

    observed, as_large = chi_squared(answers[side].sum(axis=0)), 0
    for _ in range(SHUFFLES // _SHUFFLES_AT_ONCE):
        draws = np.zeros((rows, _SHUFFLES_AT_ONCE), dtype=np.float32)
        for draw in draws.T:
            draw[rng.choice(rows, size, replace=False, shuffle=False)] = 1
        as_large += int((chi_squared((matrix.T @ draws).T) >= observed - 1e-9).sum())
    return (as_large + 1) / (SHUFFLES + 1)
