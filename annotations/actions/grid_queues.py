"""From a selection to its grid, with nothing to fill in."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from django.urls import reverse

from annotations.actions.queues import create_queue
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.queues import free_queue_name, progress, usual_settings
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User


@transaction.atomic
def queue_for_grid(user: User, selection: Selection, suggest: bool = True) -> Queue:
    """A queue that asks for one answer on each item. Rows that are sent again lead to the one that is under way.

    It shows the labels that its items have, which other queues may hide, so it admits only those who are added.
    """
    project = selection.project
    require(user, project, Can.EDIT)
    items = set(selection.entries.values_list("item", flat=True))
    alike = project.queues.filter(grid=True, state=Queue.State.OPEN, selection__name=selection.name)
    queue = next((each for each in alike if each.made_for_grid and _is_under_way(each, items)), None)
    if queue is None:
        settings: dict[str, Any] = {"grid": True, "show_model": suggest, "open_to_all": False}
        if not selection.question:
            settings["guidelines"] = usual_settings(project, Queue.Kind.LABEL).get("guidelines", "")
        queue = create_queue(user, project, free_queue_name(project, selection.name), selection=selection, **settings)
        selection.details = replace(selection.info, grid_queue=queue.pk).to_json()
        selection.save(update_fields=["details"])
    queue.seats.get_or_create(user=user)
    return queue


def _is_under_way(queue: Queue, items: set[int]) -> bool:
    """Those that it has finished may have left the search or the topic since."""
    states = dict(queue.tasks.values_list("item", "state"))
    if unfinished := {item for item, state in states.items() if state != Task.State.DONE}:
        return unfinished <= items <= states.keys()
    return items == states.keys() and progress(queue).awaits_a_rule


def grid_url(selection: Selection) -> str:
    return reverse("annotations:grid", args=[queue_for_grid(selection.created_by, selection).pk])
