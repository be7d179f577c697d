"""The limits on a suite's metrics, which its own page lists."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from suites.actions.limits import accept_proposal, remove_limit, set_limits
from suites.forms.limits import LimitForm, LimitRemovalForm
from suites.models.suites import Suite


@page(Can.EDIT, Suite, POST)
def change_limits(request: PageRequest, suite: Suite) -> HttpResponse:
    if "remove" in request.POST:
        remove_limit(request.user, suite, valid_data(LimitRemovalForm(request.POST))["remove"])
    elif "proposal" in request.POST:
        accept_proposal(request.user, suite)
    else:
        set_limits(request.user, suite, [LimitForm(suite, request.POST).limit()])
    messages.success(request, "Saved. CI sees the change once you freeze a version.")
    return redirect(f"{suite.get_absolute_url()}#limits")


urlpatterns = [path("suites/<int:pk>/limits/", change_limits, name="limits")]
