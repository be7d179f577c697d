"""The editor of behavioural tests, with its live preview and the human check."""

from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path, reverse
from rest_framework.exceptions import ParseError

from analysis.actions.model_access import choose_model
from analysis.chosen_model import SERVICE
from analysis.model_form import PROMPTS_OFFERED
from analysis.models.endpoints import Endpoint
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.errors import REFUSALS, BadInput
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import User
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.json_bodies import ShallowJSONParser
from seal_runner.adapters.interface import HUGGING_FACE
from seal_runner.adapters.kinds import site_kinds
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.judge import FAIL, SKIP, Outcome
from seal_runner.strays import describe_invalid
from seal_runner.suite import PAIRS, QUESTION_ANSWERING, count_of
from suites.actions.behaviour.checks import apply_check, send_for_check
from suites.actions.behaviour.tests import EDITOR_JOBS, PreviewParams, ask_for_answers
from suites.actions.runs import start_run
from suites.api.behaviour.serializers import PreviewModelSerializer, PreviewRequestSerializer, take_model
from suites.methods.first_drafts import first_draft
from suites.methods.generation import MadeCase, Setting
from suites.methods.perturbations import PERTURBATIONS
from suites.methods.recipes import CAPABILITIES, PARTS
from suites.models.behaviour import BehaviourTest
from suites.models.suites import KIND_NAMES, Removed, Suite, SuiteTest
from suites.queries.behaviour.checks import findings
from suites.queries.behaviour.drafts import Draft, proposals_for
from suites.queries.behaviour.preview import preview
from suites.queries.behaviour.word_lists import catalogue, lists_of
from suites.queries.chosen_models import likely_model, suite_task
from suites.views.behaviour.cases import shown_case

DEFAULT_CEILING = 0.1


@page(Can.EDIT, Suite)
def new_test(request: PageRequest, suite: Suite) -> HttpResponse:
    query = request.GET
    selection = find(suite.project.selections.all(), query["selection"]) if "selection" in query else None
    proposals = {str(n): each for n, each in enumerate(proposals_for(selection)[0])} if selection else {}
    if proposal := proposals.get(query.get("proposal", "")):
        draft = Draft(proposal.recipe, proposal.name, proposal.capability, DEFAULT_CEILING, selection=selection)
    else:
        kind, capability = query["kind"] if query.get("kind") in KIND_NAMES else "mft", query.get("capability", "")
        recipe = first_draft(Setting(suite.task, suite.label_names(), lists_of(suite.project)), kind, capability)
        draft = Draft(recipe, "", capability, DEFAULT_CEILING, selection=selection)
    return _editor(request, suite, draft, {"method": "POST", "save": reverse("api:behaviour-tests", args=[suite.pk])})


@page(Can.EDIT, BehaviourTest.objects.select_related("test__suite__project"))
def edit_test(request: PageRequest, behaviour: BehaviourTest) -> HttpResponse:
    urls = {"method": "PUT", "save": reverse("api:behaviour-test", args=[behaviour.pk])}
    return _editor(request, behaviour.test.suite, Draft.of(behaviour), urls, behaviour)


