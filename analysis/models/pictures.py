from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.models import Project


class Picture(models.Model):
    """An image model's picture of a group's name. It belongs to the name, so it outlives clustering again."""

    analysis = models.ForeignKey("analysis.Analysis", models.CASCADE, related_name="pictures")
    name = models.CharField(max_length=200)
    prompt = models.TextField()
    # The latest attempt. An earlier image stands while that runs, and if it fails.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    image = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    drawn_by = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["analysis", "name"], name="one_picture_per_name")]

    @property
    def project(self) -> Project:
        return self.analysis.project


@receiver(post_delete, sender=Picture)
def _delete_image(instance: Picture, **kwargs: Any) -> None:
    # A signal, because pictures go by cascade with their analysis.
    Artifact.objects.filter(pk__in=[instance.image_id]).delete()
