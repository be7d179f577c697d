"""A model's answers in a few bytes a row, whatever the number of labels, for listing and sorting rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from seal_analysis.answers import Answers
from seal_analysis.outcomes import LabelSets, judge_answers
from seal_runner.decision import AnswerKind


class RowAnswer(NamedTuple):
    kind: AnswerKind
    labels: list[str]
    # The probability of the likeliest of `labels`. None where it gave no label.
    confidence: float | None


@dataclass(frozen=True, kw_only=True)
class CompactAnswers:
    # One entry for each different answer.
    distinct: Answers
    codes: np.ndarray  # (n,): each row's place in `distinct`
    confidence: np.ndarray  # float32 (n,): NaN where it gave no label

    @classmethod
    def of(cls, answers: Answers) -> Self:
        packed = np.ascontiguousarray(np.column_stack([answers.kinds.view(np.uint8), np.packbits(answers.given, 1)]))
        _, first, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        top = np.where(answers.given, answers.probabilities, 0).max(axis=1)
        confidence = np.where(answers.given.any(axis=1), top, np.nan).astype(np.float32)
        return cls(distinct=answers[first], codes=codes.astype(np.int32), confidence=confidence)

    def label_sets(self) -> list[list[str] | None]:
        """The labels of each distinct answer. None where the model abstained, or gave no answer or an invalid one."""
        return [
            self._labels(code) if kind == AnswerKind.LABELS else None for code, kind in enumerate(self.distinct.kinds)
        ]

    def at(self, row: int) -> RowAnswer:
        code, confidence = self.codes[row], float(self.confidence[row])
        kind = AnswerKind(self.distinct.kinds[code])
        return RowAnswer(kind, self._labels(code), None if np.isnan(confidence) else confidence)

    def wrong(self, rows: Sequence[int] | np.ndarray, label_sets: LabelSets, mode: str) -> np.ndarray:
        """bool, for each of `rows` with its labels, as `judge_answers` has it. Each combination is judged once."""
        seen: dict[tuple[int, tuple[str, ...] | None], int] = {}
        pairs = zip(self.codes[rows].tolist(), label_sets, strict=True)
        places = [seen.setdefault((code, names if names is None else tuple(names)), len(seen)) for code, names in pairs]
        if not seen:
            return np.zeros(0, bool)
        outcomes = judge_answers(self.distinct[[code for code, _ in seen]], [names for _, names in seen], mode)
        return outcomes.wrong[places]

    def _labels(self, code: int) -> list[str]:
        return list(compress(self.distinct.labels, self.distinct.given[code]))
