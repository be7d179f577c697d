from dataclasses import dataclass

from django.db import models
from django.urls import reverse

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.params import JobParams
from seal_platform.projects.models import Project, User


@dataclass(frozen=True, kw_only=True)
class PickParams(JobParams):
    kind = "analysis.pick"

    version: int
    budget: int
    random_share: float
    # None is the linear model, fitted to the training set.
    run: int | None
    slices: list[int]
    only_leaning: bool


class Round(models.Model):
    """Unlabelled rows that were picked together. No later round takes them while this one is open."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds")
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="rounds")
    # It counts the rounds on all versions of the dataset.
    number = models.PositiveIntegerField()
    selection = models.OneToOneField(Selection, models.CASCADE, related_name="round")
    budget = models.PositiveIntegerField()
    random_rows = models.PositiveIntegerField()
    # As they were named at the time. The model is blank where every row was drawn at random.
    model_name = models.CharField(max_length=200, blank=True)
    slice_names = models.JSONField(default=list)
    closed_at = models.DateTimeField(null=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Round {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("analysis:round", args=[self.pk])
