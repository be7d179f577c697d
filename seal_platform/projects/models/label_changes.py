from django.db import models
from django.urls import reverse

from seal_platform.projects.models.projects import Label, Project
from seal_platform.projects.models.users import User


class LabelChange(models.Model):
    """A rename, merge, split or deletion, which stands until it is undone."""

    class Kind(models.TextChoices):
        RENAME = "rename"
        MERGE = "merge"
        SPLIT = "split"
        DELETE = "delete"

    project = models.ForeignKey(Project, models.CASCADE, related_name="label_changes")
    kind = models.CharField(max_length=10, choices=Kind)
    label = models.ForeignKey(Label, models.CASCADE, related_name="changes")
    # As they were called then: the label, and its new name, the label that took it in, or its parts.
    name = models.CharField(max_length=200)
    new_names = models.JSONField(default=list)
    # For a split: the ids of the labels that it made, whether it retired its own, and its queue, which may be gone.
    made = models.JSONField(default=list)
    retired = models.BooleanField(default=False)
    queue = models.BigIntegerField(null=True)
    made_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        """To follow a person's name."""
        *others, last = [f"“{name}”" for name in self.new_names] or [""]
        new = f"{', '.join(others)} and {last}" if others else last
        return {
            "rename": f"renamed “{self.name}” to {new}",
            "merge": f"merged “{self.name}” into {new}",
            "split": f"split “{self.name}” into {new}",
            "delete": f"deleted the label “{self.name}”",
        }[self.kind]

    def get_absolute_url(self) -> str:
        return reverse("projects:label-change", args=[self.pk])


class OriginalLabels(models.Model):
    """What one cell of a `LabelColumn` said before a rename or a merge. It is both the history and the way back."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    column = models.CharField(max_length=60)
    # Ids are never used twice, so it may outlive its row.
    row = models.BigIntegerField()
    value = models.JSONField()
    # The label that each name in `value` meant, since a name can pass to another label.
    ids = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["column", "row"], name="one_original_per_cell")]
