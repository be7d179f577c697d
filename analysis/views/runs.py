from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.runs import (
    NeedsZeroShot,
    can_fit_linear_model,
    can_train_linear_model,
    correct_mapping,
    delete_run,
    rename_run,
    start_run,
)
from analysis.actions.samples import why_not_extendable
from analysis.chosen_model import ModelTask
from analysis.model_form import AT_ENDPOINT, ModelChoiceForm
from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.queries.previews import PreviewText, first_examples
from analysis.queries.prompts import dataset_task
from analysis.queries.runs import (
    labels_behind_answers,
    new_run_url,
    predictions_title,
    run_again_url,
    run_warnings,
    runs_of,
)
from analysis.queries.texts import Texts, sampled_texts
from analysis.views.outlook import show_outlook
from seal_analysis.gallery import DISTILBERT
from seal_analysis.sampling import MAX_SEED
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, RowArray
from seal_platform.corpus.queries.rows import version_of
from seal_platform.errors import REFUSALS
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import ChoiceCards, posted, valid_data
from seal_platform.web.paging import page_of
from seal_runner.adapters.kinds import site_kinds
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.mapping import LabelsUnclear
from seal_runner.strays import PLACEHOLDERS
from seal_runner.suite import CLASSIFICATION, PAIRS

RUNS = ModelRun.objects.select_related("project", "version__dataset", "job", "created_by", "analysis", "scores")
# A mapping is posted as one field for each model label. Its value is "=" and the target, or this.
FIELD_PREFIX, LEAVE_OUT = "map:", "-"
# With more options than this in all, a page would be megabytes long, so each target is typed. Blank leaves it out.
MOST_OPTIONS, TYPED_PREFIX = 5000, "typed:"
TRAINED = "trained"
RUN_ZERO_SHOT = "That is an NLI model, which has no labels for single texts. Run it zero-shot, and it uses yours."


class NewRunForm(ModelChoiceForm):
    way_field = "source"

    source = forms.ChoiceField(label="Where do the predictions come from?", widget=ChoiceCards)
    sample = forms.IntegerField(
        label="Rows to ask about",
        required=False,
        min_value=1,
        help_text="A random sample, which you can extend later.",
    )
    seed = forms.IntegerField(
        required=False, min_value=0, max_value=MAX_SEED, help_text="Runs with the same seed get the same rows."
    )

    def __init__(self, request: PageRequest, version: DatasetVersion) -> None:
        initial = {"sample": request.GET.get("sample"), "seed": request.GET.get("seed", 0)}
        self.version, task_name = version, PAIRS if version.has_pairs else CLASSIFICATION
        super().__init__(version.project, task_name, posted(request), again=request.GET, initial=initial)
        choices = self.model_ways("Runs here, at full precision.")
        analysed = version.runs.filter(source=RunSource.FILE, state=RunState.DONE).values("model_name")
        for array in version.arrays.filter(kind=RowArray.Kind.SCORES).exclude(name__in=analysed):
            choices.append((f"{RunSource.FILE}:{array.name}", f"{predictions_title(array)}\nThey came with the data."))
        if can_train_linear_model(version):
            choices.append((TRAINED, "Train a linear model\nA simple model learns from today’s training set."))
        if can_fit_linear_model(version):
            choices.append((RunSource.LINEAR.value, "No model yet\nA simple linear model learns from your labels."))
        self.fields["source"].choices = choices  # type: ignore[attr-defined]
        self.fields["sample"].widget.attrs["placeholder"] = f"All {version.row_count:,}"
        model = self.fields["model"]
        model.widget.attrs["list"] = "known-models"
        model.help_text = f"A classifier on the Hugging Face hub, such as {DISTILBERT}, or for zero-shot an NLI model."
        if request.user.is_admin:
            model.help_text += " As an administrator, you can also give a folder on the server."

    def task(self) -> ModelTask:
        return dataset_task(self.version)

    def sample_options(self) -> dict[str, Any]:
        return {"sample": self.cleaned_data["sample"], "seed": self.cleaned_data["seed"] or 0}

    def wanted(self) -> dict[str, Any]:
        source, name = self.chosen_way()
        if model := self.model_options():
            is_sampled = source == AT_ENDPOINT or name == ZERO_SHOT
            return model | (self.sample_options() if is_sampled else {})
        return (
            {"predictions": name} if source == RunSource.FILE else {"linear_model": True, "trained": source == TRAINED}
        )


class RunNameForm(forms.Form):
    name = forms.CharField(max_length=200)


