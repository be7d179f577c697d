"""The limits on a suite's metrics, which its own page lists."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on, valid_data
from suites.actions.limits import accept_proposal, remove_limit, set_limits
from suites.forms.limits import LimitForm, LimitRemovalForm
from suites.models.suites import Suite


@page(Can.EDIT, Suite, FORM)
def change_limits(request: PageRequest, suite: Suite) -> HttpResponse:
    if "remove" in request.POST:
        remove_limit(request.user, suite, valid_data(LimitRemovalForm(request.POST))["remove"])
        return _saved(request, suite)
    if "proposal" in request.POST:
        accept_proposal(request.user, suite)
        return _saved(request, suite)
    form = LimitForm(suite, posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            set_limits(request.user, suite, [form.limit()])
            return _saved(request, suite)
    return render(request, "suites/suites/new_limit.html", {"suite": suite, "section": "tests", "form": form})


def _saved(request: PageRequest, suite: Suite) -> HttpResponse:
    messages.success(request, "Saved. CI sees the change once you freeze a version.")
    return redirect(f"{suite.get_absolute_url()}#limits")


urlpatterns = [path("suites/<int:pk>/limits/", change_limits, name="limits")]
