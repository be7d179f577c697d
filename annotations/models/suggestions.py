from django.db import models

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.projects.models import User


class Suggester(models.Model):
    """What a queue's rankings were last asked to follow, and when they are due again."""

    queue = models.OneToOneField(Queue, models.CASCADE, primary_key=True, related_name="+")
    # The version of the queue's list of labels, and the fingerprint of the run that is used, if one is.
    label_list = models.CharField(max_length=64)
    run = models.CharField(max_length=64)
    # In Unix time.
    run_checked_at = models.FloatField()
    # They are due when the queue has `gap` answers after the one with this id. Ids count the whole site's answers,
    # so the queue's own are counted only once the newest id has reached `count_at`.
    last_answer = models.BigIntegerField()
    gap = models.PositiveIntegerField()
    count_at = models.BigIntegerField()
    # How many labelled texts the last fit could learn from. Empty until there has been one.
    examples = models.PositiveIntegerField(null=True)


class Ranking(models.Model):
    """The likeliest labels of a task that will soon be handed out. Each fit replaces all of a queue's."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="rankings")
    # With no constraint, whose check would make the job and the people who are answering wait for each other.
    task = models.OneToOneField(Task, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    # Their ids, likeliest first. An id outlasts a rename or a merge.
    labels = models.JSONField()


class Offer(models.Model):
    """A task's ranking as it stood when the task was handed to one person. It never changes."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="offers", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    labels = models.JSONField()
    # The queue's at the time. It decides whether the person saw the labels, or only the server knows them.
    blind_share = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["task", "user"], name="offers_by_task")]
