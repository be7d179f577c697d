"""The labelling screen."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.models.queues import Queue
from annotations.queries.queues import QUEUES
from annotations.views.screen import screen
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page


@page(Can.LABEL, QUEUES)
def label(request: PageRequest, queue: Queue) -> HttpResponse:
    if queue.state == Queue.State.FIRST_PASS:
        return redirect("annotations:first-pass", queue.pk)
    if queue.kind == Queue.Kind.VERDICT:
        return redirect("annotations:verdict-work", queue.pk)
    return screen(request, queue, "annotations/work/label.html")


urlpatterns = [path("queues/<int:pk>/label/", label, name="queue-work")]
