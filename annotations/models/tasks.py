from django.db import models

from annotations.models.queues import Queue
from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.corpus.models.selections import SelectionEntry
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User


class Task(models.Model):
    """One item in one queue. Its counters and state change only while its row is locked."""

    class State(models.TextChoices):
        # Has a place for another answer; has every free place leased; has all its answers.
        OPEN = "open"
        LEASED = "leased"
        DONE = "done"
        # A hidden check, which everyone answers and nobody can tell from the rest.
        CHECK = "check"
        # The first pass.
        PROPOSED = "proposed"
        KEPT = "kept"
        DROPPED = "dropped"

    UNFINISHED = (State.OPEN, State.LEASED)
    IN_PLAY = (*UNFINISHED, State.DONE)

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="tasks", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="tasks")
    entry = models.ForeignKey(SelectionEntry, models.SET_NULL, null=True, related_name="tasks")
    # The item's label when the queue was made. For a check, the known answer.
    given = LabelSetField(null=True)
    # Lowest first.
    priority = models.IntegerField()
    group = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    wanted = models.PositiveSmallIntegerField(default=1)
    answered = models.PositiveIntegerField(default=0)
    leased = models.PositiveIntegerField(default=0)
    # From 0, when all answers are the same, to 1, when no two overlap.
    disagreement = models.FloatField(default=0)
    flags = models.PositiveIntegerField(default=0)
    # Discussion has begun, so the answers stay as they stood.
    frozen = models.BooleanField(default=False)
    # What has been done in this queue. What stands on the item is in `queries/standing.py`.
    # A rule has been applied to it, whether or not that gave it a label; it was decided, and takes no more answers.
    ruled = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True)
    # What most of its verdicts come to, once it has them all.
    verdict_status = models.CharField(max_length=10, choices=GoldStatus, blank=True)
    verdict_labels = LabelSetField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "item"], name="one_task_per_item")]
        indexes = [models.Index(fields=["queue", "state", "group", "priority"], name="next_task")]

    @property
    def project(self) -> Project:
        return self.queue.project

    def due_state(self) -> str:
        """The state that follows from the counters."""
        if self.state not in self.IN_PLAY:
            return self.state
        if self.answered >= self.wanted:
            return self.State.DONE.value
        return (self.State.LEASED if self.answered + self.leased >= self.wanted else self.State.OPEN).value


class Lease(models.Model):
    """One of a task's places, held for one person until they answer or it expires."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="leases")
    task = models.ForeignKey(Task, models.CASCADE, related_name="leases", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "user"], name="one_lease_per_person")]


class LapsedLease(models.Model):
    """The person once held the task, so they may answer it late, as long as it still wants an answer."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="lapsed_leases", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # Someone else's late answer took the place. The item may be on this person's screen, so theirs is still taken.
    honoured_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "user"], name="one_lapsed_lease_per_person")]


class Rewording(models.Model):
    """A change in the first pass: a sentence edited, or, with no `before`, contributed."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="rewordings")
    before = models.ForeignKey(Item, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]


class Remark(models.Model):
    """A line of the discussion about a task."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="remarks")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
