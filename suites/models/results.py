from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.urls import reverse

from analysis.chosen_model import ChosenModel
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project, User
from seal_runner.metrics import METRICS
from seal_runner.suite import Limit
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion


@dataclass(frozen=True)
class Measurement:
    """A build's value of a metric, if it is known, and whether that broke a limit which the build was held to."""

    metric: str
    value: float | None
    failed: bool = False

    @property
    def shown(self) -> str:
        return METRICS[self.metric].show(self.value)


class SuiteResult(models.Model):
    """One build: a model's run on a version, pushed from CI or started from the page."""

    version = models.ForeignKey(SuiteVersion, models.CASCADE, related_name="results")
    # Chosen by the sender, so that a retried push stores nothing new.
    key = models.CharField(max_length=64)
    model = models.CharField(max_length=300)
    # Set when the server ran a Hugging Face model: its name there, and the label mapping that a person gave.
    hub_model = models.CharField(max_length=300, blank=True)
    label_map = models.JSONField(default=dict)
    # A `ChosenModel`, for a model of any kind that the server ran.
    chosen_model = models.JSONField(default=dict)
    pushed = models.BooleanField(default=False)
    commit = models.CharField(max_length=100, blank=True)
    branch = models.CharField(max_length=200, blank=True)
    passed = models.BooleanField()
    had_rule = models.BooleanField()
    # For each test: name, kind, capability, groups, reasons, and the counts of cases, failures, skipped,
    # newly_failing and newly_fixed, and had_rule, which older results lack. Lists and charts need no more.
    tests = models.JSONField()
    # Every metric over the mft cases, as `seal_runner.metrics.measure` gives them. Empty on older builds.
    metrics = models.JSONField(default=dict)
    # For each of the gate's limits: limit, value and failed.
    limits = models.JSONField(default=list)
    # Each case's outcome, with the baseline and rule that they were held to.
    outcomes = models.ForeignKey(Artifact, models.RESTRICT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    # Annotated by `with_version_age`.
    on_earlier_version: bool

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="one_result_per_key")]

    def __str__(self) -> str:
        return f"{self.model} at {self.commit[:7]}" if self.commit else self.model

    def get_absolute_url(self) -> str:
        return reverse("suites:result", args=[self.pk])

    @property
    def title(self) -> str:
        """CI gives every build the same name, and often the same commit."""
        return f"{self} (build {self.pk})"

    @property
    def chosen(self) -> ChosenModel | None:
        if self.chosen_model:
            return ChosenModel.from_json(self.chosen_model)
        return ChosenModel(name=self.hub_model) if self.hub_model else None

    @property
    def suite(self) -> Suite:
        return self.version.suite

    @property
    def project(self) -> Project:
        return self.version.suite.project

    def tests_by_name(self, names: Mapping[int, str]) -> dict[str, dict[str, Any]]:
        """Its `tests` under the names that they have today. `names` are the draft's, by id."""
        ids = self.version.test_ids
        gone = {test["name"]: test for test in self.tests if ids.get(test["name"]) not in names}
        return gone | {names[ids[test["name"]]]: test for test in self.tests if test["name"] not in gone}

    @property
    def totals(self) -> dict[str, int]:
        return {key: sum(t[key] for t in self.tests) for key in ("cases", "failures", "newly_failing", "newly_fixed")}

    def measure(self, limit: Limit, names: Mapping[int, str], labels: Sequence[str] = ()) -> Measurement:
        """What the build scored on a limit's metric, also if the limit was set later.

        `names` are the draft's tests, and `labels` the names that the limit's label has had.
        """
        per_label = self.metrics.get("per_label", {})
        label = next((name for name in labels if name in per_label), limit.label)
        test = self.tests_by_name(names).get(limit.test, {}).get("name") if limit.test else ""
        for held in self.limits:
            then = Limit(**held["limit"])
            if (then.metric, then.label, then.test) == (limit.metric, label, test):
                return Measurement(limit.metric, held["value"], failed=held["failed"])
        figures = per_label.get(label, {}) if label else self.metrics
        return Measurement(limit.metric, None if limit.test else figures.get(limit.metric))
