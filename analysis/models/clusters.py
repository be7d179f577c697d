from django.db import models
from django.urls import reverse

from analysis.models.analyses import Analysis
from analysis.models.groups import NamedGroup, NameSource
from seal_platform.projects.models import Project
from seal_runner.metrics import share_right

# The clusters that hold someone's work. Clustering again leaves them as they are.
EDITED = models.Q(name_source=NameSource.PERSON) | models.Q(merged=True) | models.Q(dismissed=True)
# At an overlap of a half or less, a rerun keeps too little of a cluster for it to be the same one.
STABILITY_WORDS = ((0.75, "Stable"), (0.5, "Fairly stable"), (-1, "Loose"))


class Cluster(NamedGroup):
    """High-loss rows that are alike, worst first."""

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="clusters")
    rank = models.PositiveIntegerField()
    merged = models.BooleanField(default=False)
    # In a tester's words, such as "positive taken for negative".
    error_type = models.TextField()
    errors = models.PositiveIntegerField()
    mean_loss = models.FloatField()

    # These three are filled in by a job, so that the controls answer at once.
    matching_rows = models.PositiveIntegerField(null=True)
    matching_errors = models.PositiveIntegerField(null=True)
    stability = models.FloatField(null=True)

    class Meta:
        ordering = ["rank", "pk"]

    def get_absolute_url(self) -> str:
        return reverse("analysis:cluster", args=[self.pk])

    @property
    def project(self) -> Project:
        return self.analysis.project

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def matching_accuracy(self) -> float | None:
        return share_right(self.matching_rows or 0, self.matching_errors or 0) if self.analysis.labelled else None

    @property
    def accuracy_gap(self) -> float | None:
        """In percentage points, against all rows."""
        matching, overall = self.matching_accuracy, self.analysis.accuracy
        return None if matching is None or overall is None else 100 * (matching - overall)

    @property
    def stability_word(self) -> str:
        if self.stability is None:
            return ""
        return next(word for least, word in STABILITY_WORDS if self.stability > least)
