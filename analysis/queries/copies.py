"""A version's copies and near-copies in datasets of another role, and what they do to a run's score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from analysis.models.analyses import Analysis
from analysis.models.copies import CopySearchParams
from analysis.models.runs import ModelRun
from analysis.queries.analyses import finished_analyses
from analysis.queries.frames import load_outcomes
from analysis.queries.training import current_training, training_versions
from seal_analysis.near_copies import NearCopy
from seal_platform.bulk import among, batched
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE
from seal_platform.corpus.queries.roles import versions_in_role
from seal_platform.corpus.queries.rows import EFFECTIVE_LABELS
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Job
from seal_platform.projects.access import find
from seal_platform.projects.models import Project
from seal_platform.web.tags import count, percent

# By a dataset's role, the roles in which its copies matter.
SEARCHED: dict[str, tuple[DatasetRole, ...]] = {
    DatasetRole.TEST: (DatasetRole.TRAINING,),
    DatasetRole.TRAFFIC: (DatasetRole.TRAINING, DatasetRole.TEST),
    DatasetRole.TRAINING: (),
}
FILTERS = {"exact": "Exact copies", "differing": "Labels differ"}


def versions_to_search(version: DatasetVersion, role: str, run: ModelRun | None = None) -> list[DatasetVersion]:
    """In training, those that the run's model learnt from, where that is known."""
    if role not in SEARCHED[version.dataset.role]:
        return []
    if run and run.learnt_elsewhere and role == DatasetRole.TRAINING:
        return []
    if role == DatasetRole.TRAINING:
        today = current_training(version)
        return (training_versions(run) if run and today else []) or today
    return [each for each in versions_in_role(version.project, DatasetRole.TEST) if each.has_pairs == version.has_pairs]


def wanted_searches(project: Project) -> set[tuple[int, int]]:
    """The ids of each version and the one to search in: for today's datasets, and for every analysis."""
    roles = (DatasetRole.TEST, DatasetRole.TRAFFIC)
    if not project.datasets.exclude(role=DatasetRole.TEST).exists():
        return set()
    subjects: list[tuple[DatasetVersion, ModelRun | None]]
    subjects = [(version, None) for role in roles for version in versions_in_role(project, role)]
    analysed = project.runs.filter(analysis__isnull=False, version__dataset__role__in=roles)
    subjects += [(run.version, run) for run in analysed.select_related("version__dataset__project")]
    return {
        (version.pk, other.pk)
        for version, run in subjects
        for role in SEARCHED[version.dataset.role]
        for other in versions_to_search(version, role, run)
    }


def search_job(project: Project) -> Job | None:
    return project.jobs.filter(kind=CopySearchParams.kind).order_by("-pk").first()


@dataclass(frozen=True)
class Effect:
    """A run's accuracy on the scored rows that have a near-copy, and on the rest."""

    scored: int
    accuracy: float
    accuracy_without: float | None


@dataclass(frozen=True)
class CopyPair:
    match: NearCopy
    other: DatasetVersion
    # Both rows have a label, and they are not the same.
    labels_differ: bool
    is_set_aside: bool


