"""A stand-in classifier for data that comes with no model: every row is predicted by a fit that never saw it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from seal_analysis.encoders import TERM_PATTERN, joined
from seal_analysis.outcomes import LabelSets, label_matrix
from seal_platform.errors import BadInput
from seal_runner.adapters.tokens import Input

FOLDS = 5
RIDGE_PENALTY = 1.5
MOST_TERMS = 100_000
MOST_STEPS = 30
TOO_FEW_LABELS = (
    "The linear model learns from the file's labels, and needs rows of at least two different labels. "
    "Run a model, or add a label column or probability columns named p_<label>."
)


def predict_from_labels(
    inputs: Sequence[Input],
    label_sets: LabelSets,
    labels: Sequence[str],
    *,
    multi_label: bool,
    embeddings: np.ndarray | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """`cross_validated` for each row's list of labels. An empty list teaches only a multi-label model."""
    return cross_validated(
        inputs,
        label_matrix(label_sets, labels),
        labelled=np.array([names is not None and (multi_label or bool(names)) for names in label_sets]),
        multi_label=multi_label,
        embeddings=embeddings,
        on_progress=on_progress,
    )


def predict_from_training(
    inputs: Sequence[Input],
    training_inputs: Sequence[Input],
    targets: np.ndarray,
    *,
    multi_label: bool = False,
    embeddings: tuple[np.ndarray, np.ndarray] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """Fit the model of `cross_validated` to m training rows, and return float32 probabilities (n, c) for `inputs`.

    `targets` is bool (m, c). `embeddings` are those of the inputs (n, d) and of the training rows (m, d).
    """
    count = len(training_inputs)
    return cross_validated(
        [*training_inputs, *inputs],
        np.vstack([targets, np.zeros((len(inputs), targets.shape[1]), dtype=bool)]),
        labelled=np.append(targets.any(axis=1) | multi_label, np.zeros(len(inputs), dtype=bool)),
        multi_label=multi_label,
        embeddings=None if embeddings is None else np.vstack(embeddings[::-1]),
        fitted_on=count,
        on_progress=on_progress,
    )[count:]


def cross_validated(
    inputs: Sequence[Input],
    targets: np.ndarray,
    *,
    labelled: np.ndarray | None = None,
    multi_label: bool = False,
    embeddings: np.ndarray | None = None,
    seed: int = 0,
    fitted_on: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """Predict every row from a linear model that was fitted without it, and return float32 probabilities (n, c).

    Ridge regression on TF-IDF words and word pairs fits all labels at once. A logistic link, fitted to the held-out
    scores, makes them probabilities. Copies of a text share a fold, so that none gives another's label away.

    Args:
        inputs: n texts, or pairs of texts.
        targets: bool (n, c), the labels of each row.
        labelled: bool (n,). Other rows are predicted but not trained on. By default it is the rows that have a label.
        multi_label: treat each label as a yes or no of its own.
        embeddings: (n, d), further features.
        seed: decides the folds.
        fitted_on: the rows from this one on are in no fold. A last fit, to all the rows before it, predicts them.
        on_progress: called after each fold, with the number done and the number in all.
    """
    if labelled is None:
        labelled = np.asarray(targets.any(axis=1) | multi_label)
    if labelled.sum() < 2 or targets.shape[1] < (1 if multi_label else 2):
        raise BadInput(TOO_FEW_LABELS)
    texts = [joined(item) for item in inputs]
    words = tfidf_features(texts)
    dense = np.zeros((len(texts), 0), np.float32) if embeddings is None else embeddings.astype(np.float32, copy=False)
    soft_targets = targets.astype(np.float32)
    if not multi_label:
        soft_targets /= np.maximum(soft_targets.sum(axis=1, keepdims=True), 1)
    folds = _grouped_folds(texts, targets, seed)
    scores = np.zeros_like(soft_targets)
    fits = FOLDS
    if fitted_on is not None:
        folds[fitted_on:], fits = FOLDS, FOLDS + 1
    for fold in range(fits):
        held_out, train = folds == fold, (folds != fold) & labelled
        if held_out.any() and train.any():
            mean = soft_targets[train].mean(axis=0)
            word_coefficients, dense_coefficients = ridge(words[train], dense[train], soft_targets[train] - mean)
            scores[held_out] = words[held_out] @ word_coefficients + dense[held_out] @ dense_coefficients + mean
        if on_progress:
            on_progress(fold + 1, fits)
    return (sigmoid_link if multi_label else softmax_link)(scores, soft_targets, labelled).astype(np.float32)


def tfidf_features(texts: list[str]) -> Any:
    """Build the sparse TF-IDF matrix (n, terms) of the words and word pairs that at least two texts hold."""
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
    document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(document_frequency >= 2)
    if not len(shared):
        return sparse.csr_matrix((len(texts), 1), dtype=np.float32)
    kept = np.sort(shared[np.argsort(-document_frequency[shared], kind="stable")[:MOST_TERMS]])
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, kept])


