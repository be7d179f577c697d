"""The decision rule: from a model's scores to its answer. Pages, the API, the notebook and CI all decide here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from seal_runner.elementwise import FLOATS, Column, Elementwise
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import quote

DEFAULT_THRESHOLD = 0.5

# Scores that differ by less than this share are equal. The site stores float32, in which 0.7 is 0.69999999.
_PRECISION = 1e-6
# Added to a score that reaches its threshold, and taken from one that does not. It outweighs any probability.
_PRECEDENCE = 2.0


class AnswerKind(IntEnum):
    """What a model's answer amounts to. Analyses store these numbers."""

    LABELS = 0
    NO_PREDICTION = 1  # The model was never asked, or its file has a blank. The row is left out of every metric.
    ABSTAINED = 2  # It was less sure than the rule demands. This counts as not right.
    INVALID = 3  # It gave none of the labels, only a stray answer or a left-out label. This counts as wrong.

    @property
    def key(self) -> str:
        """Its name in the API."""
        return self.name.lower()


class ModelAnswer(NamedTuple):
    kind: AnswerKind
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class DecisionRule:
    """With ``multi_label``, the answer is every label that reaches its threshold, which is 0.5 by default.

    Otherwise it is the likeliest label, and a tie goes to the earliest of ``labels``. A label with a threshold is the
    answer when it reaches it, and otherwise gives way to the others. The model abstains when even its likeliest label
    is under ``abstain_below``.
    """

    labels: Sequence[str]
    multi_label: bool = False
    thresholds: Mapping[str, float] = field(default_factory=dict)
    abstain_below: float | None = None

    def check(self) -> None:
        """Refuse thresholds that a person gave and that make no sense."""
        if self.multi_label and self.abstain_below is not None:
            raise RunError("A model that gives several labels cannot abstain: it gives none. Raise its thresholds.")
        for label, threshold in self.thresholds.items():
            if label not in self.labels:
                raise RunError(f"A threshold names {quote(label)}, and the labels are {quote(self.labels, 300)}.")
            if not 0 <= threshold <= 1:
                raise RunError(f"The threshold of {quote(label)} must be a probability from 0 to 1, not {threshold:g}.")
        if self.abstain_below is not None and not 0 <= self.abstain_below <= 1:
            raise RunError(f"The threshold for abstaining must be from 0 to 1, not {self.abstain_below:g}.")

    def describe(self) -> str:
        """The thresholds that were set, in sentences. Empty if there are none."""
        sentences = [f"Thresholds: {list_thresholds(self.thresholds)}."] if self.thresholds else []
        if self.abstain_below:
            sentences.append(f"The model abstains below {self.abstain_below:g}.")
        return " ".join(sentences)

    def decide(self, prediction: Prediction) -> ModelAnswer:
        """The answer in one prediction, whose labels have been mapped."""
        if prediction.is_stray:
            return ModelAnswer(AnswerKind.INVALID)
        if prediction.chosen is not None and not self.multi_label:
            return ModelAnswer(AnswerKind.LABELS if prediction.chosen else AnswerKind.INVALID, prediction.chosen[:1])
        scores = prediction.scores
        if self.thresholds and not self.multi_label and len(self.labels) == 2 and len(scores) == 1:
            # A pipeline gives only its top score unless asked, and of two classes the other has the rest.
            scores = {**dict.fromkeys(self.labels, 1 - sum(scores.values())), **scores}
        kind, given = self.decide_columns(scores)
        return ModelAnswer(AnswerKind(kind), tuple(label for label, is_given in given.items() if is_given))

    def decide_columns(
        self, scores: Mapping[str, Column], ops: Elementwise = FLOATS
    ) -> tuple[Column, dict[str, Column]]:
        """Each row's ``AnswerKind``, and for each scored label whether it is in the answer. NaN is no prediction."""
        # Answers to questions have no list of labels.
        labels = [label for label in self.labels if label in scores] if self.labels else sorted(scores)
        total = sum(scores.values())
        kind = ops.where(total != total, AnswerKind.NO_PREDICTION, AnswerKind.LABELS)
        if self.multi_label:
            threshold_of = self.thresholds.get
            return kind, {label: reaches(scores[label], threshold_of(label, DEFAULT_THRESHOLD)) for label in labels}

        winner, best = -1, -2 * _PRECEDENCE
        for index, label in enumerate(labels):
            rank = scores[label]
            if label in self.thresholds:
                rank = rank + ops.where(reaches(rank, self.thresholds[label]), _PRECEDENCE, -_PRECEDENCE)
            wins = rank > best + _PRECISION * abs(best)
            winner, best = ops.where(wins, index, winner), ops.where(wins, rank, best)
        if self.abstain_below:
            sure = sum(reaches(scores[label], self.abstain_below) for label in labels)
            kind = ops.where((sure == 0) & (kind == AnswerKind.LABELS), AnswerKind.ABSTAINED, kind)
        kind = ops.where(total <= 0, AnswerKind.INVALID, kind)
        winner = ops.where(kind == AnswerKind.LABELS, winner, -1)
        return kind, {label: winner == index for index, label in enumerate(labels)}


def reaches(score: Column, threshold: float) -> Column:
    """Whether a score is at least the threshold. NaN never is."""
    return score >= threshold * (1 - _PRECISION)


class HasThresholds(Protocol):
    """A run, a build or a baseline."""

    @property
    def thresholds(self) -> Mapping[str, float]: ...

    @property
    def abstain_below(self) -> float | None: ...


def threshold_change(before: HasThresholds, after: HasThresholds, today: Callable[[str], str] = str) -> str:
    """Such as "none → spam from 0.3", or nothing if both decide alike. ``today`` gives a label's current name."""
    sides = [({today(k): p for k, p in one.thresholds.items()}, one.abstain_below or 0) for one in (before, after)]
    if sides[0] == sides[1]:
        return ""
    # Only a few are named, so those that differ come first.
    alike = sides[0][0].items() & sides[1][0].items()
    parts = (
        [list_thresholds(dict(sorted(own.items(), key=alike.__contains__))), f"no answer below {low:g}" if low else ""]
        for own, low in sides
    )
    return " → ".join(", ".join(filter(None, side)) or "none" for side in parts)


def list_thresholds(thresholds: Mapping[str, float]) -> str:
    pairs = [f"{label} from {threshold:g}" for label, threshold in thresholds.items()]
    return ", ".join(pairs[:5]) + (f" and {len(pairs) - 5} more" if len(pairs) > 5 else "")