@page(Can.EDIT, Dataset, FORM)
def new_run(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    form = NewRunForm(request, version)
    context: dict[str, Any] = {"form": form, "version": version}
    if form.is_valid():
        mapping = _posted_mapping(request)
        try:
            return redirect("jobs:job", start_run(request.user, version, mapping=mapping, **form.wanted()).job_id)
        except NeedsZeroShot:
            messages.info(request, RUN_ZERO_SHOT)
            return redirect(version.url_of("analysis:run-new", model=form.cleaned_data["model"], model_kind=ZERO_SHOT))
        except LabelsUnclear as question:
            mapping = question.match.mapping
        except REFUSALS as refusal:
            form.add_error(None, str(refusal))
        if mapping:
            context.update(_mapping_table(request.project, mapping, is_question=True))
            context["back"] = new_run_url(version, form.cleaned_data["model"])
            return render(request, "analysis/runs/ask_labels.html", context)
    used = dataset.project.runs.filter(source=RunSource.MODEL, model_kind__in=site_kinds())
    context["known_models"] = dict.fromkeys([*used.values_list("model_name", flat=True)[:50], DISTILBERT])
    return render(request, "analysis/runs/new.html", context)


@page(Can.EDIT, Dataset, POST)
def outlook(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    form = NewRunForm(request, version)

    def rows() -> tuple[Texts, list[PreviewText]]:
        size, seed = form.sample_options().values()
        return sampled_texts(version, size, seed), first_examples(version, size, seed)

    return show_outlook(request, form, rows)


@page(Can.VIEW, Project)
def run_list(request: PageRequest, project: Project) -> HttpResponse:
    datasets = project.datasets.filter(current__isnull=False)
    return render(
        request, "analysis/runs/list.html", {"page": page_of(request, runs_of(project)), "datasets": datasets}
    )


@page(Can.VIEW, RUNS)
def run_page(request: PageRequest, run: ModelRun) -> HttpResponse:
    mapping = {label: run.mapping.get(label) for label in run.classes}
    truncated = run.version.rows.filter(position__in=run.truncated_rows[:5]).select_related("item").order_by("position")
    context = {
        "run": run,
        "warnings": run_warnings(run),
        "evidence": {} if run.source == RunSource.LINEAR else labels_behind_answers(run),
        "truncated_rows": truncated,
        "again": run_again_url(run),
        "why_not_extendable": why_not_extendable(request.user, run) if run.sample_size or run.unanswered else "",
        "placeholders": PLACEHOLDERS,
        **_mapping_table(run.project, mapping, is_question=run.state == RunState.UNMAPPED, strays=len(run.strays)),
    }
    return render(request, "analysis/runs/run.html", context)


@page(Can.EDIT, RUNS, POST)
def map_labels(request: PageRequest, run: ModelRun) -> HttpResponse:
    was_done = run.is_done
    correct_mapping(request.user, run, _posted_mapping(request))
    return redirect("jobs:job", Analysis.objects.get(run=run).job_id if was_done else run.job_id)


@page(Can.EDIT, RUNS, POST)
def rename(request: PageRequest, run: ModelRun) -> HttpResponse:
    rename_run(request.user, run, valid_data(RunNameForm(request.POST))["name"])
    return redirect(run)


@page(Can.EDIT, RUNS, POST)
def delete(request: PageRequest, run: ModelRun) -> HttpResponse:
    delete_run(request.user, run)
    messages.success(request, f"Deleted the run {run.name}.")
    return redirect("analysis:runs", request.project.pk)


def _posted_mapping(request: PageRequest) -> dict[str, str | None]:
    mapping: dict[str, str | None] = {}
    for field, value in request.POST.dict().items():
        if field.startswith(TYPED_PREFIX):
            mapping[field.removeprefix(TYPED_PREFIX)] = value.strip() or None
        elif field.startswith(FIELD_PREFIX) and value:
            mapping[field.removeprefix(FIELD_PREFIX)] = None if value == LEAVE_OUT else value[1:]
    return mapping


def _mapping_table(
    project: Project, mapping: Mapping[str, str | None], is_question: bool, strays: int = 0
) -> dict[str, Any]:
    """In a question, a label with no target is still unanswered; afterwards it is one that was left out."""
    labels = project.label_names()
    is_typed = len(labels) * (len(mapping) + strays) > MOST_OPTIONS
    return {"mapping": list(mapping.items()), "labels": labels, "is_question": is_question, "is_typed": is_typed}


urlpatterns = [
    path("datasets/<int:pk>/runs/new/", new_run, name="run-new"),
    path("datasets/<int:pk>/runs/outlook/", outlook, name="run-outlook"),
    path("projects/<int:pk>/runs/", run_list, name="runs"),
    path("runs/<int:pk>/", run_page, name="run"),
    path("runs/<int:pk>/labels/", map_labels, name="run-labels"),
    path("runs/<int:pk>/rename/", rename, name="run-rename"),
    path("runs/<int:pk>/delete/", delete, name="run-delete"),
]
