"""Two ways to begin without a blank page: a starter suite, and drafts proposed from a slice."""

from dataclasses import replace
from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_runner.suite import NOISE
from suites.actions.behaviour.tests import add_starter
from suites.actions.runs import start_run
from suites.actions.suites import create_suite
from suites.methods.generation import Setting, generate
from suites.methods.proposals import Proposal
from suites.methods.starter_suites import starters
from suites.models.suites import KIND_NAMES
from suites.queries.behaviour.drafts import proposals_for, task_of
from suites.views.behaviour.cases import shown_case


@page(Can.EDIT, Project, FORM)
def starter_suites(request: PageRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        key = request.POST.get("starter", "")
        with transaction.atomic():
            suite = add_starter(request.user, project, key, gate_rule=NOISE)
            if "run" in request.POST and starters()[key].model:
                return redirect(start_run(request.user, suite, starters()[key].model, shown=""))
        messages.success(request, f"Added {suite.tests.count()} tests. Run a model on them, or edit any of them.")
        return redirect("suites:matrix", suite.pk)
    context = {"project": project, "starters": starters().values(), "kinds": KIND_NAMES}
    return render(request, "suites/behaviour/starters.html", context)


@page(Can.EDIT, Project, FORM)
def proposed_tests(request: PageRequest, project: Project) -> HttpResponse:
    if "selection" not in request.GET:
        messages.info(request, "Open a slice or a cluster, or filter a dataset, and send its rows to a test.")
        return redirect("suites:list", project.pk)
    selection = find(project.selections.all(), request.GET["selection"])
    task, labels = task_of(selection), set(project.label_names())
    if request.method == "POST":
        if chosen := request.POST.get("suite"):
            suite = find(project.suites.filter(task=task), chosen)
        else:
            suite = create_suite(request.user, project, "Behavioural tests", task=task, gate_rule=NOISE)
        query = urlencode({"selection": selection.pk, "proposal": request.POST.get("proposal", "")})
        return redirect(f"{reverse('suites:behaviour-new', args=[suite.pk])}?{query}")
    proposals, setting = proposals_for(selection)
    context = {
        "project": project,
        "selection": selection,
        "proposals": [(proposal, _examples(proposal, setting)) for proposal in proposals],
        "destinations": [s for s in project.suites.filter(task=task) if labels <= set(s.labels or labels)],
        "kinds": KIND_NAMES,
    }
    return render(request, "suites/behaviour/proposals.html", context)


def _examples(proposal: Proposal, setting: Setting) -> list[dict[str, object]]:
    recipe = proposal.recipe
    try:
        cases = generate(replace(recipe, size=len(recipe.patterns) or 30), setting).cases
    except BadInput:
        return []
    if not recipe.patterns:
        cases = sorted(cases, key=lambda case: len("".join(case.inputs[0])))[:2]
    return [shown_case(recipe.kind, replace(case, inputs=case.inputs[:2])) for case in cases]


urlpatterns = [
    path("projects/<int:pk>/suites/starters/", starter_suites, name="starters"),
    path("projects/<int:pk>/suites/propose/", proposed_tests, name="propose"),
]