def _grouped_folds(texts: list[str], targets: np.ndarray, seed: int) -> np.ndarray:
    """Assign each row a fold (n,). Copies of a text stay together, and even a rare label is spread over the folds."""
    first_row: dict[str, int] = {}
    first_copy = np.array([first_row.setdefault(text, row) for row, text in enumerate(texts)])
    distinct = np.random.default_rng(seed).permutation(np.unique(first_copy))
    distinct = distinct[np.argsort(targets[distinct].argmax(axis=1), kind="stable")]
    folds = np.empty(len(texts), int)
    folds[distinct] = np.arange(len(distinct)) % FOLDS
    return folds[first_copy]


def ridge(words: Any, dense: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ridge coefficients of the sparse `words` and of the `dense` features, for the centred `targets`.

    It runs conjugate gradients on the dual problem for all labels together; scikit-learn solves them one at a time.
    """
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    squared_residual = initial = (residual**2).sum(axis=0)
    for _ in range(MOST_STEPS):
        if (squared_residual <= 1e-4 * initial).all():
            break
        product = words @ (words.T @ direction) + dense @ (dense.T @ direction) + RIDGE_PENALTY * direction
        step = squared_residual / np.maximum((direction * product).sum(axis=0), 1e-20)
        dual += step * direction
        residual -= step * product
        squared_residual, previous = (residual**2).sum(axis=0), squared_residual
        direction = residual + squared_residual / np.maximum(previous, 1e-20) * direction
    return words.T @ dual, dense.T @ dual


def softmax_link(scores: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Turn `scores` (n, c) into probabilities that sum to 1, by temperature scaling (Guo et al., 2017)."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax, softmax

    labelled_scores, smoothed = scores[labelled], targets[labelled]
    # A little doubt in the targets keeps the scale finite on data that is classified perfectly.
    smoothed = smoothed + 1 / (len(smoothed) * smoothed.shape[1])
    fitted = minimize_scalar(
        lambda scale: -(smoothed * log_softmax(scale * labelled_scores, axis=1)).sum(dtype=float),
        bounds=(0.5, 40),
        options={"xatol": 0.02},
    )
    return softmax(fitted.x * scores, axis=1)


def sigmoid_link(scores: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Turn each column of `scores` (n, c) into probabilities, by Platt scaling (Platt, 1999)."""
    from sklearn.linear_model import LogisticRegression

    probabilities = np.empty_like(scores)
    for label, truth in enumerate(targets[labelled].T):
        if truth.min() == truth.max():
            probabilities[:, label] = (truth.sum() + 0.5) / (len(truth) + 1)
        else:
            link = LogisticRegression(C=30).fit(scores[labelled, label, None], truth)
            probabilities[:, label] = link.predict_proba(scores[:, label, None])[:, 1]
    return probabilities
