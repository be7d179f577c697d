"""The Review tab and a queue's live board."""

from functools import partial

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.actions import past_work
from annotations.actions import queues as actions
from annotations.actions.deletion import delete_queue
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.board import board
from annotations.queries.finished import labels_were_sent
from annotations.queries.queues import QUEUES, members_who_answer, my_progress_in, progress_by, queues_for
from seal_platform.jobs.queries import active_jobs
from seal_platform.projects.access import Can, find
from seal_platform.projects.actions.team import INVITATION_DAYS
from seal_platform.projects.models import Project, User
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.links import absolute_url
from seal_platform.web.paging import page_of
from seal_platform.web.show_once import show_once, take_secret


class SeatForm(forms.Form):
    user = forms.IntegerField()
    group = forms.IntegerField(required=False)


@page(Can.MEMBER, Project)
def review(request: PageRequest, project: Project) -> HttpResponse:
    shown = page_of(request, queues_for(request.user, project), 20)
    queues = list(shown)
    if request.can["VIEW"]:
        template, progress = "list", progress_by("queue", Task.objects.filter(queue__in=queues))
        rows: list[tuple[Queue, object]] = [(queue, progress[queue.pk]) for queue in queues]
    else:
        template, mine = "mine", my_progress_in(queues, request.user)
        rows = [(queue, mine[queue.pk]) for queue in queues]
    context = {"rows": rows, "page": shown, "jobs": active_jobs(project).filter(kind=past_work.PastWorkParams.kind)}
    context["ungathered"] = past_work.left_ungathered(project) if request.can["EDIT"] else ()
    return render(request, f"annotations/queues/{template}.html", context)


@page(Can.MEMBER, QUEUES)
def live_board(request: PageRequest, queue: Queue) -> HttpResponse:
    if not request.can["VIEW"]:
        return redirect("annotations:queue-work", queue.pk)
    if queue.state == Queue.State.FIRST_PASS:
        return redirect("annotations:first-pass", queue.pk)
    shown = board(queue)
    queue.is_finished = shown.progress.is_finished  # it has been counted, which spares a query
    context = {"queue": queue, "section": "board", "board": shown, "were_sent": partial(labels_were_sent, queue)}
    if request.htmx:
        return render(request, "annotations/queues/live.html", context)
    members = members_who_answer(queue.project).select_related("user")
    context |= {"members": members, "secret": take_secret(request)}
    return render(request, "annotations/queues/board.html", context)


@page(Can.EDIT, QUEUES, POST)
def change_state(request: PageRequest, queue: Queue) -> HttpResponse:
    actions.set_state(request.user, queue, request.POST.get("state", ""))
    return redirect(queue)


@page(Can.EDIT, QUEUES, POST)
def make_join_link(request: PageRequest, queue: Queue) -> HttpResponse:
    link = absolute_url(actions.join_link(request.user, queue), request)
    advice = f"Share it with everyone who will help: for {INVITATION_DAYS} days it takes them straight to this queue."
    show_once(request, "Join link", advice, link)
    return redirect(queue)


@page(Can.EDIT, QUEUES, POST)
def seat(request: PageRequest, queue: Queue) -> HttpResponse:
    chosen = valid_data(SeatForm(request.POST))
    person = find(User.objects.filter(memberships__project=queue.project), chosen["user"])
    actions.seat_person(request.user, queue, person, chosen["group"] or 0)
    return redirect(queue)


@page(Can.EDIT, QUEUES, POST)
def delete(request: PageRequest, queue: Queue) -> HttpResponse:
    delete_queue(request.user, queue)
    return redirect("annotations:review", queue.project_id)


urlpatterns = [
    path("projects/<int:pk>/review/", review, name="review"),
    path("queues/<int:pk>/", live_board, name="queue"),
    path("queues/<int:pk>/state/", change_state, name="queue-state"),
    path("queues/<int:pk>/join-link/", make_join_link, name="queue-join-link"),
    path("queues/<int:pk>/seats/", seat, name="queue-seat"),
    path("queues/<int:pk>/delete/", delete, name="queue-delete"),
]
