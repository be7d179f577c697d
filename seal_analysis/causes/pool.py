"""The training rows and the frame's rows as one table, and the reference models that are fitted to them.

The references are ridge regressions, one on embeddings and one on words. They show what can be learned from the data,
so an error that neither makes is the model's own.
"""

from functools import cached_property
from typing import Any

import numpy as np

from seal_analysis.causes.significance import Share
from seal_analysis.causes.training import Training
from seal_analysis.encoders import joined
from seal_analysis.frame import Frame
from seal_analysis.keywords import Terms, index_terms
from seal_analysis.linear_model import ridge
from seal_analysis.mislabels.neighbours import centred

_PENALTY = 1.0


class Pool:
    """m training rows, and then the frame's usable rows. All that is costly is worked out when first asked for."""

    def __init__(self, frame: Frame, training: Training | None) -> None:
        self.frame, self.training = frame, training
        self.frame_rows = np.flatnonzero(frame.outcomes.usable)
        self.truth = frame.outcomes.truth[self.frame_rows]
        if training:
            self.truth = np.vstack([training.truth, self.truth])
        self.training_count = len(self.truth) - len(self.frame_rows)
        self.in_training = np.arange(len(self.truth)) < self.training_count

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """Where some usable rows of the frame stand in the pool."""
        return self.training_count + np.searchsorted(self.frame_rows, rows)

    def in_frame(self, positions: np.ndarray) -> np.ndarray:
        """The inverse of `positions`."""
        return self.frame_rows[positions - self.training_count]

    def shares(self, marks: np.ndarray) -> tuple[Share, Share]:
        """The shares of the training rows, and of the frame's, that are marked."""
        return Share.of(marks[self.in_training]), Share.of(marks[~self.in_training])

    @cached_property
    def vectors(self) -> np.ndarray:
        if not self.training:
            return centred(self.frame.embeddings[self.frame_rows])
        return centred(np.vstack([self.training.embeddings, self.training.frame_embeddings[self.frame_rows]]))

    @cached_property
    def texts(self) -> list[str]:
        training_texts = map(joined, self.training.inputs if self.training else ())
        return [*training_texts, *(self.frame.texts[row] for row in self.frame_rows)]

    @cached_property
    def terms(self) -> Terms:
        return index_terms(self.texts)

    def holds(self, term: int) -> np.ndarray:
        """Mark the rows that hold one of `terms`."""
        return self.terms.matrix[:, term].toarray().ravel() > 0

    @cached_property
    def by_training(self) -> "EmbeddingFit":
        return EmbeddingFit(self.vectors, self.truth, slice(self.training_count))

    @cached_property
    def by_frame(self) -> "EmbeddingFit":
        return EmbeddingFit(self.vectors, self.truth, slice(self.training_count, None))

    @cached_property
    def by_words(self) -> "WordFit":
        return WordFit(self.terms, self.truth[: self.training_count])


class EmbeddingFit:
    """Ridge regression of `truth` (p, c) on `vectors` (p, d), fitted to the rows `own`.

    `scores` (p, c) are all out of sample: a fitted row has its exact leave-one-out score (Allen's PRESS, 1974).
    """

    def __init__(self, vectors: np.ndarray, truth: np.ndarray, own: slice) -> None:
        self.vectors, self.truth = vectors, truth
        features, targets = self._features(own), truth[own].astype(np.float32)
        self._gram = features.T @ features + _PENALTY * np.eye(features.shape[1], dtype=np.float32)
        self._moments = features.T @ targets
        inverse = np.linalg.inv(self._gram)
        coefficients = inverse @ self._moments
        leverage = np.einsum("ij,ij->i", features @ inverse, features)[:, None]
        self.scores = vectors @ coefficients[:-1] + coefficients[-1]
        self.scores[own] = (self.scores[own] - leverage * targets) / (1 - leverage)

    def scores_without(self, left_out: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Score `rows` by a fit that never saw the fitted rows `left_out`."""
        features = self._features(left_out)
        moments = self._moments - features.T @ self.truth[left_out].astype(np.float32)
        return self._features(rows) @ np.linalg.solve(self._gram - features.T @ features, moments)

    def _features(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.pad(self.vectors[rows], ((0, 0), (0, 1)), constant_values=1)


class WordFit:
    """Ridge regression on TF-IDF, fitted to the first rows, whose labels are `truth`. Their `scores` are in sample."""

    def __init__(self, terms: Terms, truth: np.ndarray) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        # A last, empty column stands in for the words when no text has any.
        presence = terms.matrix.copy()
        presence.resize(presence.shape[0], presence.shape[1] + 1)
        self._weights: Any = TfidfTransformer().fit_transform(presence)
        mean, no_embeddings = truth.mean(axis=0, dtype=np.float32), np.zeros((len(truth), 0), np.float32)
        self._coefficients, _ = ridge(self._weights[: len(truth)], no_embeddings, truth - mean)
        self.scores: np.ndarray = self._weights @ self._coefficients + mean

    def scores_without(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Score `rows` as if they did not hold `terms`."""
        return self.scores[rows] - self._weights[rows][:, terms] @ self._coefficients[terms]