def _editor(
    request: PageRequest, suite: Suite, draft: Draft, urls: dict[str, str], behaviour: BehaviourTest | None = None
) -> HttpResponse:
    project, labels, parts = suite.project, suite.label_names(), PARTS[suite.task]
    datasets = project.datasets.exclude(current=None).select_related("current__dataset")
    # The first is the one that the editor opens with.
    training_last = sorted(datasets, key=lambda dataset: dataset.role == DatasetRole.TRAINING)
    versions = filter(None, [draft.version, *(dataset.current for dataset in training_last)])
    selections = filter(None, [draft.selection, *project.selections.exclude(source="generated")[:20]])
    own_capabilities = suite.tests.exclude(capability="").values_list("capability", flat=True)
    lists = catalogue(project)
    urls |= {
        "preview": reverse("suites:behaviour-preview", args=[suite.pk]),
        "suggest": reverse("api:word-suggestions", args=[suite.pk]),
        "job": reverse("suites:behaviour-job", args=[0]),
        "saved": reverse("suites:behaviour-saved", args=[0]),
    }
    context = {
        "suite": suite,
        "behaviour": behaviour,
        "check": behaviour and behaviour.sent_for_check_id and findings(behaviour).counts,
        "state": {
            "draft": draft.to_json(),
            "revision": draft.revision if behaviour else "",
            "lists": lists,
            "urls": urls,
            "labels": labels,
            "parts": parts,
        },
        "labels": labels,
        "parts": parts,
        "is_reading": suite.task == QUESTION_ANSWERING,
        "perturbations": {name: each for name, each in PERTURBATIONS.items() if name != "swap" or suite.task == PAIRS},
        "capabilities": {name: CAPABILITIES.get(name, "") for name in [*CAPABILITIES, *own_capabilities]},
        "versions": list(dict.fromkeys(versions)),
        "has_training_set": any(dataset.role == DatasetRole.TRAINING for dataset in datasets),
        "selections": list(dict.fromkeys(selections)),
        **_models_to_offer(request.user, suite),
    }
    return render(request, "suites/behaviour/editor.html", context)


def _models_to_offer(user: User, suite: Suite) -> dict[str, Any]:
    """Each way to give a model, by the query that names it, and the way and name to open with."""
    has_labels = suite.task != QUESTION_ANSWERING
    ways = {
        "" if name == HUGGING_FACE else urlencode({"model_kind": name}): kind.title
        for name, kind in site_kinds().items()
        if has_labels or name != ZERO_SHOT
    }
    numbers = list(suite.project.prompts.values_list("number", flat=True)[:PROMPTS_OFFERED])
    for endpoint in Endpoint.objects.all():
        query = urlencode({"endpoint": endpoint.pk})
        if endpoint.kind == SERVICE:
            ways[query] = endpoint.name
        elif has_labels:
            ways |= {f"{query}&prompt_version={number}": f"{endpoint}, prompt {number}" for number in numbers}
            ways[query] = f"{endpoint}, starting prompt"
    likely = likely_model(suite)
    given = likely.as_query() if likely else {}
    try:
        # Only one that the person may use, so that the editor does not open on a refusal.
        choose_model(user, suite.project, suite_task(suite), **given)
    except REFUSALS:
        given = {}
    name = given.pop("model", "")
    ways.setdefault(way := urlencode(given), str(likely))
    return {"ways": ways, "way": way, "model": name}


def _cases_html(kind: str, cases: list[MadeCase], outcomes: list[Outcome] | None = None) -> str:
    answers = [[outcome] for outcome in outcomes] if outcomes else [[] for _ in cases]
    shown = [shown_case(kind, case, each) for case, each in zip(cases, answers, strict=True)]
    return render_to_string("suites/behaviour/case_list.html", {"cases": shown})


@page(Can.EDIT, Suite, POST)
def preview_test(request: PageRequest, suite: Suite) -> HttpResponse:
    try:
        body = PreviewRequestSerializer(data=ShallowJSONParser().parse(BytesIO(request.body)))
    except ParseError:
        raise BadInput("A preview is asked for in JSON.") from None
    if not body.is_valid():
        return JsonResponse(body.errors, status=400)
    fields = dict(body.validated_data)
    model = take_model(fields)
    draft = Draft.from_json(suite, fields)
    shown = preview(suite, draft)
    html = _cases_html("mft" if shown.problem else draft.recipe.kind, shown.cases)
    # As text, since the count can be too large for a browser's numbers.
    answer: dict[str, Any] = {**vars(shown), "cases": len(shown.cases), "possible": str(shown.possible), "html": html}
    if model and not shown.problem:
        try:
            answer["job"] = ask_for_answers(request.user, suite, draft, shown.cases, **model).pk
        except REFUSALS as refusal:
            answer["model_problem"] = str(refusal)
    return JsonResponse(answer)


