"""Picking rows to label, and a round's own page."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.rounds import BUDGET, LARGEST_BUDGET, close_round, delete_round, start_round
from analysis.models.rounds import Round
from analysis.queries import rounds
from analysis.queries.batches import accuracy_today
from analysis.queries.runs import finished_runs
from analysis.queries.training import current_training, is_behind_training
from seal_analysis.picking import RANDOM_SHARE
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on
from seal_platform.web.paging import page_of

LINEAR_MODEL = "linear"


class PickForm(forms.Form):
    budget = forms.IntegerField(label="Rows to pick", min_value=1, max_value=LARGEST_BUDGET, initial=BUDGET)
    random_percent = forms.IntegerField(
        label="Share drawn at random (%)",
        min_value=0,
        max_value=100,
        initial=round(100 * RANDOM_SHARE),
        help_text="Only these can tell the batch’s accuracy.",
    )
    model = forms.ChoiceField(label="Model whose doubts guide the pick", required=False)
    slices = forms.TypedMultipleChoiceField(
        label="Lean to these weak slices", coerce=int, required=False, widget=forms.CheckboxSelectMultiple
    )
    only_leaning = forms.BooleanField(label="Pick only rows like these slices", required=False)

    def __init__(self, data: Any, version: DatasetVersion, query: Mapping[str, str]) -> None:
        super().__init__(data)
        project = version.project
        runs = finished_runs(project).filter(version=version)
        self.run = find(runs, query["run"]) if query.get("run") else rounds.usual_run(version)
        self.slice = find(rounds.slices_in(project), query["slice"]) if query.get("slice") else None
        self.models = [(str(run.pk), " · ".join(filter(None, (run.name, run.coverage)))) for run in runs]
        if current_training(version):
            self.models.append((LINEAR_MODEL, "A linear model, fitted to the training set"))
        offered = dict.fromkeys([*filter(None, [self.slice]), *rounds.offered_slices(project)])
        self.offers_slices = bool(offered and self.models)
        fields: Any = self.fields
        fields["model"].choices, fields["slices"].choices = self.models, [(each.pk, each.name) for each in offered]
        guide = rounds.unless_outgrown(self.run)
        self.initial["model"] = guide.pk if guide else LINEAR_MODEL
        self.is_behind = guide is not None and is_behind_training(guide)
        if self.slice:
            self.initial.update(slices=[self.slice.pk], only_leaning=True)
        if query.get("random") or not self.models:
            self.initial["random_percent"] = 100

    def options(self) -> dict[str, Any]:
        data, model = self.cleaned_data, self.cleaned_data["model"]
        return {
            "budget": data["budget"],
            "random_share": data["random_percent"] / 100,
            "run": int(model) if model.isdecimal() else None,
            "linear_model": model == LINEAR_MODEL,
            "slices": data["slices"],
            "only_leaning": data["only_leaning"],
        }


@page(Can.EDIT, Dataset, FORM)
def pick(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    form = PickForm(posted(request), version, request.GET)
    if form.is_valid():
        with refusals_shown_on(form):
            return redirect(start_round(request.user, version, **form.options()))
    context = {
        "version": version,
        "form": form,
        "available": rounds.available_rows(version).count(),
        "held": rounds.held_rows(version).count(),
        "rounds": [(each, rounds.progress_of(each)) for each in rounds.rounds_of(dataset)],
        "jobs": rounds.picking_jobs(request.project),
        "batch": accuracy_today(form.run) if form.run else None,
    }
    return render(request, "analysis/rounds/pick.html", context)


@page(Can.VIEW, rounds.ROUNDS)
def round_page(request: PageRequest, picked: Round) -> HttpResponse:
    context = {
        "round": picked,
        "version": picked.version,
        "progress": rounds.progress_of(picked),
        "queues": picked.selection.queues.all(),
        "open_queue": picked.selection.queues.filter(state="open", tasks__state__in=["open", "leased"]).first(),
        "page": page_of(request, picked.selection.entries.select_related("item"), 25),
    }
    return render(request, "analysis/rounds/round.html", context)


@page(Can.EDIT, rounds.ROUNDS, POST)
def send(request: PageRequest, picked: Round) -> HttpResponse:
    return redirect(destination_url(picked.selection, request.POST.get("to", "queue")))


@page(Can.EDIT, rounds.ROUNDS, POST)
def close(request: PageRequest, picked: Round) -> HttpResponse:
    close_round(request.user, picked)
    messages.success(request, "Closed the round. Its rows without an answer can be picked again.")
    return redirect(picked)


@page(Can.EDIT, rounds.ROUNDS, POST)
def delete(request: PageRequest, picked: Round) -> HttpResponse:
    delete_round(request.user, picked)
    messages.success(request, "Deleted the round. Its queues and labels stay.")
    return redirect(picked.version.url_of("analysis:pick"))


urlpatterns = [
    path("datasets/<int:pk>/pick/", pick, name="pick"),
    path("rounds/<int:pk>/", round_page, name="round"),
    path("rounds/<int:pk>/send/", send, name="round-send"),
    path("rounds/<int:pk>/close/", close, name="round-close"),
    path("rounds/<int:pk>/delete/", delete, name="round-delete"),
]
