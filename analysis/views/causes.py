"""Asking for causes, acting on one, and saying what a model was trained on."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from analysis.actions.causes import explain, set_training
from analysis.actions.remedies import DESTINATIONS, select_for_cause
from analysis.actions.targets import mark_target
from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun
from analysis.models.slices import Slice
from analysis.models.targets import Work
from analysis.queries.analyses import ANALYSES
from analysis.queries.slices import SLICES
from analysis.queries.training import training_choices
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data


class TrainingForm(forms.Form):
    """The page has a list for each training set, whose blank choice means that it was not used."""

    version = forms.TypedMultipleChoiceField(coerce=lambda value: value and int(value), required=False)

    def __init__(self, request: PageRequest, run: ModelRun) -> None:
        super().__init__(request.POST)
        choices = [("", ""), *((each.pk, str(each)) for each in training_choices(run.version))]
        self.fields["version"].choices = choices  # type: ignore[attr-defined]


@page(Can.EDIT, ANALYSES, POST)
def find_causes(request: PageRequest, analysis: Analysis) -> HttpResponse:
    explain(request.user, analysis)
    back = request.POST.get("slice", "")
    shown = analysis.slices.filter(pk=back).first() if back.isdecimal() and len(back) < 19 else None
    return redirect(shown or reverse("analysis:slices", args=[analysis.pk]))


@page(Can.EDIT, SLICES, POST)
def act(request: PageRequest, target: Slice) -> HttpResponse:
    work = request.POST.get("work", "")
    selection = select_for_cause(request.user, target, request.POST.get("kind", ""), work)
    return redirect(destination_url(selection, DESTINATIONS[Work(work)]))


@page(Can.EDIT, SLICES, POST)
def mark(request: PageRequest, target: Slice) -> HttpResponse:
    mark_target(request.user, target, request.POST.get("target") == "yes")
    return redirect(target)


@page(Can.EDIT, ModelRun, POST)
def trained_on(request: PageRequest, run: ModelRun) -> HttpResponse:
    set_training(request.user, run, list(filter(None, valid_data(TrainingForm(request, run))["version"])))
    return redirect(run)


urlpatterns = [
    path("analyses/<int:pk>/causes/", find_causes, name="causes-find"),
    path("slices/<int:pk>/causes/", act, name="cause-act"),
    path("slices/<int:pk>/target/", mark, name="slice-target"),
    path("runs/<int:pk>/training/", trained_on, name="run-training"),
]
