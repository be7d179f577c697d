from typing import Any

from django.db import models
from django.urls import reverse

from seal_platform.errors import Conflict
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project, User
from suites.models.suites import Suite

# The number of every copy of a draft that a trial ran on. People count versions from 1.
TRIAL = 0


class PublishedVersions(models.Manager["SuiteVersion"]):
    def get_queryset(self) -> models.QuerySet["SuiteVersion"]:
        return super().get_queryset().exclude(number=TRIAL)


class SuiteVersion(models.Model):
    """A frozen suite. Its content is the exported zip itself, so every download is the same bytes."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    # Of the manifest and the cases. Two versions that differ only in their baseline share it.
    digest = models.CharField(max_length=64)
    archive = models.ForeignKey(Artifact, models.RESTRICT, related_name="+")
    note = models.CharField(max_length=300, blank=True)
    test_count = models.PositiveIntegerField()
    case_count = models.PositiveIntegerField()
    # The baseline: its model's name, on the hub if it is there, the cases it has, and those that it fails.
    baseline_model = models.CharField(max_length=300, blank=True)
    hub_model = models.CharField(max_length=300, blank=True)
    # The runner's flags for that model, as in the archive's snippets. Blank where `hub_model` says it all.
    model_flags = models.TextField(blank=True)
    baseline_run = models.ForeignKey("analysis.ModelRun", models.SET_NULL, null=True, related_name="+")
    baseline_count = models.PositiveIntegerField(default=0)
    known_failures = models.PositiveIntegerField(default=0)
    # Why the baseline's own model fails this version's gate. Only pins and ceilings can cause that.
    day_one_reasons = models.JSONField(default=list)
    # What was out of date or contradictory when it was frozen, one sentence each.
    warnings = models.JSONField(default=list)
    # By a test's name here, its id in the draft, where it may since have been renamed.
    test_ids = models.JSONField(default=dict)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    # A trial's copy is reached only through its result, so it can be neither listed, pulled nor pushed to.
    objects = PublishedVersions()
    stored = models.Manager["SuiteVersion"]()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(
                fields=["suite", "number"], condition=~models.Q(number=TRIAL), name="one_suite_version_per_number"
            )
        ]

    def __str__(self) -> str:
        return f"the draft of {self.suite.name}" if self.is_trial else f"{self.suite.name}, version {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise Conflict("A version never changes. Edit the suite and freeze a new one.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("suites:version", args=[self.pk])

    @property
    def is_trial(self) -> bool:
        return self.number == TRIAL

    @property
    def has_little_to_break(self) -> bool:
        """A suite made of a model's errors passes only the few cases whose labels were corrected."""
        return self.known_failures >= 0.75 * self.case_count

    @property
    def project(self) -> Project:
        return self.suite.project

    @property
    def has_predictions(self) -> bool:
        """Whether the baseline's scores for every case are still at hand."""
        return self.baseline_run_id is not None and self.baseline_count == self.case_count
