"""Every model that was run on a version, scored against the single label and against any accepted label."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from analysis.models.runs import ModelRun, RunState
from analysis.queries.batches import batch_of
from analysis.queries.runs import answers_of, describe_thresholds
from seal_analysis.answers import Answers
from seal_analysis.outcomes import LabelSets, judge_answers, label_matrix
from seal_analysis.scores import count
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.corpus.queries.tables import RowTable, load_table, most_given_labels
from seal_platform.projects.models import Mode
from seal_platform.projects.queries.splits import split_parts
from seal_runner.decision import AnswerKind, DecisionRule
from seal_runner.metrics import Counts, accuracy


@dataclass(frozen=True, kw_only=True)
class Score:
    """Over the `rows` for which the model has a prediction. With none, the figures are None."""

    rows: int
    right: int
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    # How much of the way from a random guess to a perfect score; None where a guess cannot miss.
    above_chance: float | None = None


@dataclass(frozen=True)
class Guess:
    """What no model at all would score: a label drawn at random, and the one label that is right most often."""

    chance: float
    commonest: str
    commonest_accuracy: float


@dataclass(frozen=True, kw_only=True)
class Entrant:
    run: ModelRun
    # Its one answer on each of the board's rows. A multi-label model's is its top label.
    answers: Answers
    single: Score
    any: Score
    # As the Errors tab counts them, so for a multi-label model over all its labels.
    counts: Counts

    @property
    def thresholds(self) -> str:
        return describe_thresholds(self.run)

    def answer(self, index: int) -> tuple[AnswerKind, str]:
        """The kind of answer on one of the board's rows, and its label if it has one."""
        labels = np.flatnonzero(self.answers.given[index])
        return AnswerKind(self.answers.kinds[index]), self.answers.labels[labels[0]] if len(labels) else ""


@dataclass(frozen=True, kw_only=True)
class Scoreboard:
    """The lists, and each entrant's answers, run parallel to `rows`."""

    table: RowTable
    rows: list[int]
    singles: list[str]
    accepted: list[list[str]]
    gold_only: bool
    gold_rows: int
    labelled_rows: int
    # The rows that are left out because a sampled run has no prediction for them.
    unshared_rows: int
    # Of a partly labelled version: "batch" if the rows are a fair sample of it, or "chosen_rows". Otherwise "rows".
    speaks_for: str
    entrants: list[Entrant]
    single_guess: Guess | None
    any_guess: Guess | None

    @property
    def labels_per_row(self) -> float | None:
        return sum(map(len, self.accepted)) / len(self.rows) if self.rows else None

    def hardest_first(self) -> list[int]:
        """Places in `rows`, by how many of the models miss them."""
        misses = np.zeros(len(self.rows), int)
        for entrant in self.entrants:
            misses += judge_answers(entrant.answers, self.accepted, Mode.ANY).wrong
        return np.argsort(-misses, kind="stable").tolist()


