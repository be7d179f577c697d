"""How a model did on each row: its loss, whether it was wrong, and what it mistook for what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seal_analysis.answers import Answers, read_answers
from seal_platform.errors import BadInput
from seal_runner.decision import AnswerKind, DecisionRule
from seal_runner.metrics import share_right

NO_LABEL = -1
UNCERTAIN_SHARE = 0.1
_SMALLEST_PROBABILITY = 1e-12

LabelSets = Sequence[Sequence[str] | None]


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """One entry for each of n rows; matrices have a column for each of the c `labels`.

    The error type of a row is the pair (`expected`, `got`) of label indices. The two are equal where the model is
    right. On a wrong multi-label row they are the worst missed and the worst extra label, and either can be NO_LABEL.
    So is `got` where the model abstained, or its answer was invalid or missing.
    """

    labels: tuple[str, ...]
    mode: str  # "single", "any" (any of the labels is a right answer) or "multi" (all that apply)
    truth: np.ndarray  # bool (n, c)
    predicted: np.ndarray  # bool (n, c)
    kinds: np.ndarray  # the AnswerKind of the model's answer
    confidence: np.ndarray  # the probability of the top label; for multi-label, of the least sure yes or no
    scored: np.ndarray  # bool: the row has a label and a prediction, and was not set aside
    usable: np.ndarray  # bool: the row has a loss. These are the scored rows or, with no labels, all not set aside
    wrong: np.ndarray  # bool: False where not scored
    loss: np.ndarray  # cross-entropy or, with no labels, the prediction's entropy. NaN where not usable
    expected: np.ndarray
    got: np.ndarray

    def __len__(self) -> int:
        return len(self.loss)

    @cached_property
    def labelled(self) -> bool:
        return bool(self.scored.any())

    @property
    def errors(self) -> int:
        return int(self.wrong.sum())

    @cached_property
    def weak(self) -> np.ndarray:
        """The rows to explain: the errors or, with no labels, the tenth on which the model is least sure."""
        return self.wrong if self.labelled else self.high_loss(1 - UNCERTAIN_SHARE)

    def accuracy(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        """Over the scored ones of `rows` (indices or a mask); None if there are none."""
        scored = int(self.scored[rows].sum())
        return share_right(scored, int(self.wrong[rows].sum()))

    def high_loss(self, quantile: float) -> np.ndarray:
        """A mask of the rows above the loss quantile, by rank, so that tied losses cannot swell or empty it."""
        mask = np.zeros(len(self), dtype=bool)
        mask[self.by_loss[: int(np.ceil(round(len(self.by_loss) * (1 - quantile), 6)))]] = True
        return mask

    @cached_property
    def by_loss(self) -> np.ndarray:
        """The usable rows, worst first."""
        rows = np.flatnonzero(self.usable)
        return rows[np.argsort(-self.loss[rows], kind="stable")]

    def label_name(self, index: int) -> str | None:
        return None if index == NO_LABEL else self.labels[index]

    def true_labels(self, row: int) -> list[str]:
        return [self.labels[index] for index in np.flatnonzero(self.truth[row])]

    def predicted_labels(self, row: int) -> list[str]:
        return [self.labels[index] for index in np.flatnonzero(self.predicted[row])]


def label_matrix(label_sets: LabelSets, labels: Sequence[str]) -> np.ndarray:
    """bool (n, c): which labels each row holds."""
    column = {label: index for index, label in enumerate(labels)}
    matrix = np.zeros((len(label_sets), len(labels)), dtype=bool)
    for row, names in enumerate(label_sets):
        for name in names or ():
            if name not in column:
                raise BadInput(f"Row {row} has the label “{name}”, for which the model gives no probability.")
            matrix[row, column[name]] = True
    return matrix


def is_wrong(predicted: np.ndarray, truth: np.ndarray, mode: str) -> np.ndarray:
    """bool (n,), from two bool (n, c). In "multi" mode every label must agree; otherwise any accepted one will do."""
    return (predicted != truth).any(axis=1) if mode == "multi" else ~(predicted & truth).any(axis=1)


def counted_truth(predicted: np.ndarray, truth: np.ndarray, scores: np.ndarray, mode: str) -> np.ndarray:
    """bool (n, c): the labels that each row counts for. Of an accepted set that is one, as `counted_label` chooses."""
    if mode == "multi":
        return truth
    label = np.where(is_wrong(predicted, truth, mode), _best(scores, truth), _best(scores, predicted))
    return label[:, None] == np.arange(truth.shape[1])


def compute_outcomes(
    probabilities: np.ndarray,
    label_sets: LabelSets,
    labels: Sequence[str],
    mode: str = "single",
    set_aside: np.ndarray | Sequence[bool] | None = None,
) -> Outcomes:
    """`judge_answers` for `probabilities` (n, c) that need no mapping and take the default thresholds."""
    answers = read_answers(probabilities, DecisionRule(labels, multi_label=mode == "multi"))
    return judge_answers(answers, label_sets, mode, set_aside)


def judge_answers(
    answers: Answers, label_sets: LabelSets, mode: str, set_aside: np.ndarray | Sequence[bool] | None = None
) -> Outcomes:
    """Set a model's answers against each row's labels.

    None is a row with no label. Outside "multi" mode several labels are an accepted set, and an empty list cannot be
    scored. `set_aside` marks the ambiguous and excluded rows, and a batch's `left_out`. They, and rows with no
    prediction, leave every score.
    """
    if len(answers) != len(label_sets):
        raise BadInput(f"There are predictions for {len(answers):,} rows, and labels for {len(label_sets):,}.")
    scores = np.nan_to_num(answers.centred)
    truth, predicted = label_matrix(label_sets, answers.labels), answers.given
    kept = answers.has_prediction if set_aside is None else answers.has_prediction & ~np.asarray(set_aside, dtype=bool)
    has_label = np.array([names is not None for names in label_sets], bool) if mode == "multi" else truth.any(axis=1)
    scored = kept & has_label
    wrong = scored & (is_wrong(predicted, truth, mode) | (answers.kinds == AnswerKind.INVALID))
    if mode == "multi":
        confidence = np.maximum(scores, 1 - scores).min(axis=1)
        loss = _surprise(np.where(truth, scores, 1 - scores)).sum(axis=1)
        # An invalid answer is an error even on a row that has no label, so it loses as much as a sure mistake does.
        loss = np.where(answers.kinds == AnswerKind.INVALID, np.maximum(loss, _surprise(np.zeros(1))), loss)
        expected = np.where(wrong, _best(-scores, truth & ~predicted), _best(scores, truth))
        got = np.where(wrong, _best(scores, predicted & ~truth), _best(scores, predicted))
    else:
        confidence = scores.max(axis=1)
        loss = _surprise((scores * truth).sum(axis=1))
        got = _best(scores, predicted)
        expected = _best(scores, counted_truth(predicted, truth, answers.scores, mode))
    usable = scored
    if not scored.any():
        usable, loss = kept, (scores * _surprise(scores)).sum(axis=1)
        if mode == "multi":
            loss += ((1 - scores) * _surprise(1 - scores)).sum(axis=1)
    return Outcomes(
        labels=answers.labels,
        mode=mode,
        truth=truth,
        predicted=predicted,
        kinds=answers.kinds,
        confidence=confidence,
        scored=scored,
        usable=usable,
        wrong=wrong,
        loss=np.where(usable, loss, np.nan),
        expected=np.where(scored, expected, NO_LABEL),
        got=got,
    )


def _surprise(probability: np.ndarray) -> np.ndarray:
    return np.abs(np.log(probability.clip(_SMALLEST_PROBABILITY, 1)))


def _best(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Each row's highest-scoring allowed column, or NO_LABEL."""
    return np.where(allowed.any(axis=1), np.where(allowed, scores, -np.inf).argmax(axis=1), NO_LABEL)
