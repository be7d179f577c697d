"""A draft's cases, for the whole suite or one test."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from seal_platform.web.paging import page_of
from seal_runner.suite import count_of
from suites.actions.cases import drop_duplicates, pin_cases, remove_cases
from suites.actions.corrections import restore_cases, update_cases
from suites.actions.suites import remove_test, update_test
from suites.forms.building import TestSettingsForm
from suites.models.suites import Suite, SuiteTest
from suites.queries.corrections import corrections
from suites.queries.overview import CASE_FILTERS, filter_cases
from suites.queries.versions import load_baseline


def _cases_page(request: PageRequest, suite: Suite, test: SuiteTest | None = None, **context: Any) -> HttpResponse:
    show = request.GET.get("show", "")
    shown = page_of(request, filter_cases(suite, show, test).select_related("test"))
    due = corrections(suite.project, suite.stored_cases.filter(pk__in=[case.pk for case in shown]))
    version = suite.versions.first()
    baseline = load_baseline(version) if version else None
    context |= {
        "suite": suite,
        "section": "tests",
        "page": shown,
        "show": show,
        "filters": CASE_FILTERS.items(),
        "test": test,
        "corrections": {correction.case.pk: correction for correction in due},
        "statuses": baseline.statuses if baseline else {},
    }
    return render(request, "suites/cases/list.html", context)


@page(Can.VIEW, Suite)
def suite_cases(request: PageRequest, suite: Suite) -> HttpResponse:
    return _cases_page(request, suite)


@page(Can.VIEW, SuiteTest.objects.select_related("suite__project"))
def one_test(request: PageRequest, test: SuiteTest) -> HttpResponse:
    return _cases_page(request, test.suite, test, form=TestSettingsForm(None, test))


@page(Can.EDIT, SuiteTest, FORM)
def save_test(request: PageRequest, test: SuiteTest) -> HttpResponse:
    if request.method == "GET":
        # From the filter or the pager of a page that showed a refusal.
        return redirect(f"{test.get_absolute_url()}?{request.GET.urlencode()}")
    form = TestSettingsForm(request.POST, test)
    if form.is_valid():
        with refusals_shown_on(form):
            update_test(request.user, test, **form.cleaned_data)
            messages.success(request, "Saved. CI sees the change once you freeze a version.")
            return redirect(test)
    test.refresh_from_db()
    return _cases_page(request, test.suite, test, form=form)


@page(Can.EDIT, SuiteTest, POST)
def delete_test(request: PageRequest, test: SuiteTest) -> HttpResponse:
    remove_test(request.user, test)
    messages.success(request, f"Removed {test.name}. Versions that were already frozen keep it.")
    return redirect(test.suite)


@page(Can.EDIT, Suite, POST)
def change_cases(request: PageRequest, suite: Suite) -> HttpResponse:
    """The ticked cases, or with "all" every case that the page's filter matches."""
    user, action, show = request.user, request.POST.get("action"), request.POST.get("show", "")
    test = find(suite.tests.all(), request.POST["test"]) if request.POST.get("test") else None
    cases = filter_cases(suite, show, test)
    if "all" not in request.POST:
        cases = cases.filter(key__in=request.POST.getlist("case"))
    if action == "update":
        done = f"{update_cases(user, suite).summary} CI sees that once you freeze a version."
    elif action == "drop-duplicates":
        done = f"Dropped {count_of(drop_duplicates(user, suite), 'duplicate')}."
    elif not cases.exists():
        raise BadInput("Tick the cases first.")
    elif action == "remove":
        done = f"Removed {count_of(remove_cases(user, suite, cases), 'case')}."
    elif action == "restore":
        done = f"Put back {count_of(restore_cases(user, suite, cases), 'case')}."
    elif action in ("pin", "unpin"):
        done = f"{action.capitalize()}ned {count_of(pin_cases(user, suite, cases, action == 'pin'), 'case')}."
    else:
        raise BadInput("Choose whether to pin, unpin or remove the cases.")
    messages.success(request, done)
    if "before_freezing" in request.POST:
        return redirect(suite.freeze_url(request.POST["before_freezing"]))
    place = urlencode({"show": show, "page": request.POST.get("page", 1)})
    return redirect(f"{test.get_absolute_url()}?{place}" if test and action != "update" else suite)


urlpatterns = [
    path("suites/<int:pk>/cases/", suite_cases, name="cases"),
    path("suites/<int:pk>/cases/change/", change_cases, name="cases-change"),
    path("suite-tests/<int:pk>/", one_test, name="test"),
    path("suite-tests/<int:pk>/save/", save_test, name="test-save"),
    path("suite-tests/<int:pk>/delete/", delete_test, name="test-delete"),
]
