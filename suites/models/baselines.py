from django.db import models

from seal_platform.projects.models import Project
from suites.models.results import SuiteResult
from suites.models.suites import Suite


class BaselineBuild(models.Model):
    """One of the equally good builds in a draft's baseline: a run on a dataset, or a result on the suite.

    With neither, the run has been deleted, and the build is read from the latest version by its name.
    """

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="baseline_builds")
    name = models.CharField(max_length=400)
    run = models.ForeignKey("analysis.ModelRun", models.SET_NULL, null=True, related_name="+")
    result = models.ForeignKey(SuiteResult, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def project(self) -> Project:
        return self.suite.project
