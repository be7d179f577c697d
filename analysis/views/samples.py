"""Extending a run's sample from its page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.samples import estimate_extension, extend_sample
from analysis.models.runs import ModelRun
from seal_platform.errors import REFUSALS
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data


class ExtensionForm(forms.Form):
    sample = forms.IntegerField(min_value=1, required=False)


@page(Can.EDIT, ModelRun)
def extension_cost(request: PageRequest, run: ModelRun) -> HttpResponse:
    try:
        cost = str(estimate_extension(request.user, run, valid_data(ExtensionForm(request.GET))["sample"]))
    except REFUSALS as refusal:
        cost = str(refusal)
    return render(request, "analysis/runs/extension_cost.html", {"cost": cost})


@page(Can.EDIT, ModelRun, POST)
def extend(request: PageRequest, run: ModelRun) -> HttpResponse:
    return redirect(extend_sample(request.user, run, valid_data(ExtensionForm(request.POST))["sample"]))


urlpatterns = [
    path("runs/<int:pk>/extend/", extend, name="run-extend"),
    path("runs/<int:pk>/extend/cost/", extension_cost, name="run-extension-cost"),
]
