"""The list of disputed items, and the screen on which one is discussed and settled."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from annotations.actions.gold import add_remark, adjudicate
from annotations.actions.queues import update_queue
from annotations.actions.verdicts import side_with
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.adjudication import (
    VIEWS,
    discussable,
    require_discussion,
    tally,
    with_answers,
    with_other_reviews,
    worst_first,
)
from annotations.queries.queues import QUEUES, TASKS, Progress, progress
from annotations.queries.verdicts import Side, other_verdicts, sides_of
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.corpus.views.items import NONE_CHOICE, chosen_outcome
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on, valid_data
from seal_platform.web.paging import page_of


class DecisionForm(forms.Form):
    status = forms.ChoiceField(choices=[*GoldStatus.choices[1:], NONE_CHOICE])
    reason = forms.CharField(max_length=5000, widget=forms.TextInput(attrs={"list": "reasons", "autocomplete": "off"}))
    replaces = forms.IntegerField()


class SideForm(forms.Form):
    answer = forms.IntegerField()
    replaces = forms.IntegerField()


class RemarkForm(forms.Form):
    text = forms.CharField(max_length=5000)


def _listed(request: PageRequest, queue: Queue) -> Any:
    """The list that the address asks for. An item's screen keeps that query, so as to walk the same list."""
    return worst_first(request.user, queue, request.GET.get("show", "disputed"), request.GET.getlist("label"))


def _sides(request: PageRequest, queue: Queue, task: Any) -> list[Side]:
    return sides_of(task, task.said) if queue.kind == Queue.Kind.VERDICT and request.can["VIEW"] else []


def _with_query(request: PageRequest, name: str, pk: int) -> str:
    return f"{reverse(name, args=[pk])}?{request.GET.urlencode()}".removesuffix("?")


@page(Can.MEMBER, QUEUES, FORM)
def disputes(request: PageRequest, queue: Queue) -> HttpResponse:
    if request.method == "POST":
        update_queue(request.user, queue, open_discussion=request.POST.get("open_discussion") == "on")
        return redirect(request.get_full_path())
    shown = page_of(request, with_other_reviews(request.user, queue, with_answers(_listed(request, queue))), 25)
    show, counts = request.GET.get("show", "disputed"), progress(queue) if request.can["VIEW"] else Progress()
    # These lists are offered only while they hold something.
    sizes = {"agreed": counts.agreed, "stale": counts.stale, "ruled": counts.ruled}
    context = {
        "queue": queue,
        "section": "adjudicate",
        "page": shown,
        "rows": [(task, tally(task.said), _sides(request, queue, task)) for task in shown],
        "views": {name: title for name, (title, _) in VIEWS.items() if name == show or sizes.get(name, 1)},
        "show": show,
        "agreed": sizes["agreed"],
        "labels": request.GET.getlist("label"),
    }
    return render(request, "annotations/adjudication/list.html", context)


@page(Can.MEMBER, TASKS, FORM)
def dispute(request: PageRequest, task: Task) -> HttpResponse:
    queue = task.queue
    task = find(with_answers(discussable(request.user, queue)), task.pk)
    order = list(_listed(request, queue).values_list("pk", flat=True))
    place = order.index(task.pk) if task.pk in order else -1
    later = order[place + 1 :]
    taking_sides = "answer" in request.POST
    form = SideForm(request.POST) if taking_sides else DecisionForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            if taking_sides:
                side_with(request.user, task, **form.cleaned_data)
            else:
                adjudicate(request.user, task, **form.cleaned_data | chosen_outcome(request))
            if later:
                return redirect(_with_query(request, "annotations:task", later[0]))
            messages.success(request, "Settled. That was the last item in this list.")
            return redirect(_with_query(request, "annotations:adjudicate", queue.pk))

    said: list[Answer] = task.said  # type: ignore[attr-defined]
    votes = dict(tally(said))
    most = [label for label, count in votes.items() if count == max(votes.values())]
    if len(most) > 1 and queue.project.mode == Mode.SINGLE:
        # Ticking both sides of a tie would accept both by default.
        most = []
    decisions = task.item.decisions.select_related("decided_by")
    context = {
        "queue": queue,
        "section": "adjudicate",
        "task": task,
        "form": DecisionForm() if taking_sides else form,
        "sides": _sides(request, queue, task),
        "side_form": form if taking_sides else None,
        "votes": votes,
        "nones": sum(answer.labels == [] for answer in said),
        "elsewhere": other_verdicts(task) if request.can["VIEW"] else [],
        "chosen": request.POST.getlist("labels") if form.is_bound else task.item.gold or most,
        "other_labels": [label.name for label in queue.offered_labels() if label.name not in votes],
        "remarks": task.remarks.select_related("user"),
        "decisions": list(decisions if request.can["VIEW"] else decisions.filter(source=queue.source)),
        "place": place + 1,
        "listed": len(order),
        "previous": order[place - 1] if place > 0 else None,
        "next": later[0] if later else None,
    }
    return render(request, "annotations/adjudication/item.html", context)


@page(Can.MEMBER, TASKS, FORM)
def remarks(request: PageRequest, task: Task) -> HttpResponse:
    require_discussion(request.user, task)
    if sent := request.method == "POST":
        add_remark(request.user, task, valid_data(RemarkForm(request.POST))["text"])
    context = {"task": task, "remarks": task.remarks.select_related("user"), "sent": sent}
    return render(request, "annotations/adjudication/remarks.html", context)


urlpatterns = [
    path("queues/<int:pk>/adjudicate/", disputes, name="adjudicate"),
    path("tasks/<int:pk>/", dispute, name="task"),
    path("tasks/<int:pk>/remarks/", remarks, name="task-remarks"),
]
