"""A stand-in classifier for data that comes with no model: every row is predicted by a fit that never saw it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from seal_analysis.encoders import TERM_PATTERN, joined
from seal_platform.errors import BadInput
from seal_runner.adapters.tokens import Input

FOLDS = 5
PENALTY = 1.5
MOST_TERMS = 100_000
MOST_STEPS = 30
TOO_FEW_LABELS = (
    "The linear model learns from the file's labels, and needs rows of at least two different labels. "
    "Run a model, or add a label column or probability columns named p_<label>."
)


def cross_validated(
    inputs: Sequence[Input],
    targets: np.ndarray,
    *,
    labelled: np.ndarray | None = None,
    multi_label: bool = False,
    embeddings: np.ndarray | None = None,
    seed: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """Out-of-sample probabilities, (rows, labels), from `targets`, a boolean (rows, labels) matrix.

    Ridge regression on TF-IDF words and word pairs, and on `embeddings` if given, fits all labels at once; a logistic
    link fitted to the held-out scores makes them probabilities. Copies of a text share a fold, so none sees its twin.
    Rows outside `labelled` (by default, those with no label) are predicted and teach nothing.
    """
    if labelled is None:
        labelled = np.asarray(targets.any(axis=1) | multi_label)
    if labelled.sum() < 2 or targets.shape[1] < (1 if multi_label else 2):
        raise BadInput(TOO_FEW_LABELS)
    texts = [joined(item) for item in inputs]
    words = _word_weights(texts)
    dense = np.zeros((len(texts), 0), np.float32) if embeddings is None else embeddings.astype(np.float32, copy=False)
    wanted = targets.astype(np.float32)
    if not multi_label:
        wanted /= np.maximum(wanted.sum(axis=1, keepdims=True), 1)
    folds = _folds(texts, targets, seed)
    scores = np.zeros_like(wanted)
    for fold in range(FOLDS):
        held_out, taught = folds == fold, (folds != fold) & labelled
        if held_out.any() and taught.any():
            mean = wanted[taught].mean(axis=0)
            on_words, on_dense = _ridge(words[taught], dense[taught], wanted[taught] - mean)
            scores[held_out] = words[held_out] @ on_words + dense[held_out] @ on_dense + mean
        if on_progress:
            on_progress(fold + 1, FOLDS)
    return (_sigmoid_link if multi_label else _softmax_link)(scores, wanted, labelled).astype(np.float32)


def _word_weights(texts: list[str]) -> Any:
    from scipy import sparse
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    # Hashing keeps memory flat, where a vocabulary of every word pair would not.
    counts = HashingVectorizer(
        token_pattern=TERM_PATTERN,
        ngram_range=(1, 2),
        n_features=2**22,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    ).transform(texts)
    rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(rows_with >= 2)
    if not len(shared):
        return sparse.csr_matrix((len(texts), 1), dtype=np.float32)
    kept = np.sort(shared[np.argsort(-rows_with[shared], kind="stable")[:MOST_TERMS]])
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, kept])


def _folds(texts: list[str], targets: np.ndarray, seed: int) -> np.ndarray:
    """Distinct texts are dealt out label by label, so that even a rare label is spread over the folds."""
    first_row: dict[str, int] = {}
    twins = np.array([first_row.setdefault(text, row) for row, text in enumerate(texts)])
    distinct = np.random.default_rng(seed).permutation(np.unique(twins))
    distinct = distinct[np.argsort(targets[distinct].argmax(axis=1), kind="stable")]
    folds = np.empty(len(texts), int)
    folds[distinct] = np.arange(len(distinct)) % FOLDS
    return folds[twins]


def _ridge(words: Any, dense: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients on the dual problem, for all labels together; scikit-learn solves them one at a time."""
    dual, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    error = first_error = (residual**2).sum(axis=0)
    for _ in range(MOST_STEPS):
        if (error <= 1e-4 * first_error).all():
            break
        image = words @ (words.T @ direction) + dense @ (dense.T @ direction) + PENALTY * direction
        step = error / np.maximum((direction * image).sum(axis=0), 1e-20)
        dual += step * direction
        residual -= step * image
        error, previous = (residual**2).sum(axis=0), error
        direction = residual + error / np.maximum(previous, 1e-20) * direction
    return words.T @ dual, dense.T @ dual


def _softmax_link(scores: np.ndarray, wanted: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax, softmax

    known, truth = scores[labelled], wanted[labelled]
    # A little doubt in the targets keeps the scale finite on data that is classified perfectly.
    truth = truth + 1 / (len(truth) * truth.shape[1])
    fitted = minimize_scalar(
        lambda scale: -(truth * log_softmax(scale * known, axis=1)).sum(dtype=float),
        bounds=(0.5, 40),
        options={"xatol": 0.02},
    )
    return softmax(fitted.x * scores, axis=1)


def _sigmoid_link(scores: np.ndarray, wanted: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    probabilities = np.empty_like(scores)
    for label, truth in enumerate(wanted[labelled].T):
        if truth.min() == truth.max():
            probabilities[:, label] = (truth.sum() + 0.5) / (len(truth) + 1)
        else:
            link = LogisticRegression(C=30).fit(scores[labelled, label, None], truth)
            probabilities[:, label] = link.predict_proba(scores[:, label, None])[:, 1]
    return probabilities
