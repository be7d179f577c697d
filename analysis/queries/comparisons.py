"""Two analysed runs side by side: overall, on each slice and on each label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Count, QuerySet

from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from analysis.queries.analyses import analyses_of, finished_analyses, missed_label_changes, without_rescored
from analysis.queries.batches import fair_outcomes
from analysis.queries.examples import Example, ExamplePages
from analysis.queries.frames import load_outcomes, load_probabilities
from analysis.queries.runs import missed_splits
from analysis.queries.slices import slices_of
from analysis.queries.targets import targets_between, versions_like
from seal_analysis import comparison
from seal_analysis.comparison import Change
from seal_platform.corpus.models.datasets import Row
from seal_platform.errors import BadInput
from seal_platform.projects.access import find
from seal_runner.decision import AnswerKind, threshold_change
from seal_runner.metrics import Counts
from seal_runner.significance import holm

SHOW = {"broken": "Broke", "fixed": "Fixed", "changed": "All changes"}


@dataclass(frozen=True)
class Group:
    key: str  # names it in an address: "slice:ID" or "label:NAME"
    name: str
    slice: Slice | None
    rows: np.ndarray  # in the later run
    change: Change
    p_value: float  # corrected for the number of groups
    work: tuple[str, ...] = ()  # for a target: what the team did about it

    @property
    def verdict(self) -> str:
        return comparison.verdict(self.change, self.p_value)


@dataclass(frozen=True)
class ChangedPrediction:
    example: Example
    before: list[str]
    answer_before: AnswerKind


def comparable(analysis: Analysis) -> QuerySet[Analysis]:
    return finished_analyses(analysis.project).exclude(pk=analysis.pk)


def worth_comparing(analysis: Analysis, chosen: str = "") -> list[Analysis]:
    """For a menu: those on its dataset or on much the same rows, each model once, and the `chosen` one's id."""
    version, others = analysis.version, list(comparable(analysis))
    elsewhere = {each.version for each in others if each.version.dataset_id != version.dataset_id}
    rows = Row.objects.filter(version__in=elsewhere, item__in=version.rows.values("item")).order_by()
    shared = dict(rows.values_list("version").annotate(Count("pk")))
    unlike = {each for each in elsewhere if 2 * shared.get(each.pk, 0) < min(each.row_count, version.row_count)}
    offered = without_rescored([analysis, *(each for each in others if each.version not in unlike)])
    return [each for each in others if each in offered or str(each.pk) == chosen]


def usual_earlier_run(analysis: Analysis) -> Analysis | None:
    """The run before this one on the same dataset, or on another with the same texts; failing that, the one after.

    A run on every row passes over those that only tried a sample.
    """
    others = comparable(analysis).filter(run__version__dataset=analysis.version.dataset_id)
    alike = comparable(analysis).filter(run__version__in=versions_like(analysis.version))
    choices = [others, alike] if analysis.run.sample_size else [others.filter(run__sample_size=None), others, alike]
    return next(filter(None, (each.filter(pk__lt=analysis.pk).first() for each in choices)), None) or others.last()


