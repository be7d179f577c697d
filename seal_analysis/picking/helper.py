"""A second model, which knows what a sentence encoder knows, and so can tell where the first is probably wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_analysis.linear_model import sigmoid_link, softmax_link
from seal_runner.suite import Input

MOST_EXAMPLES = 4000
# The kernel falls by e to this power between two rows that are an average distance apart.
DECAY = 1.5
# The ridge penalty and the weight of the words: for labels that the text settles, and for noisy ones.
SETTINGS = ((0.1, 0.2), (1.0, 0.7))
_BLOCK = 2000


@dataclass(frozen=True)
class TrainingRows:
    """The m rows that the model learnt from."""

    inputs: Sequence[Input]
    truth: np.ndarray  # bool (m, c)
    embeddings: np.ndarray  # (m, d)
    all_label_counts: np.ndarray | None = None  # (c,), where these rows are only a sample

    @property
    def label_counts(self) -> np.ndarray:
        """How many training rows each label has."""
        return self.truth.sum(axis=0) if self.all_label_counts is None else self.all_label_counts


@dataclass(frozen=True)
class Features:
    """Some rows as unit vectors, of their words and of their meaning."""

    words: Any  # SciPy CSR (rows, terms)
    embeddings: np.ndarray  # float32 (rows, d)

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.words[rows], self.embeddings[rows])

    def cosines(self, other: "Features") -> tuple[np.ndarray, np.ndarray]:
        """Return the cosines (rows, other rows) of the words, and those of the embeddings."""
        return (self.words @ other.words.T).toarray(), self.embeddings @ other.embeddings.T


def choose_examples(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the numbers of at most `MOST_EXAMPLES` rows of `truth` (m, c), keeping more of a rare label's."""
    commonness = np.where(truth, truth.sum(axis=0), len(truth)).min(axis=1)
    return np.sort(np.argsort(rng.random(len(truth)) * np.sqrt(commonness))[:MOST_EXAMPLES])


def fit_helper(
    examples: Features, truth: np.ndarray, others: Features, *, multi_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities of each example, from a fit without it, and those of the `others`.

    The model is kernel ridge regression, with a Gaussian kernel on the embeddings plus a linear one on the words.
    Its leave-one-out scores have a closed form (Rasmussen and Williams, 2006, section 5.4.2). They choose among the
    `SETTINGS`, and fit the link from scores to probabilities.
    """
    targets = truth.astype(np.float32)
    if not multi_label:
        targets /= targets.sum(axis=1, keepdims=True)
    mean, own_cosines = targets.mean(axis=0), examples.cosines(examples)
    decay = DECAY / max(1 - float(own_cosines[1].mean()), 0.01)

    def kernel(cosines: tuple[np.ndarray, np.ndarray], word_weight: float) -> np.ndarray:
        return word_weight * cosines[0] + np.exp(decay * (cosines[1] - 1))

    fits = []
    for penalty, word_weight in SETTINGS:
        gram = kernel(own_cosines, word_weight)
        # Set, not added to, since an embedding of zeros is not even like itself.
        np.fill_diagonal(gram, 1 + word_weight + penalty)
        fits.append((*solve(gram, targets - mean), word_weight))
    dual, residuals, word_weight = min(fits, key=lambda fit: float((fit[1] ** 2).sum()))
    scores = [targets - residuals]
    for start in range(0, len(others), _BLOCK):
        scores.append(kernel(others[start : start + _BLOCK].cosines(examples), word_weight) @ dual + mean)
    link = sigmoid_link if multi_label else softmax_link
    probabilities = link(np.vstack(scores), targets, np.arange(len(examples))).astype(np.float32)
    return probabilities[: len(examples)], probabilities[len(examples) :]


def solve(gram: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the dual coefficients (m, c), and the leave-one-out residuals (m, c)."""
    from scipy.linalg import cholesky, lapack

    inverse_factor = lapack.strtri(cholesky(gram, lower=True), lower=True)[0]
    dual = inverse_factor.T @ (inverse_factor @ targets)
    return dual, dual / (inverse_factor**2).sum(axis=0)[:, None]
