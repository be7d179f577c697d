"""Changing a suite's baseline. Each change is frozen at once, so that CI can follow, unless more would be."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import POST, PageRequest, page
from seal_runner.files import digest
from suites.actions.baselines import add_build, move_baseline, remove_build
from suites.actions.versions import NotShown, freeze_or_start
from suites.models.baselines import BaselineBuild
from suites.models.suites import Suite
from suites.queries.drafts import load_draft
from suites.queries.results import results_of
from suites.queries.versions import threshold_warnings


def _chosen_model(request: PageRequest, suite: Suite) -> dict[str, Any]:
    kind, _, pk = request.POST.get("baseline", "").partition(":")
    if kind == "run":
        return {"run": find(suite.project.runs.all(), pk)}
    return {"result": find(results_of(suite, trials=True), pk)}


def _has_unpublished_work(suite: Suite) -> bool:
    """Whether the draft's tests, cases or gate differ from those that CI has."""
    latest = suite.versions.first()
    return latest is not None and latest.digest != digest(load_draft(suite))


def _freeze(request: PageRequest, suite: Suite, note: str) -> HttpResponse:
    if _has_unpublished_work(suite):
        messages.info(request, "The draft has this baseline, and other changes too. CI follows once you freeze them.")
        return redirect("suites:versions", suite.pk)
    latest = suite.versions.first()
    try:
        version = freeze_or_start(request.user, suite, note, shown="")
    except NotShown:
        messages.info(request, "The draft has this baseline. CI follows once you freeze it.")
        return redirect(suite.freeze_url(note))
    if isinstance(version, Job):
        return redirect(version)
    messages.success(request, f"Version {version.number} has this baseline. Download or pull it for CI to follow.")
    for warning in threshold_warnings(latest, version):
        messages.warning(request, warning)
    return redirect(suite)


@page(Can.EDIT, Suite, POST)
def baseline_move(request: PageRequest, suite: Suite) -> HttpResponse:
    move_baseline(request.user, suite, **_chosen_model(request, suite))
    return _freeze(request, suite, "Moved the baseline")


@page(Can.EDIT, Suite, POST)
def baseline_add(request: PageRequest, suite: Suite) -> HttpResponse:
    added = add_build(request.user, suite, **_chosen_model(request, suite))
    return _freeze(request, suite, f"Added {added} to the baseline")


@page(Can.EDIT, BaselineBuild, POST)
def baseline_remove(request: PageRequest, entry: BaselineBuild) -> HttpResponse:
    remove_build(request.user, entry)
    return _freeze(request, entry.suite, f"Removed {entry} from the baseline")


urlpatterns = [
    path("suites/<int:pk>/baseline/", baseline_move, name="baseline"),
    path("suites/<int:pk>/baseline/add/", baseline_add, name="baseline-add"),
    path("baseline-builds/<int:pk>/remove/", baseline_remove, name="baseline-remove"),
]
