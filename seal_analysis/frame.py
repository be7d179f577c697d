"""Everything that an analysis knows about its rows, in memory, and the one way to put it together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from seal_analysis.answers import Answers
from seal_analysis.keywords import Terms, index_terms, weigh_by_topic
from seal_analysis.outcomes import LabelSets, Outcomes, judge_answers

Input = str | tuple[str, str]


@dataclass
class Frame:
    """Row i of every field is row i of the file."""

    inputs: Sequence[Input]
    probabilities: np.ndarray  # (n, c), in the order of `outcomes.labels`
    outcomes: Outcomes  # against the effective labels
    embeddings: np.ndarray  # float32 (n, d), each row of unit length
    metadata: Sequence[Mapping[str, Any]] = ()  # a mapping for each row, or empty
    clusters: Sequence[np.ndarray] = field(default_factory=list)  # the rows of each of SEAL's clusters
    table: Any = None  # on the server, the corpus table that the rows came from

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def texts(self) -> list[str]:
        """Each input as one string; a pair's two texts are on separate lines."""
        return [text if isinstance(text, str) else "\n".join(text) for text in self.inputs]

    @cached_property
    def terms(self) -> Terms:
        """Built once and shared, because tokenising is the slowest step on a large file."""
        return weigh_by_topic(index_terms(self.texts), self.embeddings)


def build_frame(
    *,
    inputs: Sequence[Input],
    label_sets: LabelSets,
    mode: str,
    answers: Answers,
    embed: Callable[[], np.ndarray],
    metadata: Sequence[Mapping[str, Any]] = (),
    set_aside: np.ndarray | Sequence[bool] | None = None,
    on_scored: Callable[[Outcomes], None] | None = None,
) -> Frame:
    """Judge a model's `answers` against the rows' labels (see `judge_answers`), then embed the rows.

    `embed` gives unit vectors of shape (n, d). It can take minutes, so `on_scored` is told the outcomes first.
    """
    outcomes = judge_answers(answers, label_sets, mode, set_aside)
    if on_scored:
        on_scored(outcomes)
    # The methods expect numbers on every row, so a row with no prediction is given no preference.
    probabilities = np.nan_to_num(answers.probabilities, nan=1 / len(answers.labels))
    return Frame(inputs=inputs, probabilities=probabilities, outcomes=outcomes, embeddings=embed(), metadata=metadata)
