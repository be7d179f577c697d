"""Grouping the answers "none of these" by topic, and making a label of a group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotations.actions.grid_queues import queue_for_grid
from annotations.actions.proposals import label_for
from annotations.models.proposals import TopicGrouping
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.topics import MOST_ITEMS, TopicGroup, topic_groups, unfitted_items
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.labels import lock_labels
from seal_platform.projects.models import Project, User

FEWEST_ITEMS = 6
# While people are answering, no grouping is ever current. And a job that has just failed must not start again at once.
PAUSE = timedelta(minutes=2)


@dataclass(frozen=True, kw_only=True)
class TopicParams(JobParams):
    kind = "annotations.topics"


@dataclass(frozen=True, kw_only=True)
class Topics:
    items: int
    groups: list[TopicGroup]
    # The items that fit no group, and those that have not been considered yet.
    strays: int
    waiting: int
    encoder: str
    # At work on those, or stopped before it was done.
    job: Job | None


def current_topics(user: User, project: Project) -> Topics:
    """The groups as they stand. If items have come in since they were made, a job starts to make them again."""
    require(user, project, Can.VIEW)
    unfitted = unfitted_items(project)
    grouping = TopicGrouping.objects.filter(project=project).first()
    considered = set(grouping.items if grouping else ())
    groups = topic_groups(grouping, set(unfitted)) if grouping else []
    is_due = len(unfitted) >= FEWEST_ITEMS and not considered.issuperset(unfitted[:MOST_ITEMS])
    seen = len(considered.intersection(unfitted))
    return Topics(
        items=len(unfitted),
        groups=groups,
        strays=seen - sum(len(group.items) for group in groups),
        waiting=len(unfitted) - seen,
        encoder=grouping.encoder if grouping else "",
        job=_grouping_job(user, project) if is_due else None,
    )


def _grouping_job(user: User, project: Project) -> Job | None:
    job = project.jobs.filter(kind=TopicParams.kind).order_by("pk").last()
    if job and (job.is_active or (job.finished_at and job.finished_at > timezone.now() - PAUSE)):
        return None if job.state == State.DONE else job
    return enqueue_once(TopicParams(), project, user, "Grouping the answers “none of these” by topic")


@transaction.atomic
def label_topic(user: User, project: Project, name: str, items: Sequence[int]) -> Queue:
    """Add the label unless the project has it, and make a queue whose grid proposes it for these items."""
    require(user, project, Can.EDIT)
    lock_labels(project)
    unfitted = set(unfitted_items(project))
    if not (items := [item for item in dict.fromkeys(items) if item in unfitted]):
        raise BadInput("None of these items is still without a label that fits. Reload the page to see those that are.")
    label, _ = label_for(user, project, name)
    picks = [Pick(item, suggested=[label.name]) for item in items]
    source_url = reverse("annotations:proposals", args=[project.pk])
    selection = create_selection(
        user, project, f"Topic: {label.name}", "topic", picks, version=_version_of(items), source_url=source_url
    )
    # No model knows the label yet.
    return queue_for_grid(user, selection, suggest=False)


def _version_of(items: Sequence[int]) -> DatasetVersion | None:
    """The one in which most of them were answered, so that the new queue can be exported with it."""
    tasks = Task.objects.filter(item__in=items, answered__gt=0, queue__version__isnull=False)
    versions = Counter(tasks.values_list("queue__version", flat=True))
    return DatasetVersion.objects.get(pk=versions.most_common(1)[0][0]) if versions else None