def scoreboard(version: DatasetVersion, everything: bool = False, shared: bool = True) -> Scoreboard:
    """On the rows with a gold label; on all labelled rows if asked, or if none has one. Labels match whole.

    With `shared`, models are compared on those of the rows that every one of them answered, if there are any.
    Rows that were chosen for labelling, among others that have no label, count only if `everything` is asked for.
    """
    table = load_table(version)
    label_sets = table.scored_labels
    labelled = [row for row, labels in enumerate(label_sets) if labels]
    gold = [row for row in labelled if table.statuses[row] == GoldStatus.LABELLED]
    gold_only = bool(gold) and not everything
    rows = gold if gold_only else labelled
    runs = list(version.runs.filter(state=RunState.DONE).select_related("project", "scores")) if rows else []
    answered = [answers_of(run) for run in runs]
    in_all = np.ones(len(label_sets), bool)
    if shared and len(runs) > 1:
        in_all = np.logical_and.reduce([answers.has_prediction for answers in answered])
    if not in_all[rows].any():
        in_all[:] = True
    has_prediction = in_all & np.logical_or.reduce([answers.has_prediction for answers in answered], initial=not runs)
    fair, speaks_for = np.ones_like(in_all), "rows"
    if batch := batch_of(version, table, runs, has_prediction):
        speaks_for = "chosen_rows" if everything and batch.left_out.any() else "batch"
        if not everything:
            fair = batch.sample if batch.needs_estimate else ~batch.left_out
            gold = [row for row in gold if fair[row]]
            gold_only = bool(gold) and not batch.needs_estimate
            rows = gold if gold_only else [row for row in labelled if fair[row]]
    unshared_rows, rows = int((~in_all[rows]).sum()), [row for row in rows if in_all[row]]
    accepted = [table.labels[row] or [] for row in rows]
    singles = _single_labels(version, table, rows)
    single_sets = [[label] for label in singles]
    single_guess, any_guess = (_guess(version, truth) if rows else None for truth in (single_sets, accepted))
    left_out = ~(in_all & fair) | np.array(
        [gold_only and status != GoldStatus.LABELLED for status in table.statuses], bool
    )

    entrants = []
    for run, answers in zip(runs, answered, strict=True) if rows else ():
        top = answers[rows].under(DecisionRule(answers.labels)) if answers.multi_label else answers[rows]
        entrant = Entrant(
            run=run,
            answers=top,
            single=_score(top, single_sets, single_guess),
            any=_score(top, accepted, any_guess),
            counts=count(judge_answers(answers, label_sets, run.project.mode, left_out)),
        )
        entrants.append(entrant)
    entrants.sort(key=lambda entrant: (-(entrant.any.accuracy or 0), -(entrant.single.accuracy or 0)))
    return Scoreboard(
        table=table,
        rows=rows,
        singles=singles,
        accepted=accepted,
        gold_only=gold_only,
        gold_rows=len(gold),
        labelled_rows=len(labelled),
        unshared_rows=unshared_rows,
        speaks_for=speaks_for,
        entrants=entrants,
        single_guess=single_guess,
        any_guess=any_guess,
    )


def _single_labels(version: DatasetVersion, table: RowTable, rows: Iterable[int]) -> list[str]:
    """The file's label where it gave exactly one; else the accepted label that the team gave most; else the first.

    Where the file's label has been split, the part that the row accepts takes its place.
    """
    most_given = most_given_labels(version)
    parts: dict[str, set[str]] = defaultdict(set)
    for whole, part in reversed(split_parts(version.project)):
        parts[whole] |= {part, *parts[part]}
    singles = []
    for row in rows:
        given, accepted, favourite = (
            table.given[row] or [],
            table.labels[row] or [],
            most_given.get(table.item_ids[row]),
        )
        if len(given) != 1:
            singles.append(favourite if favourite in accepted else accepted[0])
        elif given[0] in accepted:
            singles.append(given[0])
        else:
            singles.append(next((label for label in accepted if label in parts[given[0]]), given[0]))
    return singles


def _guess(version: DatasetVersion, label_sets: LabelSets) -> Guess:
    names = version.project.label_names()
    hits = label_matrix(label_sets, names).mean(axis=0)
    in_use = np.isin(names, version.project.active_label_names()) | (hits > 0)
    return Guess(float(hits[in_use].mean()), names[hits.argmax()], float(hits.max()))


def _score(answers: Answers, label_sets: LabelSets, guess: Guess | None) -> Score:
    counts = count(judge_answers(answers, label_sets, Mode.ANY))
    if guess is None or (estimate := accuracy(counts)) is None:
        return Score(rows=0, right=0)
    return Score(
        rows=counts.rows,
        right=counts.right,
        accuracy=estimate.value,
        low=estimate.interval[0],
        high=estimate.interval[1],
        above_chance=(estimate.value - guess.chance) / (1 - guess.chance) if guess.chance < 1 else None,
    )
