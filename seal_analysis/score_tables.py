"""A model's predictions as a matrix under its own labels, and which of those are only stray answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from seal_analysis.answers import score_matrix
from seal_runner.predictions import Prediction
from seal_runner.strays import answer_columns, find_strays, name_predictions


@dataclass(frozen=True)
class ScoreTable:
    labels: Sequence[str]
    values: np.ndarray  # (rows, labels). NaN is no prediction
    # For the labels that came as bare answers and never with a probability: how many rows got each.
    counts: dict[str, int] = field(default_factory=dict)
    labels_only: bool = False
    # The model named its labels before it answered, so no other answer can be a class.
    is_declared: bool = False

    @property
    def unpredicted(self) -> int:
        return int(np.isnan(self.values).any(axis=1).sum())

    @property
    def unused(self) -> list[str]:
        """The labels that have a column only because the data has them."""
        return [label for label, count in self.counts.items() if not count]

    def strays(self, data_labels: Sequence[str], *, prompted: bool = False) -> dict[str, int]:
        """See `find_strays`."""
        answers = len(self.values) - self.unpredicted
        return find_strays(self.counts, data_labels, answers=answers, prompted=prompted or self.is_declared)


def tabulate(
    predictions: Sequence[Prediction | None],
    data_labels: Sequence[str],
    declared: Sequence[str] = (),
    kept: Iterable[str] = (),
    *,
    multi_label: bool = False,
) -> ScoreTable:
    """A row for each prediction, where None is a row that the model was not asked about.

    `declared` are the labels that the model is known to have, and `kept` the answers that a person has mapped.
    """
    asked = [one is not None for one in predictions]
    given = [one for one in predictions if one is not None]
    named, counts = name_predictions(given, declared or data_labels, multi_label=multi_label, kept=kept)
    labels = list(dict.fromkeys([*declared, *(label for one in named if one.chosen is None for label in one.scores)]))
    counts = {answer: count for answer, count in counts.items() if answer not in labels}
    if not labels:
        counts = {answer: counts.get(answer, 0) for answer in answer_columns(counts, data_labels)}
    labels += counts
    values = np.full((len(predictions), len(labels)), np.nan, np.float32)
    values[asked] = score_matrix(named, labels)[1]
    labels_only = all(one.chosen is not None for one in named)
    return ScoreTable(labels, values, counts, labels_only=labels_only, is_declared=bool(declared))


def table_of_file(labels: Sequence[str], values: np.ndarray, *, labels_only: bool) -> ScoreTable:
    """Scores as a file's reader lays them out, where a stray answer shares no probability with any label."""
    given = values > 0
    is_bare = np.ones(len(labels), bool)
    if not labels_only:
        is_shared = (given & (values < values.max(axis=1, keepdims=True))).any(axis=1) | given.all(axis=1)
        has_fractions = (given & (values < 1)).any()
        is_bare = has_fractions & given.any(axis=0) & ~given[is_shared].any(axis=0)
    counts = dict(compress(zip(labels, given.sum(axis=0).tolist(), strict=True), is_bare))
    return ScoreTable(labels, values, counts, labels_only)
