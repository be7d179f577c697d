from django.db import models

from annotations.models.queues import Queue
from seal_platform.projects.models import Project, User


class Screenful(models.Model):
    """The items that the grid showed one person together. Its lists hold the ids of tasks and of labels."""

    class State(models.TextChoices):
        OPEN = "open"
        CONFIRMED = "confirmed"
        UNDONE = "undone"

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="screenfuls", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    search = models.CharField(max_length=200, blank=True)
    tasks = models.JSONField()
    # The likely labels that its items were gathered by, if they share any.
    gathered_by = models.JSONField(null=True)
    proposed = models.JSONField(null=True)
    # While it is open, these are what the page starts with. Afterwards they are what the person confirmed.
    labels = models.JSONField(null=True)
    unticked = models.JSONField(default=list)
    # The ticked tasks that took no answer, each as {"task": ..., "reason": ...}.
    refused = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["queue", "user"], name="screenfuls_by_person")]

    @property
    def project(self) -> Project:
        return self.queue.project

    @property
    def action(self) -> str:
        """What its answers carry as their `action`."""
        return f"screenful-{self.pk}"
