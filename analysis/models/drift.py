from dataclasses import dataclass, field
from functools import cached_property

from django.db import models
from django.urls import reverse

from analysis.models.analyses import Analysis
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams
from seal_platform.records import StoredRecord


@dataclass(frozen=True, kw_only=True)
class DriftParams(JobParams):
    kind = "analysis.check_drift"

    check: int


@dataclass(frozen=True, kw_only=True)
class AnswerShare:
    # The label's id, which outlasts a change of its name. None is the rows that were given no label.
    label_id: int | None = None
    batch_share: float
    reference_share: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class StoredMix:
    """See `seal_analysis.drift.predictions.LabelMix`. The answers that moved most surely come first."""

    drifted: bool
    p_value: float
    distance: float
    chance_distance: float
    answers: list[AnswerShare]


@dataclass(frozen=True, kw_only=True)
class StoredConfidence:
    drifted: bool
    p_value: float
    batch_mean: float
    reference_mean: float
    less_sure: float


@dataclass(frozen=True, kw_only=True)
class StoredTopic:
    name: str
    keywords: list[str]
    rows: list[int]  # in the batch's version, the most typical first
    batch_share: float
    reference_share: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class DriftResult(StoredRecord):
    """A `seal_analysis.drift.detection.Drift`, with what it was made from."""

    drifted: bool
    batch_texts: int
    reference_texts: int
    labels: StoredMix | None = None
    confidence: StoredConfidence | None = None
    topics: list[StoredTopic] = field(default_factory=list)
    topics_p_value: float
    # Which rows and predictions were compared, and why any were not.
    notes: list[str]
    # The `Pairing.digest` at the time.
    digest: str


class DriftCheck(models.Model):
    """An analysis's rows set beside those of a reference. Checking again replaces the result."""

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="drift_checks", db_index=False)
    reference = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # A `DriftResult`, once there is one.
    stored = models.JSONField(null=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["analysis", "reference"], name="one_drift_check_per_reference")]

    def get_absolute_url(self) -> str:
        return reverse("analysis:drift", args=[self.analysis_id], query={"reference": self.reference_id})

    @cached_property
    def result(self) -> DriftResult | None:
        return DriftResult.from_json(self.stored) if self.stored else None

    @property
    def is_running(self) -> bool:
        return bool(self.job and self.job.is_active)
