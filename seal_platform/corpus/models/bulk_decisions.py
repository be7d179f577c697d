from django.db import models
from django.db.models import QuerySet
from django.urls import reverse

from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.origins import InBulk
from seal_platform.projects.models import Project, User
from seal_platform.web.tags import count


class BulkDecision(models.Model):
    """Many gold decisions that one request made, and that one request reverts. They name it in their origin."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="bulk_decisions")
    # Reads on from the person's name, as in the audit log.
    summary = models.TextField()
    reason = models.TextField(blank=True)
    # The items that it decided, and the rows that had no prediction to accept.
    size = models.PositiveIntegerField(default=0)
    passed_over = models.PositiveIntegerField(default=0)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # The items that have been put back, and who last did so.
    reverted = models.PositiveIntegerField(default=0)
    reverted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reverted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("corpus:bulk-decisions", args=[self.project_id])

    @property
    def origin(self) -> InBulk:
        return InBulk(bulk=self.pk)

    @property
    def decisions(self) -> QuerySet[GoldDecision]:
        return GoldDecision.objects.filter(source=self.origin.source)

    @property
    def is_reverted(self) -> bool:
        return self.reverted >= self.size

    @property
    def passed_over_note(self) -> str:
        rows = count(self.passed_over, "row was,rows were")
        return (
            f"{rows} passed over, because the run has no clear prediction of a label in use."
            if self.passed_over
            else ""
        )
