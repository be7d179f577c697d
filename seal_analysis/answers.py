"""A model's answers for many rows at once, by the runner's own label mapping and decision rule."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from seal_platform.errors import BadInput
from seal_runner.decision import DEFAULT_THRESHOLD, AnswerKind, DecisionRule
from seal_runner.mapping import LabelMapping, map_scores
from seal_runner.predictions import Prediction


@dataclass(frozen=True, kw_only=True)
class Answers:
    """One entry for each of n rows; matrices have a column for each of the c `labels`."""

    labels: tuple[str, ...]
    multi_label: bool
    scores: np.ndarray  # float32 (n, c), as CI sees them: 0 for a label that the model lacks, NaN for no prediction
    kinds: np.ndarray  # int8 (n,): an AnswerKind
    given: np.ndarray  # bool (n, c): the labels of the answer
    reachable: np.ndarray  # bool (c,): the labels that the model can give
    thresholds: np.ndarray  # (c,): each label's own threshold, or 0.5 where it has none

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: Sequence[int] | np.ndarray) -> "Answers":
        return replace(self, scores=self.scores[rows], kinds=self.kinds[rows], given=self.given[rows])

    def under(self, rule: DecisionRule) -> "Answers":
        """The same scores, decided by another rule over the same labels."""
        reachable = list(compress(self.labels, self.reachable))
        mapping = {label: label for label in reachable}
        again = read_answers(self.scores[:, self.reachable], rule, model_labels=reachable, mapping=mapping)
        is_invalid = self.kinds == AnswerKind.INVALID
        return replace(
            again, kinds=np.where(is_invalid, self.kinds, again.kinds), given=again.given & ~is_invalid[:, None]
        )

    @property
    def has_prediction(self) -> np.ndarray:
        return self.kinds != AnswerKind.NO_PREDICTION

    @cached_property
    def probabilities(self) -> np.ndarray:
        """float32 (n, c): the scores, scaled to add up to 1 unless the labels are independent.

        An invalid answer has no preference among the labels that the model can give.
        """
        if self.multi_label:
            return self.scores
        scores = np.where((self.kinds == AnswerKind.INVALID)[:, None], self.reachable, self.scores)
        return scores / scores.sum(axis=1, keepdims=True).clip(1e-30)

    @property
    def centred(self) -> np.ndarray:
        """float64 (n, c): the probabilities with each label's odds scaled so that its threshold lies at one half.

        Losses are taken on these, so that the rows with the highest loss are the errors under any threshold.
        """
        probabilities = self.probabilities.astype(np.float64)
        if (self.thresholds == DEFAULT_THRESHOLD).all():
            return probabilities
        thresholds = self.thresholds.clip(1e-6, 1 - 1e-6)
        scaled = probabilities * (1 - thresholds) / thresholds
        return scaled / (scaled + 1 - probabilities if self.multi_label else scaled.sum(axis=1, keepdims=True))


def read_answers(
    scores: np.ndarray,
    rule: DecisionRule,
    *,
    model_labels: Sequence[str] = (),
    mapping: LabelMapping | None = None,
    strays: Collection[str] = (),
) -> Answers:
    """Decide on `scores` (n, m), whose columns are the `model_labels`. With no mapping, they are the rule's labels.

    A row that holds NaN has no prediction. One that gives no label, only some of the `strays`, is invalid.
    """
    if mapping is None:
        model_labels, mapping = rule.labels, {label: label for label in rule.labels}
    if scores.ndim != 2 or scores.shape[1] != len(model_labels) or not len(model_labels):
        raise BadInput(f"Expected probabilities for {len(model_labels)} labels a row, but got {scores.shape}.")
    if len(outside := np.flatnonzero(((scores < -0.01) | (scores > 1.01)).any(axis=1))):
        raise BadInput(f"Row {outside[0]} has a probability that is not between 0 and 1.")
    own = scores.astype(np.float32, order="F").clip(0, 1)
    blank = np.isnan(own).any(axis=1)
    own[blank] = np.nan
    columns = map_scores(dict(zip(model_labels, own.T, strict=True)), mapping, multi_label=rule.multi_label, ops=np)
    kinds, is_given = rule.decide_columns(columns, ops=np)
    mapped = np.zeros((len(scores), len(rule.labels)), np.float32)
    given = np.zeros(mapped.shape, bool)
    for index, label in enumerate(rule.labels):
        if label in columns:
            mapped[:, index], given[:, index] = np.minimum(columns[label], 1), is_given[label]
    kinds = np.broadcast_to(kinds, len(scores)).astype(np.int8)
    if unmapped := [index for index, label in enumerate(model_labels) if label in strays and mapping[label] is None]:
        is_invalid = (own[:, unmapped] > 0).any(axis=1) & ~mapped.any(axis=1)
        kinds[is_invalid], given[is_invalid] = AnswerKind.INVALID, False
    mapped[blank], kinds[blank] = np.nan, AnswerKind.NO_PREDICTION
    return Answers(
        labels=tuple(rule.labels),
        multi_label=rule.multi_label,
        scores=mapped,
        kinds=kinds,
        given=given,
        reachable=np.array([label in columns for label in rule.labels]),
        thresholds=np.array([rule.thresholds.get(label, DEFAULT_THRESHOLD) for label in rule.labels]),
    )


def score_matrix(predictions: Sequence[Prediction], labels: Sequence[str] = ()) -> tuple[list[str], np.ndarray]:
    """The model's `labels`, or else those that it gave, and its scores as float32 (predictions, labels)."""
    names = list(labels or dict.fromkeys(label for one in predictions for label in one.scores))
    scores = [[one.scores.get(label, 0.0) for label in names] for one in predictions]
    return names, np.array(scores, np.float32).reshape(len(predictions), len(names))