class Copies:
    """Each row's closest text among the datasets in `role`. The scores are those of `analysis`; the labels are live."""

    def __init__(
        self, version: DatasetVersion, role: str = DatasetRole.TRAINING, analysis: Analysis | None = None
    ) -> None:
        self.version, self.role, self.analysis = version, role, analysis
        self.others = versions_to_search(version, role, analysis.run if analysis else None)

    @classmethod
    def of(cls, version: DatasetVersion, role: str = "", analysis: Any = None) -> "Copies":
        """With the analysis that has this id, or else with the version's newest."""
        if role not in ("", DatasetRole.TRAINING, DatasetRole.TEST):
            raise BadInput("Copies are looked for in “training” or in “test”.")
        analyses = finished_analyses(version.project).filter(run__version=version)
        return cls(version, role or DatasetRole.TRAINING, find(analyses, analysis) if analysis else analyses.first())

    @cached_property
    def _found(self) -> dict[int, list[list[Any]]]:
        searches = self.version.copy_searches.filter(other__in=self.others)
        return dict(searches.values_list("other", "pairs")) if self.others else {}

    @property
    def is_pending(self) -> bool:
        return len(self._found) < len(self.others)

    @cached_property
    def matches(self) -> dict[int, tuple[NearCopy, DatasetVersion]]:
        """By row number, closest first. Empty until every search is done."""
        found = [] if self.is_pending else self.others
        matches = [(NearCopy(*pair), other) for other in found for pair in self._found[other.pk]]
        closest: dict[int, tuple[NearCopy, DatasetVersion]] = {}
        for match, other in sorted(matches, key=lambda each: (not each[0].is_copy, -each[0].resemblance, each[0].row)):
            closest.setdefault(match.row, (match, other))
        return closest

    @cached_property
    def effect(self) -> Effect | None:
        """Only for a test set: the labelled rows of traffic were picked, and do not speak for it."""
        if not (self.analysis and self.matches and self.version.dataset.role == DatasetRole.TEST):
            return None
        outcomes, copied = load_outcomes(self.analysis), np.zeros(self.version.row_count, dtype=bool)
        copied[list(self.matches)] = True
        if (accuracy := outcomes.accuracy(copied)) is None:
            return None
        return Effect(int(outcomes.scored[copied].sum()), accuracy, outcomes.accuracy(~copied))

    @property
    def sentence(self) -> str:
        """Empty if there are none, or if none of a test set's is scored."""
        effect, place = self.effect, "training" if self.role == DatasetRole.TRAINING else "a test set"
        is_scored = self.analysis and self.analysis.labelled and self.version.dataset.role == DatasetRole.TEST
        if not self.matches or (is_scored and not effect):
            return ""
        rows = effect.scored if effect else len(self.matches)
        found = f"{count(rows, 'row has,rows have')} a near-copy in {place}."
        if effect is None:
            return found
        if effect.accuracy_without is None:
            return f"{found} That is every scored row, so the accuracy says nothing about new texts."
        them = "it" if rows == 1 else "them"
        figures = f"{percent(effect.accuracy)} on {them} and {percent(effect.accuracy_without)} without {them}"
        return f"{found} Accuracy is {figures}."

    @cached_property
    def _pairs(self) -> list[CopyPair]:
        own = _labels_at(self.version, list(self.matches))
        theirs, pairs = {}, []
        for version in self.others:
            positions = [match.other_row for match, other in self.matches.values() if other == version]
            theirs[version.pk] = _labels_at(version, positions)
        for match, other in self.matches.values():
            (labels, status), (other_labels, _) = own[match.row], theirs[other.pk][match.other_row]
            differ = labels is not None and other_labels is not None and set(labels) != set(other_labels)
            pairs.append(CopyPair(match, other, differ, status in SET_ASIDE))
        return pairs

    def pairs(self, show: str = "") -> list[CopyPair]:
        """All, or those under one of `FILTERS`."""
        if show and show not in FILTERS:
            raise BadInput(f"“{show}” is not a filter. Choose from: {', '.join(FILTERS)}.")
        if show == "exact":
            return [pair for pair in self._pairs if pair.match.is_copy]
        return [pair for pair in self._pairs if pair.labels_differ or not show]

    def with_rows(self, pairs: list[CopyPair]) -> list[tuple[CopyPair, Row, Row]]:
        """Each pair with this version's row and the other's."""
        places = [((self.version.pk, pair.match.row), (pair.other.pk, pair.match.other_row)) for pair in pairs]
        rows: dict[tuple[int, int], Row] = {}
        for version in (self.version, *self.others):
            for batch in batched({at for both in places for pk, at in both if pk == version.pk}):
                found = version.rows.filter(position__in=among(batch)).select_related("item")
                rows.update(((version.pk, row.position), row) for row in found)
        return [(pair, rows[own], rows[other]) for pair, (own, other) in zip(pairs, places, strict=True)]

    def summary(self) -> dict[str, Any] | None:
        """None if there is nothing to search in, or the search has not finished."""
        if not self.others or self.is_pending:
            return None
        effect = self.effect
        return {
            "rows": sorted(self.matches),
            "exact": len(self.pairs("exact")),
            "labels_differ": len(self.pairs("differing")),
            "scored": effect.scored if effect else 0,
            "accuracy": effect and effect.accuracy,
            "accuracy_without": effect and effect.accuracy_without,
            "sentence": self.sentence,
        }

    @property
    def url(self) -> str:
        query: dict[str, Any] = {"analysis": self.analysis.pk} if self.analysis else {}
        if self.role != DatasetRole.TRAINING:
            query["role"] = self.role
        return self.version.url_of("analysis:copies", **query)


def copies_of(analysis: Analysis) -> Copies:
    """In the training sets."""
    return Copies(analysis.version, analysis=analysis)


def _labels_at(version: DatasetVersion, positions: list[int]) -> dict[int, tuple[list[str] | None, str]]:
    """Each row's effective labels and gold status."""
    found = {}
    for batch in batched(set(positions)):
        rows = version.rows.filter(position__in=among(batch))
        for position, labels, status in rows.values_list("position", EFFECTIVE_LABELS, "item__gold_status"):
            found[position] = labels, status
    return found