class RunComparison:
    """What changed from `earlier` to `later`, on the items that both hold."""

    def __init__(self, earlier: Analysis, later: Analysis) -> None:
        self.earlier, self.later = earlier, later
        self._before, self._after = load_outcomes(earlier), fair_outcomes(later, earlier.run)
        have_other_labels = self._before.labels != self._after.labels
        if have_other_labels and (stale := next(filter(missed_label_changes, (earlier, later)), None)):
            raise BadInput(
                f"The analysis of {stale.run} is from before a change to the labels. "
                "Compare the runs when it has been analysed again."
            )
        earlier_row = np.arange(len(self._after))
        if earlier.run.version_id != later.run.version_id:
            earlier_row = comparison.align(_items(earlier), _items(later))
        if not (earlier_row >= 0).any():
            raise BadInput(f"{earlier.version} and {later.version} have no text in common. Run both models on one.")
        self._rows = comparison.compare(self._before, self._after, earlier_row)
        self.overall = self._rows.on()
        if not self.overall.rows:
            raise BadInput(f"{earlier.run} and {later.run} have no row in common. Run both on the same sample.")
        self.verdict = comparison.verdict(self.overall, self.overall.p_value)
        # On a partly labelled batch only its random sample is judged.
        self.random_rows = self.overall.scored if later.batch and not later.labelled else None
        self.missed_splits = [label for label in missed_splits(earlier.run) if label not in missed_splits(later.run)]
        self.threshold_change = threshold_change(earlier.run, later.run)
        self.unmatched = len(self._after) - self.overall.rows

    @cached_property
    def counts(self) -> tuple[Counts, Counts]:
        """The earlier and the later run's confusion counts, on the same rows and labels."""
        probabilities = load_probabilities(self.earlier), load_probabilities(self.later)
        return comparison.count_both(self._before, self._after, self._rows, probabilities)

    @cached_property
    def groups(self) -> list[Group]:
        """The slices of both runs and the labels. Sure regressions come first, then sure gains."""
        candidates = [*self._slices(), *self._labels()]
        changes = [self._rows.on(rows) for *_, rows in candidates]
        p_values = holm([change.p_value for change in changes])
        groups = [Group(*each, change, p) for each, change, p in zip(candidates, changes, p_values, strict=True)]
        order = {"worse": 0, "better": 1, "unclear": 2}
        return sorted(
            (group for group in groups if group.change.rows),
            key=lambda group: (order[group.verdict], group.slice is None, group.change.p_value),
        )

    @cached_property
    def targets(self) -> list[Group]:
        """The slices that were worked on between the two runs, in the order in which that began."""
        found: dict[bytes, tuple[Slice, np.ndarray, list[str]]] = {}
        for each, work in targets_between(self.earlier, self.later).items():
            if self._rows.on(rows := self._target_rows(each)).scored:
                found.setdefault(rows.tobytes(), (each, rows, []))[2].extend(work)
        changes = [self._rows.on(rows) for _, rows, _ in found.values()]
        tests = zip(found.values(), changes, comparison.target_p_values(changes), strict=True)
        return [
            Group(f"target:{each.pk}", each.name, each, rows, change, p_value, tuple(dict.fromkeys(work)))
            for (each, rows, work), change, p_value in tests
        ]

    @cached_property
    def elsewhere(self) -> Group:
        """The rows that are in no target."""
        rows = np.setdiff1d(np.arange(len(self._after)), [row for target in self.targets for row in target.rows])
        change = self._rows.on(rows)
        return Group("elsewhere", "All other rows", None, rows, change, change.p_value)

    @cached_property
    def other_groups(self) -> list[Group]:
        """The `groups`, or where there are targets, the others in which something changed."""
        if not self.targets:
            return self.groups
        taken = {target.rows.tobytes() for target in self.targets}
        return [group for group in self.groups if group.change.changed and group.rows.tobytes() not in taken]

    def group(self, key: str) -> Group:
        if found := next((group for group in [*self.targets, self.elsewhere, *self.groups] if group.key == key), None):
            return found
        raise BadInput(f"“{key}” is not a slice or a label of this comparison.")

    def rows(self, show: str, group: str = "") -> np.ndarray:
        """Row numbers in the later run, worst first."""
        mask = {"broken": self._rows.broken, "fixed": self._rows.fixed, "changed": self._rows.changed}[show]
        rows = self.group(group).rows if group else np.arange(len(mask))
        rows = rows[mask[rows]]
        return rows[np.argsort(-self._after.loss[rows], kind="stable")]

    def with_earlier_answer(self, example: Example) -> ChangedPrediction:
        row = self._rows.earlier_row[example.row]
        return ChangedPrediction(example, self._before.predicted_labels(row), AnswerKind(self._before.kinds[row]))

    def _target_rows(self, target: Slice) -> np.ndarray:
        """Its rows in the later run. A confusion pair's errors cannot get worse, so its whole label stands in."""
        rows = np.array(target.rows, dtype=int)
        if target.only_errors:
            outcomes = load_outcomes(target.analysis)
            rows = np.flatnonzero(np.isin(outcomes.expected, outcomes.expected[rows]))
        if target.analysis.run.version_id == self.later.run.version_id:
            return np.sort(rows)
        return np.flatnonzero(np.isin(_items(self.later), np.array(_items(target.analysis))[rows]))

    def _slices(self) -> list[tuple[str, str, Slice | None, np.ndarray]]:
        """Unconfirmed ones that the search found are left out: they were unlucky, and any other model looks better."""
        by_rows: dict[bytes, tuple[str, str, Slice | None, np.ndarray]] = {}
        for analysis in (self.later, self.earlier):
            for each in slices_of(analysis):
                if each.only_errors or (each.kind == "label" and len(each.rule["labels"]) == 1):
                    continue
                if each.confirmed or each.created_by_id:
                    rows = np.sort(np.array(each.rows, dtype=int))
                    if analysis is self.earlier:
                        rows = np.flatnonzero(np.isin(self._rows.earlier_row, rows))
                    by_rows.setdefault(rows.tobytes(), (f"slice:{each.pk}", each.name, each, rows))
        return list(by_rows.values())

    def _labels(self) -> list[tuple[str, str, Slice | None, np.ndarray]]:
        return [
            (f"label:{label}", f"Labelled {label}", None, np.flatnonzero(holds))
            for label, holds in zip(self._after.labels, self._after.truth.T, strict=True)
            if holds.any()
        ]


def compare_with(analysis: Analysis, against: object) -> RunComparison:
    """`against` is an id that a person sent."""
    if str(against) == str(analysis.pk):
        raise BadInput("Choose another run: this one cannot be compared with itself.")
    return RunComparison(find(analyses_of(analysis.project), against), analysis)


class ChangedRowPages(ExamplePages):
    def __init__(self, runs: RunComparison, rows: np.ndarray) -> None:
        super().__init__(runs.later, rows)
        self.runs = runs

    def __getitem__(self, part: slice) -> list[Any]:
        return [self.runs.with_earlier_answer(each) for each in super().__getitem__(part)]


def _items(analysis: Analysis) -> list[int]:
    return list(analysis.version.rows.order_by("position").values_list("item_id", flat=True))
