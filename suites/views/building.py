"""From reviewed items to a frozen suite, on one page."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from seal_runner.suite import count_of
from suites.actions.curating import Added, add_right_answers, add_sources, start_suite
from suites.actions.versions import freeze
from suites.forms.building import AddForm
from suites.models.suites import Suite
from suites.queries.sources import Source, of_queue, of_selection, reviewed_sources


@page(Can.EDIT, Project, FORM)
def add(request: PageRequest, project: Project) -> HttpResponse:
    selection = None
    if "selection" in request.GET:
        selection = find(project.selections.all(), request.GET["selection"])
        sources = {"selection": of_selection(selection)}
    elif "queue" in request.GET:
        sources = {"queue": of_queue(find(project.queues.all(), request.GET["queue"]))}
    else:
        sources = reviewed_sources(project)
    form = AddForm(request.POST or None, project, sources, request.GET.get("suite", ""))
    if form.is_valid():
        with refusals_shown_on(form):
            added = _add(request, project, sources, form.cleaned_data)
            done = f"Added {count_of(added.cases, 'case')}"
            if "freeze" in request.POST:
                done += f" and froze version {freeze(request.user, added.suite).number}"
            messages.success(request, f"{done}. {added.explain_left_out()}")
            return redirect(added.suite)
    offered = [(key, source, source.status_counts()) for key, source in sources.items()]
    context = {
        "project": project,
        "form": form,
        "offered": offered,
        "selection": selection,
        "reviewed": any(counts["labelled"] for _, _, counts in offered),
        "empty": not any(counts for _, _, counts in offered),
    }
    return render(request, "suites/suites/add.html", context)


def _add(request: PageRequest, project: Project, offered: dict[str, Source], data: dict[str, Any]) -> Added:
    sources = [source for key, source in offered.items() if key in data.get("sources", offered)]
    if "test_name" in data:
        sources = [replace(sources[0], name=data["test_name"])]
    options = {name: data[name] for name in ("include", "pinned", "keep_duplicates")}
    if data.get("suite"):
        return add_sources(request.user, find(project.suites.all(), data["suite"]), sources, **options)
    run = find(project.runs.all(), data["run"]) if data.get("run") else None
    return start_suite(request.user, project, data["name"], sources, run, **options)


@page(Can.EDIT, Suite, POST)
def right_answers(request: PageRequest, suite: Suite) -> HttpResponse:
    added = add_right_answers(request.user, suite)
    messages.success(request, f"Added {count_of(added.cases, 'row')} on which the baseline and the label agree.")
    return redirect(suite)


urlpatterns = [
    path("projects/<int:pk>/suites/add/", add, name="add"),
    path("suites/<int:pk>/right-answers/", right_answers, name="right-answers"),
]
