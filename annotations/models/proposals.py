from django.db import models

from annotations.models.answers import Answer
from seal_platform.projects.models import Label, Project, User


class Proposal(models.Model):
    """A name for a label that someone missed, given with one of their answers."""

    class Outcome(models.TextChoices):
        ACCEPTED = "accepted"
        MAPPED = "mapped"
        DECLINED = "declined"

    project = models.ForeignKey(Project, models.CASCADE, related_name="proposals")
    answer = models.OneToOneField(Answer, models.CASCADE, related_name="proposal")
    # As it was typed. Proposals with one `key` are decided together.
    name = models.CharField(max_length=200)
    key = models.TextField()
    # Empty until a lead decides.
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    label = models.ForeignKey(Label, models.SET_NULL, null=True, related_name="proposals")
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]


class TopicGrouping(models.Model):
    """The items that were answered "none of these", as a job last grouped them. Deleting one loses nothing."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    # The ids of the items that the job considered, and its groups as {"keywords": [...], "items": [...]}.
    items = models.JSONField()
    groups = models.JSONField()
    encoder = models.TextField()
    finished_at = models.DateTimeField(auto_now=True)
