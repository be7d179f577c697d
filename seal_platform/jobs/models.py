from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from seal_platform.projects.models import Project, User


class Lane(models.TextChoices):
    """Each lane has its own process, so that nothing waits behind work of another kind."""

    # Someone is watching, and it takes seconds.
    SHORT = "short"
    # Imports, so that a new file does not wait for a model run.
    FILES = "files"
    LONG = "long"
    # Nobody waits for it: names, maps, pictures.
    BACKGROUND = "background"


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    # For its shards, without holding a worker.
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING, State.WAITING)


class Job(models.Model):
    """The truth about a piece of background work. A broker's messages only say that it is worth a look."""

    # Empty for the site's own jobs, such as a backup.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="shards")
    # The job that enqueued this one, as an import does its model run.
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="follow_ups")
    kind = models.CharField(max_length=50)
    lane = models.CharField(max_length=10, choices=Lane)
    title = models.CharField(max_length=300)
    params = models.JSONField(default=dict)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # Goes up with every claim. A worker that was given up for dead holds an old number and can write nothing.
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    # How often its heartbeat stopped. That need not be a crash: the machine may only have been overloaded.
    silences = models.PositiveIntegerField(default=0, db_default=0)
    cancel_requested = models.BooleanField(default=False)
    # It failed or was cancelled, and what it left half made is still there.
    needs_cleanup = models.BooleanField(default=False, db_default=False)
    checkpoint = models.JSONField(default=dict)
    # With a "url", the job's page moves on there when it is done.
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    fraction = models.FloatField(null=True)
    note = models.CharField(max_length=300, blank=True)
    stage_started_at = models.DateTimeField(null=True)

    created_at = models.DateTimeField(auto_now_add=True)
    announced_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["state", "lane"])]

    def get_absolute_url(self) -> str:
        return reverse("jobs:job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def shown_state(self) -> str:
        """To people and programs, a job that waits for its shards is running."""
        return State.RUNNING if self.state == State.WAITING else self.state

    @property
    def lacks_worker(self) -> bool:
        return self.state in (State.QUEUED, State.WAITING) and self.lane in Worker.unserved_lanes()

    @property
    def seconds_left(self) -> float | None:
        if not (self.is_active and self.stage_started_at and self.fraction and 0.02 < self.fraction < 1):
            return None
        return (timezone.now() - self.stage_started_at).total_seconds() * (1 - self.fraction) / self.fraction


class Worker(models.Model):
    """A sign of life, so that a page can say when nothing is there to run its job."""

    name = models.CharField(max_length=300, unique=True)
    lanes = models.JSONField(default=list)
    seen_at = models.DateTimeField()

    @classmethod
    def alive(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT / 2))

    @classmethod
    def unserved_lanes(cls) -> list[str]:
        served = {lane for lanes in cls.alive().values_list("lanes", flat=True) for lane in lanes}
        return [lane for lane in Lane.values if lane not in served]


class Artifact(models.Model):
    """A file in the shared storage. One without a project is part of a site-wide cache."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="artifacts")
    name = models.CharField(max_length=300)
    path = models.CharField(max_length=200, unique=True)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


@receiver(post_delete, sender=Artifact)
def _delete_file(instance: Artifact, **kwargs: Any) -> None:
    # A signal, because most artifacts go by cascade. After commit, because a rollback brings the row back.
    transaction.on_commit(lambda: default_storage.delete(instance.path), robust=True)
