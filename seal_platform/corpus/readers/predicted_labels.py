"""What the cells of a column of predicted labels mean, when some may hold a model's words in place of a label."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from seal_platform.corpus.readers.label_lists import RawLabel, as_list, split_at
from seal_platform.corpus.readers.vocabulary import Vocabulary
from seal_runner.labels import label_finder
from seal_runner.strays import answer_columns, find_strays, name_answers


class PredictedLabels(NamedTuple):
    # For each distinct cell, some of `columns`. None is no prediction.
    meaning: dict[RawLabel, set[str] | None]
    columns: list[str]
    strays: dict[str, int]


def read_predicted_labels(
    cells: Mapping[RawLabel, int], vocabulary: Vocabulary, labels: Sequence[str], multi_label: bool
) -> PredictedLabels:
    """`cells` gives the number of rows that hold each, and `labels` are the file's."""
    known = list(dict.fromkeys([*labels, *vocabulary.known_labels]))
    find = label_finder(known)
    said = {cell: _answers_in(cell, vocabulary, find, multi_label) for cell in cells}
    names = name_answers(_tally(said, cells), known, multi_label=multi_label)
    meaning = {
        cell: None if answers is None else {name for answer in answers if (name := names[answer]) is not None}
        for cell, answers in said.items()
    }
    counts = _tally(meaning, cells)
    if not counts:
        return PredictedLabels(meaning, [], {})
    in_use = [label for label in known if label in labels or label in counts]
    return PredictedLabels(meaning, answer_columns(counts, in_use or known), find_strays(counts, in_use or known))


def _answers_in(
    cell: RawLabel, vocabulary: Vocabulary, find: Callable[[str], str | None], multi_label: bool
) -> list[str] | None:
    answers = vocabulary.predicted(cell)
    if not answers or not isinstance(cell, str) or any(map(find, answers)) or as_list(cell) is not None:
        return answers
    if label := find(cell):
        return [label]
    # A model may join its labels with another mark than the data does. A sentence is not taken apart at its commas.
    parts = split_at(cell, "|;,") if multi_label else []
    if any(map(find, parts)):
        return parts
    return [cell] if len(answers) > 1 and cell.rstrip().endswith(tuple(".!?")) else answers


def _tally(answers: Mapping[RawLabel, Sequence[str] | set[str] | None], cells: Mapping[RawLabel, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, found in answers.items():
        counts.update(dict.fromkeys(found or (), cells[cell]))
    return counts
