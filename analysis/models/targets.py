from django.db import models

from analysis.models.slices import Slice
from seal_platform.projects.models import User


class Work(models.TextChoices):
    """What people did about a weak slice. Each caption reads on from "The team"."""

    TRAINING_REVIEW = "training_review", "sent training rows like these to review"
    LABEL_REVIEW = "label_review", "sent its labels to review"
    PICK = "pick", "picked rows like these to label"
    TEST = "test", "began a behavioural test for it"
    MARKED = "marked", "marked it as a target"


class Target(models.Model):
    """Work on a slice, which makes it something that a later model is expected to do better."""

    slice = models.ForeignKey(Slice, models.CASCADE, related_name="targets")
    work = models.CharField(max_length=20, choices=Work)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
