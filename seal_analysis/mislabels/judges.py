"""The three judges that are fitted to the file's own labels: on words, on embeddings, and on nearest neighbours.

Each scores a text without having seen that text's label. The first two are ridge regressions, which fit every label at
once, need no second example of a rare one, and are swayed less by a wrong label than a logistic loss is. Their scores
have no scale until `pooling` gives them one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_analysis.keywords import Terms
from seal_analysis.mislabels.neighbours import Neighbours

_FOLDS = 5
_CONJUGATE_GRADIENT_STEPS = 12
_RIDGE_PENALTY = 1.0
_PAIR_WEIGHT = 0.7
_MOST_TERMS = 200_000
_LANDMARKS = 1000
_ROWS_AT_ONCE = 5000
_NEIGHBOUR_FADE = 0.1  # A neighbour's vote falls by a factor of e for each such loss of similarity.


@dataclass(frozen=True, kw_only=True)
class WordModel:
    """A linear model on t terms, with its out-of-fold scores."""

    scores: np.ndarray  # (u, c), cross-validated
    features: Any  # sparse (u, t): 1 where the text holds the term
    weights: np.ndarray  # (t, c), the mean over the folds
    terms: np.ndarray  # (t,) each feature's index in the vocabulary


def word_model(terms: Terms, rows: np.ndarray, targets: np.ndarray) -> WordModel:
    """Cross-validate a ridge regression from the words and word pairs of `rows` (u,) to `targets` (u, c).

    A term's weight is its inverse document frequency, raised a little if it goes with some labels more than others.
    The texts are assumed to be distinct, so that no copy in another fold gives a label away.
    """
    presence = terms.matrix[rows]
    document_frequency = np.bincount(presence.indices, minlength=presence.shape[1])
    feature_count = min(int((document_frequency >= 2).sum()), _MOST_TERMS)
    kept = np.sort(np.argsort(-document_frequency, kind="stable")[:feature_count])
    idf = 1 + np.log((len(rows) + 1) / (document_frequency[kept] + 1))
    idf = idf * np.where(terms.is_word[kept], 1, _PAIR_WEIGHT)
    presence = presence[:, kept]

    folds = _stratified_folds(targets)
    scores = np.zeros_like(targets)
    mean_weights = np.zeros((len(kept), targets.shape[1]), np.float32)
    for fold in range(_FOLDS):
        train = folds != fold
        train_presence, train_targets = presence[train], targets[train]
        term_weights = (idf * _label_association(train_presence, train_targets)).astype(np.float32)
        train_features = _weighted_unit_rows(train_presence, term_weights)
        coefficients = _ridge(train_features, train_targets - train_targets.mean(axis=0))
        scores[~train] = _weighted_unit_rows(presence[~train], term_weights) @ coefficients
        mean_weights += coefficients * term_weights[:, None] / _FOLDS
    return WordModel(scores=scores, features=presence, weights=mean_weights, terms=kept)


def meaning_model(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the leave-one-out scores (u, c) of a kernel ridge regression from `vectors` (u, d) to `targets` (u, c).

    The vectors are assumed to have unit length, which makes exp(x·y - 1) a Gaussian kernel. It is approximated by the
    Nyström method (Williams and Seeger, 2001). Each row is left out in closed form, through its leverage, so one fit
    serves for all.
    """
    landmarks = vectors[np.random.default_rng(0).permutation(len(vectors))[:_LANDMARKS]]
    eigenvalues, eigenvectors = np.linalg.eigh(np.exp(landmarks @ landmarks.T - 1))
    basis = eigenvectors[:, eigenvalues > 1e-3] / np.sqrt(eigenvalues[eigenvalues > 1e-3])
    blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(vectors), _ROWS_AT_ONCE)]

    def features(block: slice) -> np.ndarray:
        return np.exp(vectors[block] @ landmarks.T - 1) @ basis

    # Features are made twice rather than kept: at 100,000 rows they would take 400 MB.
    centred_targets = targets - targets.mean(axis=0)
    gram = _RIDGE_PENALTY * np.eye(basis.shape[1])
    moments = np.zeros((basis.shape[1], targets.shape[1]))
    for block in blocks:
        block_features = features(block)
        gram += block_features.T @ block_features
        moments += block_features.T @ centred_targets[block]
    # With whitened features, the leverage of a row is its squared length.
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    basis = (basis @ whitening).astype(np.float32)
    weights = (whitening.T @ moments).astype(np.float32)
    scores = np.empty_like(centred_targets)
    for block in blocks:
        block_features = features(block)
        leverage = np.einsum("ij,ij->i", block_features, block_features).clip(max=0.99)[:, None]
        scores[block] = (block_features @ weights - leverage * centred_targets[block]) / (1 - leverage)
    return scores


def neighbour_votes(neighbours: Neighbours, targets: np.ndarray) -> np.ndarray:
    """Return the share (u, c) of each row's neighbours that have each label, the nearer ones counting for more."""
    from scipy import sparse

    rows, count = neighbours.index.shape
    votes = np.exp((neighbours.similarity - neighbours.similarity[:, :1]) / _NEIGHBOUR_FADE)
    votes /= votes.sum(axis=1, keepdims=True)
    row_starts = np.arange(rows + 1) * count
    return sparse.csr_matrix((votes.ravel(), neighbours.index.ravel(), row_starts), shape=(rows, rows)) @ targets


def _stratified_folds(targets: np.ndarray) -> np.ndarray:
    """Assign each row a fold, label by label, so that a rare label is spread over the folds."""
    shuffled = np.random.default_rng(0).permutation(len(targets))
    by_label = shuffled[np.argsort(targets[shuffled].argmax(axis=1), kind="stable")]
    folds = np.empty(len(targets), int)
    folds[by_label] = np.arange(len(targets)) % _FOLDS
    return folds


def _label_association(presence: Any, targets: np.ndarray) -> np.ndarray:
    """Weigh each term (t,) mildly by the Kullback-Leibler divergence of its rows' labels from all rows' labels."""
    counts = presence.T @ targets
    overall_shares = (counts.sum(axis=0) + 1) / (counts.sum() + targets.shape[1])
    shares = (counts + 2 * overall_shares) / (counts.sum(axis=1, keepdims=True) + 2)
    return ((shares * np.log(shares / overall_shares)).sum(axis=1).clip(min=0) + 1e-4) ** 0.25


def _weighted_unit_rows(presence: Any, term_weights: np.ndarray) -> Any:
    """Multiply the columns of the sparse 0/1 matrix `presence` by `term_weights`, and scale each row to unit length."""
    features = presence.copy()
    lengths = np.sqrt(presence @ term_weights**2).clip(min=1e-6)
    features.data = term_weights[presence.indices] / np.repeat(lengths, np.diff(presence.indptr))
    return features


def _ridge(features: Any, targets: np.ndarray) -> np.ndarray:
    """Return the ridge coefficients (t, c) from the sparse `features` (rows, t) to the centred `targets` (rows, c).

    It takes a fixed number of conjugate-gradient steps on the dual problem, so that the cost is linear in the rows.
    """
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    squared_residual = (residual**2).sum(axis=0)
    for _ in range(_CONJUGATE_GRADIENT_STEPS):
        product = features @ (features.T @ direction) + _RIDGE_PENALTY * direction
        step = squared_residual / (direction * product).sum(axis=0).clip(min=1e-20)
        dual += step * direction
        residual -= step * product
        squared_residual, previous = (residual**2).sum(axis=0), squared_residual
        direction = residual + squared_residual / previous.clip(min=1e-20) * direction
    return features.T @ dual
