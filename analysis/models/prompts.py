from django.db import models

from seal_platform.projects.models import Project, User


class Prompt(models.Model):
    """One version of a project's prompt. It never changes: an edit is the next version."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="prompts")
    number = models.PositiveIntegerField()
    # With the labels written out, so that editing a label's description changes no version.
    text = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_prompt_per_number")]

    def __str__(self) -> str:
        return f"Prompt {self.number}"
