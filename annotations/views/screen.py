"""A screen to work at. The page holds the labels and the person's recent answers; items come through the API."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotations.actions.seats import NOT_SEATED
from annotations.models.queues import Queue
from annotations.queries.label_list import LabelList
from annotations.queries.queues import my_progress
from annotations.queries.work import actions_saved, recent_answers
from seal_platform.errors import NotAllowed
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import PageRequest

QUESTIONS = {
    Mode.SINGLE.value: "Pick the label that fits.",
    Mode.MULTI.value: "Pick all the labels that apply.",
    Mode.ANY.value: "Pick every label that would be a fair answer.",
}


def screen(request: PageRequest, queue: Queue, template: str, **extra: Any) -> HttpResponse:
    """`extra` joins the configuration that the page’s script reads."""
    if not queue.admits(request.user):
        raise NotAllowed(NOT_SEATED)
    config = {
        "labelList": LabelList(queue).for_screen(),
        "multiple": not queue.question and queue.project.mode != Mode.SINGLE,
        "person": {"id": request.user.pk, "name": str(request.user)},
        "progress": my_progress(request.user, queue),
        # Counted first, so that an answer which comes in between makes the screen ask for the history again.
        "historyOf": actions_saved(request.user, queue),
        "history": recent_answers(request.user, queue),
        # The time tells this queue from one of the same number on another site at the same address.
        "storageKey": f"seal:answers:{request.user.pk}:{queue.pk}:{queue.created_at.timestamp()}",
        "leasesUrl": reverse("api:queue-leases", args=[queue.pk]),
        "tasksUrl": reverse("api:task-answers", args=[0]).removesuffix("0/answers/"),
        **extra,
    }
    context = {"queue": queue, "config": config, "question": queue.question or QUESTIONS[queue.project.mode]}
    response = render(request, template, context)
    # A copy from the browser's history would hold old answers and revisions.
    response["Cache-Control"] = "no-store"
    return response
