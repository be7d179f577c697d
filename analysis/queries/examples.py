"""An analysis's rows by loss: choosing them, and reading them with their texts."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from urllib.parse import urlencode

import numpy as np

from analysis.models.analyses import Analysis
from analysis.models.clusters import Cluster
from analysis.queries.frames import load_batch_rows, load_embeddings, load_outcomes, load_probabilities, load_terms
from analysis.queries.neighbours import TrainingRow, nearest_to
from seal_analysis.clustering import chosen_quantile, worst_first
from seal_analysis.keywords import phrase_mask
from seal_analysis.matching import matching_rows
from seal_analysis.outcomes import NO_LABEL, Outcomes
from seal_analysis.tokens import Token, over_represented
from seal_platform.corpus.models.items import Item
from seal_platform.errors import BadInput
from seal_platform.projects.access import find
from seal_runner.decision import AnswerKind

# Stands for "no label" on either side of a multi-label confusion, and for an abstention or an invalid answer.
NOTHING = "(nothing)"
SHOW = {"high": "High loss", "wrong": "Wrong", "all": "All rows"}


@dataclass(frozen=True)
class ExampleFilter:
    """As it stands in a page's address."""

    # A key of SHOW. With a cluster, "high" is its own rows, and the others choose among the rows that match it.
    show: str = "high"
    cluster: int | None = None
    expected: str = ""
    got: str = ""
    word: str = ""

    def as_query(self) -> str:
        return urlencode({name: value for name, value in asdict(self).items() if value})

    def __str__(self) -> str:
        parts = [self.expected and f"labelled {self.expected}", self.got and f"predicted {self.got}"]
        return ", ".join(filter(None, [SHOW[self.show], *parts, self.word and f"with “{self.word}”"]))


@dataclass(frozen=True)
class Example:
    row: int
    item: Item
    labels: list[str] | None  # as analysed; None where the row has none, or was set aside
    predicted: list[str]
    answer: AnswerKind
    probability: float | None  # of the top predicted label
    loss: float | None
    wrong: bool
    truncated: bool  # longer than the model reads
    cluster: Cluster | None
    nearest: list[TrainingRow]  # for an error, once the causes have been looked for


def filter_examples(analysis: Analysis, wanted: ExampleFilter) -> np.ndarray:
    """Row numbers, worst first."""
    outcomes = load_outcomes(analysis)
    known = load_batch_rows(analysis, outcomes)
    # Labelled rows that cannot speak for their batch have no loss, and come last.
    rows = np.concatenate([outcomes.by_loss, np.flatnonzero(known.labelled & ~outcomes.usable)])
    if wanted.cluster is not None:
        rows = np.array(find(analysis.clusters.all(), wanted.cluster).rows)
        if wanted.show != "high":
            rows = worst_first(next(matching_rows([rows], load_embeddings(analysis), outcomes.usable)), outcomes)
    elif wanted.show == "high":
        rows = rows[outcomes.high_loss(chosen_quantile(outcomes, analysis.cluster_options))[rows]]
    if wanted.show == "wrong":
        rows = rows[known.wrong[rows]]
    for name, indices in ((wanted.expected, outcomes.expected), (wanted.got, outcomes.got)):
        if name:
            rows = rows[indices[rows] == _label_index(outcomes, name)]
    if wanted.word:
        rows = rows[phrase_mask(load_terms(analysis), wanted.word)[rows]]
    return rows


def tokens_of(analysis: Analysis, rows: np.ndarray, top: int = 20) -> list[Token]:
    return over_represented(load_terms(analysis), rows, top)


def examples(analysis: Analysis, positions: Iterable[int]) -> list[Example]:
    """The rows with these numbers, in this order."""
    wanted = [int(position) for position in positions]
    outcomes, probabilities = load_outcomes(analysis), load_probabilities(analysis)
    check_rows(outcomes, wanted)
    rows = analysis.version.rows.filter(position__in=wanted).select_related("item")
    items = {row.position: row.item for row in rows}
    clusters = analysis.clusters.filter(dismissed=False).only("analysis", "name", "rows")
    cluster_of = {row: cluster for cluster in clusters for row in cluster.rows}
    truncated, nearest = set(analysis.run.truncated_rows), nearest_to(analysis, wanted)
    known = load_batch_rows(analysis, outcomes)
    return [
        Example(
            row=row,
            item=items[row],
            labels=outcomes.true_labels(row) if known.labelled[row] else None,
            predicted=outcomes.predicted_labels(row),
            answer=AnswerKind(outcomes.kinds[row]),
            probability=float(probabilities[row, outcomes.predicted[row]].max())
            if outcomes.predicted[row].any()
            else None,
            loss=float(outcomes.loss[row]) if outcomes.usable[row] else None,
            wrong=bool(known.wrong[row]),
            truncated=row in truncated,
            cluster=cluster_of.get(row),
            nearest=nearest.get(row, []),
        )
        for row in wanted
    ]


def check_rows(outcomes: Outcomes, rows: Iterable[int]) -> None:
    if outside := [row for row in rows if not 0 <= row < len(outcomes)]:
        raise BadInput(f"There is no row {outside[0]}: this analysis has rows 0 to {len(outcomes) - 1}.")


class ExamplePages:
    """Row numbers as a paginator wants them, so that only one page's texts are read."""

    def __init__(self, analysis: Analysis, rows: np.ndarray) -> None:
        self.analysis, self.rows = analysis, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> list[Example]:
        return examples(self.analysis, self.rows[part])


def _label_index(outcomes: Outcomes, name: str) -> int:
    if name in outcomes.labels:
        return outcomes.labels.index(name)
    if name != NOTHING:
        raise BadInput(f"“{name}” is not a label of this analysis.")
    return NO_LABEL
