"""Reading why an analysis's slices are weak, and how far that can be relied on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.models.analyses import Analysis
from analysis.models.causes import CauseSearch, StoredCause
from analysis.models.slices import Slice
from analysis.queries.analyses import latest_job
from analysis.queries.training import corrections_since, current_training, training_versions
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams


@dataclass(frozen=True, kw_only=True)
class CauseParams(JobParams):
    kind = "analysis.find_causes"

    analysis: int


def causes_of(target: Slice) -> list[StoredCause] | None:
    """Likeliest first. None until they have been looked for."""
    return target.explanation.causes if hasattr(target, "explanation") else None


def cause_summary(target: Slice) -> list[dict[str, Any]]:
    """The `causes` of a slice in `seal analyze --json`."""
    return [{"kind": cause.kind, "evidence": cause.evidence} for cause in causes_of(target) or ()]


class CauseState:
    """Where the search for an analysis's causes stands."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    @cached_property
    def search(self) -> CauseSearch | None:
        return CauseSearch.objects.filter(analysis=self.analysis).defer("neighbours").first()

    @cached_property
    def job(self) -> Job | None:
        return latest_job(self.analysis, CauseParams)

    @cached_property
    def training(self) -> list[DatasetVersion]:
        return training_versions(self.analysis.run)

    @property
    def is_searching(self) -> bool:
        return bool(self.job and self.job.is_active)

    @property
    def is_current(self) -> bool:
        """Whether the causes rest on what is now taken to be the model's training data."""
        return self.search is not None and self.search.training == [version.pk for version in self.training]

    @cached_property
    def today(self) -> list[DatasetVersion]:
        return current_training(self.analysis.version)

    @cached_property
    def corrected_rows(self) -> int:
        """The training rows whose labels have changed since the model was trained."""
        return corrections_since(self.analysis.run, self.training)

    @property
    def added_rows(self) -> int:
        """By how many rows the training data has grown since."""
        then, now = (sum(version.row_count for version in versions) for versions in (self.training, self.today))
        return max(now - then, 0) if self.training else 0

    @cached_property
    def possible_training_sets(self) -> list[Dataset]:
        """Other labelled datasets, one of which may be the training set although nobody has said so."""
        others = datasets_in_role(self.analysis.project, DatasetRole.TEST).exclude(pk=self.analysis.version.dataset_id)
        labelled = [each for each in others if each.current and each.current.label_counts]
        return sorted(labelled, key=lambda each: "train" not in each.name.lower())[:3]
