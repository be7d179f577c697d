from django.db import models
from django.urls import reverse

from seal_platform.corpus.models.datasets import Dataset
from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project, User


class Upload(models.Model):
    """A file that waits to be previewed and imported. It is deleted once its rows are stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    # Set when the file is a new version of a dataset.
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="uploads")
    # Its rows go after the dataset's, and do not replace them.
    appends = models.BooleanField(default=False)
    file = models.ForeignKey(Artifact, models.CASCADE, related_name="+")
    predictions = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    label_names = models.JSONField(default=list)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.file.name

    def get_absolute_url(self) -> str:
        return reverse("corpus:preview", args=[self.pk])

    @property
    def form_url(self) -> str:
        """The page on which to choose another file."""
        if self.dataset_id:
            return reverse("corpus:append" if self.appends else "corpus:new-version", args=[self.dataset_id])
        return reverse("corpus:upload", args=[self.project_id])
