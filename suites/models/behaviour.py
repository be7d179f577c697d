"""How behavioural tests were made. Their cases are a suite's ordinary cases."""

from django.db import models
from django.urls import reverse

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.models import Project
from suites.models.suites import SuiteTest


class BehaviourTest(models.Model):
    test = models.OneToOneField(SuiteTest, models.CASCADE, primary_key=True, related_name="behaviour")
    # A suites.methods.recipes.Recipe.
    recipe = models.JSONField()
    # Where its rows come from, when it has no templates.
    version = models.ForeignKey(DatasetVersion, models.SET_NULL, null=True, related_name="+")
    selection = models.ForeignKey(Selection, models.SET_NULL, null=True, related_name="+")
    # Its texts as they were last sent for a human check.
    sent_for_check = models.ForeignKey(Selection, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["test_id"]

    def get_absolute_url(self) -> str:
        return reverse("suites:behaviour-edit", args=[self.pk])

    @property
    def project(self) -> Project:
        return self.test.project

    @property
    def has_lost_its_rows(self) -> bool:
        return not (self.recipe["patterns"] or self.version_id or self.selection_id)


class ProjectWordList(models.Model):
    """A list that every template in the project can name. It hides a built-in list of the same name."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="word_lists")
    name = models.CharField(max_length=60)
    about = models.CharField(max_length=200, blank=True)
    # As suites.methods.word_lists reads it.
    text = models.TextField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_word_list_per_name")]
