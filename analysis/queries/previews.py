"""A few rows as an endpoint answered them, for someone who is writing its prompt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from analysis.chosen_model import ChosenModel
from seal_analysis.sampling import sample_rows
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.naming import Naming
from seal_runner.decision import DEFAULT_THRESHOLD
from seal_runner.labels import label_finder
from seal_runner.predictions import Prediction
from seal_runner.suite import Input

PREVIEW_ROWS = 5
# They are chosen among this many.
PREVIEW_POOL = 50


@dataclass(frozen=True)
class PreviewText:
    """`expected` is None where the text has no label."""

    input: Input
    expected: Sequence[str] | None

    @property
    def parts(self) -> Sequence[str]:
        return [self.input] if isinstance(self.input, str) else self.input


@dataclass(frozen=True)
class AnsweredText:
    example: PreviewText
    answer: Sequence[str] = ()
    probability: float | None = None
    # Whether everything in the answer is one of the labels. A service may have names of its own.
    is_label: bool = True
    is_right: bool | None = None


def first_examples(version: DatasetVersion, sample: int | None, seed: int) -> list[PreviewText]:
    """Among the sample's first rows, so that the run does not pay for their answers again."""
    positions = sample_rows(version.row_count, min(sample or PREVIEW_POOL, PREVIEW_POOL), seed)
    rows = {row.position: row for row in version.rows.filter(position__in=positions).select_related("item")}
    pool = [
        PreviewText((row.item.text, row.item.text_pair) if row.item.text_pair else row.item.text, row.effective_labels)
        for row in map(rows.__getitem__, positions)
    ]
    return across_labels(pool)


def across_labels(pool: Sequence[PreviewText]) -> list[PreviewText]:
    """The first few, taking each label in turn. On the commonest alone, a model that always gives it looks perfect."""
    by_label = defaultdict(list)
    for example in pool:
        by_label[tuple(example.expected or ())].append(example)
    return list(filter(None, chain.from_iterable(zip_longest(*by_label.values()))))[:PREVIEW_ROWS]


def answered(chosen: ChosenModel, example: PreviewText, prediction: Prediction, naming: Naming) -> AnsweredText:
    scores, find = prediction.scores, label_finder([*(dict(chosen.labels) | naming.former)])
    probability = None
    if prediction.chosen is not None:
        said = list(prediction.chosen)
    elif chosen.multi_label:
        said = [label for label, score in scores.items() if score >= DEFAULT_THRESHOLD]
    else:
        said, probability = [max(scores, key=scores.__getitem__)], max(scores.values())
    labels = [find(text) or text for text in said]
    if not all(map(find, said)):
        return AnsweredText(example, labels, probability, is_label=False)
    if example.expected is None:
        return AnsweredText(example, labels, probability)
    given, expected = set(map(naming.today, labels)), set(map(naming.today, example.expected))
    is_right = given == expected if chosen.multi_label else bool(given & expected)
    return AnsweredText(example, labels, probability, is_right=is_right)