@page(Can.EDIT, Job.objects.filter(kind__in=EDITOR_JOBS))
def editor_job(request: PageRequest, job: Job) -> HttpResponse:
    answer: dict[str, Any] = {"active": job.is_active, "error": job.error, "words": job.result.get("words", [])}
    if job.is_active:
        answer["no_worker"] = job.lacks_worker
    elif job.kind == PreviewParams.kind and job.result:
        outcomes = [Outcome(**outcome) for outcome in job.result["outcomes"]]
        params = PreviewParams.of(job)
        statuses = [outcome.status for outcome in outcomes]
        answer["html"] = _cases_html(params.recipe["kind"], params.cases, outcomes)
        answer["failures"], answer["counted"] = statuses.count(FAIL), len(statuses) - statuses.count(SKIP)
        if strays := job.result.get("strays"):
            answer["note"] = describe_invalid(strays, 0)
    return JsonResponse(answer)


def _kept(test: SuiteTest) -> str:
    """Where the test's cases differ from what its recipe makes."""
    stored = test.suite.stored_cases.filter(test=test)
    counts = {
        "relabelled in review": test.cases.exclude(given=None).count(),
        "taken out in review": stored.filter(removed=Removed.BY_DECISION).count(),
        "removed by hand": stored.filter(removed=Removed.BY_HAND).count(),
    }
    kept = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"Earlier corrections still hold: {kept}." if kept else ""


@page(Can.EDIT, BehaviourTest, POST)
def after_saving(request: PageRequest, behaviour: BehaviourTest) -> HttpResponse:
    test = behaviour.test
    messages.success(request, f"Saved “{test.name}” with {count_of(test.cases.count(), 'case')}. {_kept(test)}".strip())
    if request.POST.get("then") != "run":
        return redirect(test.suite)
    way = dict(parse_qsl(request.POST.get("way", "")))
    body = PreviewModelSerializer(data={**way, "model": request.POST.get("model", "")})
    model = take_model(dict(body.validated_data)) if body.is_valid() else {}
    if "endpoint" in model:
        # Its calls may cost money, and the form says how many there are.
        return redirect(reverse("suites:run", args=[test.suite_id], query={"trial": "", **model}))
    if model:
        try:
            return redirect(start_run(request.user, test.suite, **model, trial=True))
        except REFUSALS as refusal:
            messages.error(request, str(refusal))
    return redirect(reverse("suites:run", args=[test.suite_id], query={"trial": ""}))


@page(Can.EDIT, BehaviourTest, POST)
def send_to_people(request: PageRequest, behaviour: BehaviourTest) -> HttpResponse:
    return redirect(destination_url(send_for_check(request.user, behaviour), "queue"))


@page(Can.EDIT, BehaviourTest, POST)
def take_from_people(request: PageRequest, behaviour: BehaviourTest) -> HttpResponse:
    found = apply_check(request.user, behaviour)
    messages.success(request, f"Relabelled {count_of(len(found.relabelled), 'case')} and removed {len(found.unsound)}.")
    return redirect(behaviour)


urlpatterns = [
    path("suites/<int:pk>/behaviour/new/", new_test, name="behaviour-new"),
    path("suites/<int:pk>/behaviour/preview/", preview_test, name="behaviour-preview"),
    path("behaviour-tests/<int:pk>/", edit_test, name="behaviour-edit"),
    path("behaviour-tests/<int:pk>/saved/", after_saving, name="behaviour-saved"),
    path("behaviour-tests/<int:pk>/check/", send_to_people, name="behaviour-check"),
    path("behaviour-tests/<int:pk>/check/apply/", take_from_people, name="behaviour-check-apply"),
    path("behaviour-jobs/<int:pk>/", editor_job, name="behaviour-job"),
]
