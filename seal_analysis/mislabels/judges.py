"""Judges: independent opinions on each row's label, none of which has seen that label.

The learned ones are ridge regressions. They fit every label at once, need no second example of a rare one, and a
wrong label pulls on them less than on a logistic loss. Their scores have no scale until `pooling` gives them one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_analysis.keywords import Terms
from seal_analysis.mislabels.neighbours import Neighbours

_FOLDS = 5
_STEPS = 12
_PENALTY = 1.0
_PAIR_WEIGHT = 0.7
_MOST_TERMS = 200_000
_LANDMARKS = 1000
_BLOCK = 5000
_NEIGHBOUR_FADE = 0.1  # A neighbour's vote falls by a factor of e for each such loss of similarity.


@dataclass(frozen=True)
class WordModel:
    scores: np.ndarray  # (n, c), cross-validated
    features: Any  # sparse (n, t): 1 where the text holds the term
    weights: np.ndarray  # (t, c), the mean over the folds
    terms: np.ndarray  # (t,) each feature's place in the vocabulary


def word_model(terms: Terms, rows: np.ndarray, targets: np.ndarray) -> WordModel:
    """A linear model on the words and word pairs of `rows`, whose labels are `targets` (n, c)."""
    held = terms.matrix[rows]
    counts = np.bincount(held.indices, minlength=held.shape[1])
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(int((counts >= 2).sum()), _MOST_TERMS)])
    rarity = (1 + np.log((len(rows) + 1) / (counts[kept] + 1))) * np.where(terms.is_word[kept], 1, _PAIR_WEIGHT)
    held = held[:, kept]

    # Rows are dealt out label by label, so that a rare label is spread over the folds.
    shuffled = np.random.default_rng(0).permutation(len(rows))
    folds = np.empty(len(rows), int)
    folds[shuffled[np.argsort(targets[shuffled].argmax(axis=1), kind="stable")]] = np.arange(len(rows)) % _FOLDS
    scores, weights = np.zeros_like(targets), np.zeros((len(kept), targets.shape[1]), np.float32)
    for fold in range(_FOLDS):
        taught = folds != fold
        lessons, wanted = held[taught], targets[taught]
        emphasis = (rarity * _telling(lessons, wanted)).astype(np.float32)
        fitted = _ridge(_weighted(lessons, emphasis), wanted - wanted.mean(axis=0))
        scores[~taught] = _weighted(held[~taught], emphasis) @ fitted
        weights += fitted * emphasis[:, None] / _FOLDS
    return WordModel(scores, held, weights, kept)


def meaning_model(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Exact leave-one-out scores of a kernel regression on the embeddings, through Nyström features."""
    landmarks = vectors[np.random.default_rng(0).permutation(len(vectors))[:_LANDMARKS]]
    values, directions = np.linalg.eigh(np.exp(landmarks @ landmarks.T - 1))
    basis = directions[:, values > 1e-3] / np.sqrt(values[values > 1e-3])
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(vectors), _BLOCK)]

    def features(block: slice) -> np.ndarray:
        return np.exp(vectors[block] @ landmarks.T - 1) @ basis

    # Features are made twice rather than kept: at 100,000 rows they would take 400 MB.
    wanted = targets - targets.mean(axis=0)
    gram, moments = _PENALTY * np.eye(basis.shape[1]), np.zeros((basis.shape[1], targets.shape[1]))
    for block in blocks:
        part = features(block)
        gram += part.T @ part
        moments += part.T @ wanted[block]
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    basis, weights = (basis @ whitening).astype(np.float32), (whitening.T @ moments).astype(np.float32)
    scores = np.empty_like(wanted)
    for block in blocks:
        part = features(block)
        leverage = np.einsum("ij,ij->i", part, part).clip(max=0.99)[:, None]
        scores[block] = (part @ weights - leverage * wanted[block]) / (1 - leverage)
    return scores


def neighbour_votes(neighbours: Neighbours, targets: np.ndarray) -> np.ndarray:
    """(n, c): the share of each row's neighbours that have each label, the nearer ones counting for more."""
    from scipy import sparse

    rows, count = neighbours.index.shape
    votes = np.exp((neighbours.similarity - neighbours.similarity[:, :1]) / _NEIGHBOUR_FADE)
    votes /= votes.sum(axis=1, keepdims=True)
    return (
        sparse.csr_matrix((votes.ravel(), neighbours.index.ravel(), np.arange(rows + 1) * count), (rows, rows))
        @ targets
    )


def _telling(held: Any, targets: np.ndarray) -> np.ndarray:
    """A mild lift for the terms whose rows lean towards some labels, by the divergence from the labels' usual mix."""
    counts = held.T @ targets
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + targets.shape[1])
    shares = (counts + 2 * usual) / (counts.sum(axis=1, keepdims=True) + 2)
    return ((shares * np.log(shares / usual)).sum(axis=1).clip(min=0) + 1e-4) ** 0.25


def _weighted(held: Any, emphasis: np.ndarray) -> Any:
    """The rows with each term at its emphasis, scaled to unit length."""
    features = held.copy()
    lengths = np.sqrt(held @ emphasis**2).clip(min=1e-6)
    features.data = emphasis[held.indices] / np.repeat(lengths, np.diff(held.indptr))
    return features


def _ridge(features: Any, wanted: np.ndarray) -> np.ndarray:
    """A fixed number of conjugate-gradient steps on the dual problem, so that the cost is linear in the rows."""
    dual, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    size = (residual**2).sum(axis=0)
    for _ in range(_STEPS):
        image = features @ (features.T @ direction) + _PENALTY * direction
        step = size / (direction * image).sum(axis=0).clip(min=1e-20)
        dual += step * direction
        residual -= step * image
        size, previous = (residual**2).sum(axis=0), size
        direction = residual + size / previous.clip(min=1e-20) * direction
    return features.T @ dual
