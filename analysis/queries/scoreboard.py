"""Every model that was run on a version, scored against the single label and against any accepted label."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from analysis.models.runs import ModelRun, RunState
from analysis.queries.runs import probabilities
from seal_analysis.outcomes import label_matrix
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.queries.tables import RowTable, load_table
from seal_runner.intervals import wilson


@dataclass(frozen=True)
class Score:
    right: int
    accuracy: float
    low: float
    high: float
    # How much of the way from a random guess to a perfect score; None where a guess cannot miss.
    above_chance: float | None


@dataclass(frozen=True)
class Guess:
    """What no model at all would score: a label drawn at random, and the one label that is right most often."""

    chance: float
    commonest: str
    commonest_accuracy: float


@dataclass(frozen=True)
class Entrant:
    run: ModelRun
    answers: list[str]
    single: Score
    any: Score


@dataclass(frozen=True)
class Scoreboard:
    """The lists, and each entrant's answers, run parallel to `rows`."""

    table: RowTable
    rows: list[int]
    singles: list[str]
    accepted: list[list[str]]
    gold_only: bool
    gold_rows: int
    labelled_rows: int
    entrants: list[Entrant]
    single_guess: Guess | None = None
    any_guess: Guess | None = None

    @property
    def labels_per_row(self) -> float | None:
        return sum(map(len, self.accepted)) / len(self.rows) if self.rows else None


def scoreboard(version: DatasetVersion, everything: bool = False) -> Scoreboard:
    """On the rows with a gold label; on all labelled rows if asked, or if none has one. Labels match whole."""
    table = load_table(version)
    labelled = [row for row, labels in enumerate(table.scored_labels) if labels]
    gold = [row for row in labelled if table.statuses[row] == GoldStatus.LABELLED]
    gold_only = bool(gold) and not everything
    rows = gold if gold_only else labelled
    accepted = [table.labels[row] or [] for row in rows]
    singles = _single_labels(version, table, rows)
    common = table, rows, singles, accepted, gold_only, len(gold), len(labelled)
    if not rows:
        return Scoreboard(*common, [])

    names, active = version.project.label_names(), version.project.active_label_names()
    truths = [label_matrix([[label] for label in singles], names), label_matrix(accepted, names)]
    guesses = [_guess(truth, names, np.isin(names, active) | truth.any(axis=0)) for truth in truths]
    entrants = []
    for run in version.runs.filter(state=RunState.DONE).select_related("project", "scores"):
        top = probabilities(run)[1][rows].argmax(axis=1)
        single, any_ = (_score(t[np.arange(len(rows)), top], g.chance) for t, g in zip(truths, guesses, strict=True))
        entrants.append(Entrant(run, [names[index] for index in top], single, any_))
    entrants.sort(key=lambda entrant: (-entrant.any.right, -entrant.single.right))
    return Scoreboard(*common, entrants, *guesses)


def _single_labels(version: DatasetVersion, table: RowTable, rows: Iterable[int]) -> list[str]:
    """The file's label where it gave exactly one; else the accepted label that the team gave most; else the first."""
    decisions = GoldDecision.objects.filter(item__rows__version=version, details__has_key="single").order_by("pk")
    most_given = {item: details["single"] for item, details in decisions.values_list("item", "details")}
    singles = []
    for row in rows:
        given, accepted, favourite = (
            table.given[row] or [],
            table.labels[row] or [],
            most_given.get(table.item_ids[row]),
        )
        singles.append(given[0] if len(given) == 1 else favourite if favourite in accepted else accepted[0])
    return singles


def _guess(truth: np.ndarray, names: list[str], in_use: np.ndarray) -> Guess:
    hits = truth.mean(axis=0)
    return Guess(float(hits[in_use].mean()), names[hits.argmax()], float(hits.max()))


def _score(hits: np.ndarray, chance: float) -> Score:
    right, accuracy = int(hits.sum()), float(hits.mean())
    return Score(right, accuracy, *wilson(right, len(hits)), (accuracy - chance) / (1 - chance) if chance < 1 else None)
