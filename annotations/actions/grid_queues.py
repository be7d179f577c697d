"""From a selection to its grid, with nothing to fill in."""

from dataclasses import replace

from django.db import transaction
from django.urls import reverse

from annotations.actions.queues import create_queue
from annotations.models.queues import Queue
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User


@transaction.atomic
def queue_for_grid(user: User, selection: Selection, suggest: bool = True) -> Queue:
    """A queue that asks for one answer on each item. Rows that are sent again lead to the one that is under way."""
    require(user, selection.project, Can.EDIT)
    items = set(selection.entries.values_list("item", flat=True))
    alike = selection.project.queues.filter(
        grid=True,
        state=Queue.State.OPEN,
        selection__details__for_grid=True,
        selection__name=selection.name,
        selection__size=selection.size,
    )
    for queue in alike:
        if queue.admits(user) and set(queue.tasks.values_list("item", flat=True)) == items:
            return queue
    selection.details = replace(selection.info, for_grid=True).to_json()
    selection.save(update_fields=["details"])
    return create_queue(user, selection.project, selection.name, selection=selection, grid=True, show_model=suggest)


def grid_url(selection: Selection) -> str:
    return reverse("annotations:grid", args=[queue_for_grid(selection.created_by, selection).pk])
