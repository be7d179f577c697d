from django.db import models

from annotations.models.queues import Queue


class Calculation(models.Model):
    """A slow result about a large queue, as a job last worked it out. Deleting one loses nothing."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="calculations", db_index=False)
    name = models.CharField(max_length=50)
    # What it was worked out from: a digest of the project's labels, and the queue's Answer rows at the time.
    schema = models.CharField(max_length=64)
    answers = models.PositiveIntegerField()
    last_answer = models.BigIntegerField()
    # JSON as text, because PostgreSQL's jsonb would lose the order of keys.
    result = models.TextField()
    finished_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "name"], name="one_calculation_per_name")]
