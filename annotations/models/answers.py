from typing import Self

from django.db import models

from annotations.models.queues import Queue
from annotations.models.suggestions import Offer
from annotations.models.tasks import Task
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import User


class AnswerQuerySet(models.QuerySet["Answer"]):
    def standing(self) -> Self:
        """Each person's latest word, where that is an answer rather than a skip or an undo."""
        return self.filter(current=True, kind=Answer.Kind.ANSWER)


class Answer(models.Model):
    """What one person said about one task. Append-only: an edit, a skip or an undo supersedes it."""

    class Kind(models.TextChoices):
        ANSWER = "answer"
        SKIP = "skip"
        WITHDRAWN = "withdrawn"

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="answers", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="answers", db_index=False)
    # Work imported from another tool has a name instead of an account.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="answers", db_index=False)
    imported_name = models.CharField(max_length=254, blank=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.ANSWER)
    revision = models.PositiveIntegerField(default=1)
    # The sender's own id for the request, by which a retry of it is known.
    action = models.CharField(max_length=64, blank=True, default="")
    # It undoes an edit, by saying again what stood before that.
    restores = models.BooleanField(default=False)
    current = models.BooleanField(default=True)
    # [] is "none of these". None is a skip, an undo, or a verdict that sets the item aside.
    labels = LabelSetField(null=True)
    verdict = models.CharField(max_length=12, blank=True)
    # Whatever the person could see beside the text.
    shown = models.JSONField(default=dict)
    # The suggestions that came with the item, or that were kept back from a blind one. Both go only with their task.
    offer = models.ForeignKey(
        Offer, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    # It was one of a screenful that the person confirmed at once.
    bulk = models.BooleanField(default=False)
    comment = models.TextField(blank=True)
    flagged = models.BooleanField(default=False)
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AnswerQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "user", "revision"], name="one_answer_per_revision")]
        indexes = [models.Index(fields=["queue", "user"], name="answers_by_person")]

    @property
    def annotator(self) -> str:
        return str(self.user) if self.user_id else self.imported_name
