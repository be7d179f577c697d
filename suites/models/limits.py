from django.db import models

from seal_platform.projects.models import Project
from seal_runner.suite import Limit
from suites.models.suites import Suite, SuiteTest


class MetricLimit(models.Model):
    """The stored form of the runner's Limit. It follows its test through a rename, and goes with it."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="limits")
    metric = models.CharField(max_length=40)
    label = models.TextField(blank=True)
    # Empty for a limit over all of the suite's mft cases.
    test = models.ForeignKey(SuiteTest, models.CASCADE, null=True, related_name="+")
    min = models.FloatField(null=True)
    max_drop = models.FloatField(null=True)

    class Meta:
        ordering = ["pk"]

    @property
    def project(self) -> Project:
        return self.suite.project

    def as_runner_limit(self) -> Limit:
        test = self.test.name if self.test else ""
        return Limit(metric=self.metric, label=self.label, test=test, min=self.min, max_drop=self.max_drop)
