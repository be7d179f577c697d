"""The grid. The page holds the labels; screenfuls come through the API."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from annotations.actions.seats import NOT_SEATED
from annotations.models.queues import Queue
from annotations.queries.label_list import LabelList
from annotations.queries.queues import QUEUES
from seal_platform.errors import NotAllowed
from seal_platform.projects.access import Can
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import PageRequest, page


@page(Can.LABEL, QUEUES)
def grid(request: PageRequest, queue: Queue) -> HttpResponse:
    if not queue.grid or queue.state == Queue.State.FIRST_PASS:
        return redirect("annotations:queue-work", queue.pk)
    if not queue.admits(request.user):
        raise NotAllowed(NOT_SEATED)
    config = {
        "labelList": LabelList(queue).for_screen(),
        "multiple": queue.project.mode != Mode.SINGLE,
        "person": {"id": request.user.pk, "name": str(request.user)},
        "screenfulUrl": reverse("api:queue-screenful", args=[queue.pk]),
        "screenfulsUrl": reverse("api:screenful-undo", args=[0]).removesuffix("0/undo/"),
        "leasesUrl": reverse("api:queue-leases", args=[queue.pk]),
        "renewEveryMs": queue.lease_minutes * 60_000 // 3,
    }
    response = render(request, "annotations/work/grid.html", {"queue": queue, "config": config})
    response["Cache-Control"] = "no-store"
    return response


urlpatterns = [path("queues/<int:pk>/grid/", grid, name="grid")]
