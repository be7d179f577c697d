"""From reviewed items to a frozen suite, on one page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from seal_runner.suite import count_of
from suites.actions.additions import add_or_start
from suites.actions.curating import IN_TRAINING, add_random_rows
from suites.forms.building import AddForm
from suites.models.suites import Suite
from suites.queries.sources import sources_on_offer


@page(Can.EDIT, Project, FORM)
def add(request: PageRequest, project: Project) -> HttpResponse:
    selection_id, queue_id = request.GET.get("selection"), request.GET.get("queue")
    sources = sources_on_offer(project, selection_id, queue_id)
    form = AddForm(request.POST or None, project, sources, request.GET.get("suite", ""))
    if form.is_valid():
        origin = {"selection": int(selection_id)} if selection_id else {"queue": int(queue_id)} if queue_id else {}
        with refusals_shown_on(form):
            added = add_or_start(request.user, project, form.addition(freeze="freeze" in request.POST, **origin))
            if isinstance(added, Job):
                return redirect(added)
            messages.success(request, added.summary)
            return redirect(added.suite.freeze_url() if "freeze" in request.POST and not added.version else added.suite)
    offered = [(key, source, form.counts[key]) for key, source in sources.items()]
    context = {
        "project": project,
        "form": form,
        "offered": offered,
        "selection": selection_id,
        "reviewed": any(counts["labelled"] for _, _, counts in offered),
        "empty": not any(counts for _, _, counts in offered),
    }
    return render(request, "suites/suites/add.html", context)


@page(Can.EDIT, Suite, POST)
def sample(request: PageRequest, suite: Suite) -> HttpResponse:
    added = add_random_rows(request.user, suite, include_training="include_training" in request.POST)
    done = f"Added {count_of(added.cases, 'row')}, drawn at random, to “{added.tests[0]}”."
    if trained_on := added.left_out[IN_TRAINING]:
        done += f" Left out: {trained_on:,} {IN_TRAINING}."
    messages.success(request, done)
    return redirect(suite)


urlpatterns = [
    path("projects/<int:pk>/suites/add/", add, name="add"),
    path("suites/<int:pk>/sample/", sample, name="sample"),
]
