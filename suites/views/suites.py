"""The Suites tab, a suite's own page, and its settings."""

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.queries.runs import finished_runs
from seal_platform.corpus.models.datasets import Dataset, DatasetRole
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on, valid_data
from seal_runner.baseline import MOST_BUILDS
from seal_runner.suite import NOISE
from suites.actions.suites import create_suite, delete_suite, update_suite
from suites.actions.training import start_overlap_check
from suites.forms.settings import SettingsForm, TrainingForm, baseline_choices
from suites.models.suites import Suite
from suites.queries.baselines import labels_new_to_baseline
from suites.queries.corrections import corrections
from suites.queries.overview import baseline_tallies, suites_of, tests_of, with_out_of_date
from suites.queries.problems import contradictions_in
from suites.queries.sensitivity import sensitivity_of
from suites.queries.sources import count_reviewed
from suites.queries.standing import standing_builds


@page(Can.VIEW, Project)
def suite_list(request: PageRequest, project: Project) -> HttpResponse:
    suites = list(with_out_of_date(suites_of(project), corrections(project)))
    builds = standing_builds(project)
    reviewed = count_reviewed(project)
    context = {"project": project, "listed": suites, "builds": builds, "reviewed": reviewed}
    return render(request, "suites/suites/list.html", context)


@page(Can.EDIT, Project, POST)
def suite_new(request: PageRequest, project: Project) -> HttpResponse:
    name, task = request.POST.get("name", ""), request.POST.get("task", "")
    return redirect("suites:behaviour-new", create_suite(request.user, project, name, task=task, gate_rule=NOISE).pk)


_TRAINING_SETS = Dataset.objects.filter(project=OuterRef("project"), role=DatasetRole.TRAINING)


@page(Can.VIEW, Suite.objects.annotate(has_training_set=Exists(_TRAINING_SETS)))
def suite_detail(request: PageRequest, suite: Suite) -> HttpResponse:
    version = suite.versions.select_related("archive").first()
    build = standing_builds(suite.project).get(suite.pk)
    tests = list(tests_of(suite))
    tallies = baseline_tallies(version, tests) if version else {}
    built = build.tests_by_name({test.pk: test.name for test in tests}) if build else {}
    totals = {
        name: sum(getattr(test, name) for test in tests)
        for name in ("case_count", "pinned_count", "out_of_date", "in_training")
    }
    context = {
        "suite": suite,
        "section": "tests",
        "version": version,
        "build": build,
        "latest_version": version,
        "tests": tests,
        "rows": [(test, tallies.get(test.pk), built.get(test.name)) for test in tests],
        "totals": totals,
        "training_names": _training_names(suite) if totals["in_training"] else [],
        "sensitivity": sensitivity_of(version),
        "can_sample": suite.labels is None and bool(suite.baseline_run_id or finished_runs(suite.project).exists()),
        "contradictions": len(contradictions_in(suite)),
        "new_labels": labels_new_to_baseline(version) if version else [],
        "unseen": version.case_count - version.baseline_count if version else 0,
    }
    return render(request, "suites/suites/detail.html", context)


def _training_names(suite: Suite) -> list[str]:
    names = [dataset.name for dataset in datasets_in_role(suite.project, DatasetRole.TRAINING)]
    return list(dict.fromkeys([*names, suite.training.name] if suite.training else names))


@page(Can.EDIT, Suite, FORM)
def suite_settings(request: PageRequest, suite: Suite) -> HttpResponse:
    form = SettingsForm(request.POST or None, suite)
    if form.is_valid():
        with refusals_shown_on(form):
            update_suite(request.user, suite, **form.changes())
            messages.success(request, "Saved. CI sees the change once you freeze a version.")
            return redirect(suite)
    builds = list(suite.baseline_builds.select_related("run__version__dataset", "result"))
    context = {
        "suite": suite,
        "section": "settings",
        "form": form,
        "training_form": TrainingForm(suite),
        "baselines": baseline_choices(suite, is_alone=len(builds) == 1),
        "builds": builds,
        "most_builds": MOST_BUILDS,
    }
    return render(request, "suites/suites/settings.html", context)


@page(Can.EDIT, Suite, POST)
def suite_training(request: PageRequest, suite: Suite) -> HttpResponse:
    data = valid_data(TrainingForm(suite, request.POST, request.FILES))
    data["dataset"] = find(suite.project.datasets.all(), data["dataset"]) if data.get("dataset") else None
    return redirect(start_overlap_check(request.user, suite, **data))


@page(Can.MANAGE, Suite, POST)
def suite_delete(request: PageRequest, suite: Suite) -> HttpResponse:
    delete_suite(request.user, suite)
    messages.success(request, f"Deleted {suite.name}.")
    return redirect("suites:list", suite.project_id)


urlpatterns = [
    path("projects/<int:pk>/suites/", suite_list, name="list"),
    path("projects/<int:pk>/suites/new/", suite_new, name="new"),
    path("suites/<int:pk>/", suite_detail, name="detail"),
    path("suites/<int:pk>/settings/", suite_settings, name="settings"),
    path("suites/<int:pk>/training/", suite_training, name="training"),
    path("suites/<int:pk>/delete/", suite_delete, name="delete"),
]
