"""The items whose label is in doubt in any of a project's queues, for the Data tab."""

from typing import Any

from django.db.models import QuerySet

from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.standing import DISPUTED
from seal_platform.projects.models import Project


def disputed_item_ids(project: Project) -> QuerySet[Task, Any]:
    queues = project.queues.exclude(state=Queue.State.FILLING)
    return Task.objects.filter(DISPUTED, queue__in=queues.values("pk")).values("item")
