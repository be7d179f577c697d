"""Turns a pretrained judge's scores, which cover some labels of some rows, into a correction of every row's logits.

Scores are NaN on the cells that the judge was not asked about. *Theirs* are the pooled logits of the other judges.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seal_analysis.mislabels.evidence import Evidence
from seal_analysis.mislabels.neighbours import centred

_PSEUDO_ROWS = 5  # A label with few rows in the sample is taken to be scored as the others are.
_LEANING = 0.5  # how far labellers' habits may have moved the logarithm of a label's share
_MOST_FITTED = 4000  # The fit is cubic in these.
_RIDGE_PENALTY = 1.0
_ROWS_AT_ONCE = 5000
_LEAST_EXPLAINED, _AMPLY_EXPLAINED = 0.55, 0.8  # of the scores' variance, for no corroboration and for a full one


@dataclass(frozen=True)
class Scale:
    """Puts the judge's scores on the scale of the other judges' logits, label by label."""

    slope: np.ndarray  # (c,)
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, scores: np.ndarray, theirs: np.ndarray, given: np.ndarray, evidence: Evidence, least: float = 0
    ) -> Self:
        """Match the typical scores of random rows with each label and without, and keep those `least` apart.

        The arrays are (rows, c). Typical is the median, which wrong labels hardly move.
        """
        (low, high), (their_low, their_high) = _medians(scores, given), _medians(theirs, given)
        if not evidence.multi_label:
            # Their leaning towards a label may be the labellers' own, so only a clear difference in size carries over.
            prior = np.log(evidence.given.sum(axis=0) + 1)
            prior -= prior.mean()
            prior -= prior.clip(-_LEANING, _LEANING)
            their_low, their_high = prior + their_low.mean(), prior + their_high.mean()
        # A label that it cannot tell from the rest must not have its noise magnified.
        gap = np.maximum(high - low, max(np.mean(high - low) / 3, 1e-3))
        slope = (their_high - their_low).clip(min=max(least, 0.01)) / gap
        return cls(slope, their_low - slope * low)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return (self.slope * scores + self.intercept).astype(np.float32)


def comparable(scores: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Among rival labels only the differences within a row mean anything, so each row (rows, c) is centred."""
    return scores if evidence.multi_label else _less_mean(scores, axis=1)


def spread(differences: np.ndarray, embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Fill the gaps in the judge's `differences` (m, c) from theirs, by kernel ridge regression on the given `rows`.

    A mistake that labellers made on a whole topic is thereby doubted wherever that topic comes up.
    """
    is_known = ~np.isnan(differences)
    fitted, vectors = rows[is_known[rows].any(axis=1)][:_MOST_FITTED], centred(embeddings)
    kernel = np.exp(vectors[fitted] @ vectors[fitted].T - 1) + _RIDGE_PENALTY * np.eye(len(fitted), dtype=np.float32)
    coefficients = np.linalg.solve(kernel, np.nan_to_num(differences[fitted])).astype(np.float32)
    blocks = np.array_split(vectors, len(vectors) // _ROWS_AT_ONCE + 1)
    expected = np.concatenate([np.exp(block @ vectors[fitted].T - 1) @ coefficients for block in blocks])
    return np.where(is_known, differences, expected)


def corroboration(scores: np.ndarray, nearby: np.ndarray, evidence: Evidence) -> float:
    """Rate from 0 to 1 how well the scores of similar rows, `nearby` (rows, c), foretell its `scores` on random ones.

    Where the topic decides the label, one reading is a noisy look at what its neighbours show better. Where it does
    not, as with sentiment, they add nothing.
    """
    nearby = np.where(np.isnan(scores), np.nan, nearby)
    scores, nearby = (_less_mean(comparable(each, evidence), axis=0) for each in (scores, nearby))
    explained = np.nansum(scores * nearby).clip(0) ** 2 / max(np.nansum(scores**2) * np.nansum(nearby**2), 1e-9)
    return float(np.interp(explained, [_LEAST_EXPLAINED, _AMPLY_EXPLAINED], [0, 1]))


def _medians(scores: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's median score (c,) on the rows without it, and on those with it."""

    def among(cells: np.ndarray) -> np.ndarray:
        counts = cells.sum(axis=0)
        own = np.ma.median(np.ma.masked_array(scores, ~cells), axis=0).filled(0)
        return (counts * own + _PSEUDO_ROWS * np.median(scores[cells])) / (counts + _PSEUDO_ROWS)

    return among(~given & ~np.isnan(scores)), among(given)


def _less_mean(scores: np.ndarray, axis: int) -> np.ndarray:
    counts = (~np.isnan(scores)).sum(axis=axis, keepdims=True).clip(min=1)
    return scores - (np.nansum(scores, axis=axis, keepdims=True) / counts).astype(scores.dtype)
