from typing import Any

from django.db import models
from django.urls import reverse

from seal_platform.errors import Conflict
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project, User
from suites.models.suites import Suite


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
    baseline_run = models.ForeignKey("analysis.ModelRun", models.SET_NULL, null=True, related_name="+")
    baseline_count = models.PositiveIntegerField(default=0)
    known_failures = models.PositiveIntegerField(default=0)
    # Why the baseline's own model fails this version's gate. Only pins and ceilings can cause that.
    day_one_reasons = models.JSONField(default=list)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["suite", "number"], name="one_suite_version_per_number")]

    def __str__(self) -> str:
        return f"{self.suite.name}, version {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise Conflict("A version never changes. Edit the suite and freeze a new one.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("suites:version", args=[self.pk])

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
