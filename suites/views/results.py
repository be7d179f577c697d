"""Builds: running one from the page, the history, one build, and two side by side."""

from typing import Any, cast

from django.db.models import Count, Exists, OuterRef
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.queries.previews import PREVIEW_POOL, PreviewText, across_labels
from analysis.queries.texts import ListedTexts
from analysis.views.outlook import show_outlook
from seal_analysis.sampling import sample_rows
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from seal_platform.web.paging import page_of
from seal_runner.baseline import Baseline
from seal_runner.decision import threshold_change
from seal_runner.reports.report import Report, explain
from suites.actions.failures import select_new_failures
from suites.actions.runs import start_run
from suites.actions.versions import require_cases
from suites.forms.runs import RunForm
from suites.models.baselines import BaselineBuild
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.models.versions import TRIAL
from suites.queries.baselines import is_clearly_better
from suites.queries.downloads import REPORTS, report_download
from suites.queries.drafts import load_draft
from suites.queries.limits import limits_of
from suites.queries.problems import problems_of
from suites.queries.results import compare, load_build, load_report, results_of, review_of, with_version_age
from suites.queries.trends import metric_trends, trends

_RESULTS = SuiteResult.objects.select_related("version__suite__project", "outcomes", "created_by")
_WITH_BASELINE = with_version_age(_RESULTS).annotate(
    in_baseline=Exists(BaselineBuild.objects.filter(result=OuterRef("pk"))),
    baseline_size=Count("version__suite__baseline_builds"),
)
BUILDS_A_PAGE = 30
TRIALS_LISTED = 5


@page(Can.EDIT, Suite.objects.select_related("project"), FORM)
def run(request: PageRequest, suite: Suite) -> HttpResponse:
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    as_baseline = "baseline" in request.GET or not (suite.has_baseline or "trial" in request.GET)
    form = RunForm(suite, *data, again=request.GET, as_baseline=as_baseline)
    if form.is_valid():
        given, way = form.cleaned_data, form.cleaned_data["way"]
        sets_baseline = given["as_baseline"] or given.get("add_to_baseline")
        with refusals_shown_on(form):
            job = start_run(
                request.user,
                suite,
                **form.model_options(),
                predictions=given["predictions"] if way == "predictions" else None,
                run=find(suite.project.runs.all(), given["run"]) if way == "run" else None,
                label_map=given["label_map"],
                threshold=given.get("threshold"),
                thresholds=given.get("thresholds"),
                abstain_below=given.get("abstain_below"),
                as_baseline=given["as_baseline"],
                add_to_baseline=given.get("add_to_baseline", False),
                trial=given["trial"] and not sets_baseline,
                shown="",
            )
            return redirect(job)
    context = {"suite": suite, "form": form, "version": suite.versions.first(), "problems": problems_of(suite)}
    return render(request, "suites/results/run.html", context)


@page(Can.EDIT, Suite.objects.select_related("project"), POST)
def outlook(request: PageRequest, suite: Suite) -> HttpResponse:
    def rows() -> tuple[ListedTexts, list[PreviewText]]:
        require_cases(suite)
        draft = load_draft(suite)
        cases = [draft.cases[row] for row in sample_rows(len(draft.cases), PREVIEW_POOL)]
        pool = [PreviewText(case.inputs[0], case.expect or None) for case in cases]
        return ListedTexts(draft.inputs()), across_labels(pool)

    return show_outlook(request, RunForm(suite, request.POST, again={}), rows)


@page(Can.VIEW, Suite)
def history(request: PageRequest, suite: Suite) -> HttpResponse:
    branch = request.GET.get("branch", "")
    shown = page_of(request, results_of(suite, branch), BUILDS_A_PAGE)
    oldest_first, names = list(shown)[::-1], suite.test_names()
    context = {
        "suite": suite,
        "section": "history",
        "page": shown,
        "trends": trends(oldest_first, names),
        "trials": results_of(suite, trials=True).filter(version__number=TRIAL)[:TRIALS_LISTED],
        "metric_trends": metric_trends(oldest_first, limits_of(suite), names, suite.project.naming()),
        "branch": branch,
        "branches": results_of(suite).exclude(branch="").order_by("branch").values_list("branch", flat=True).distinct(),
    }
    return render(request, "suites/results/history.html", context)


def _cases_of(request: PageRequest, report: Report, before: Report | None = None) -> dict[str, Any]:
    """One page of the cases under one heading, for the whole suite or for the test that the address names."""
    wanted = request.GET.get("test")
    sections = report.sections([test for test in report.verdict.tests if wanted in (None, test.name)])
    chosen = next((one for one in sections if one.title == request.GET.get("show")), sections[0] if sections else None)
    shown = page_of(request, chosen.ids if chosen else [])
    tests = {test.name: test for test in report.suite.tests}
    cases = []
    for case in map(report.cases.__getitem__, shown):
        outcome = report.outcomes[case.id]
        at = outcome.shown_at
        cases.append(
            {
                "case": case,
                "inputs": [case.inputs[at]] if tests[case.test].kind == "mft" else [case.inputs[0], case.inputs[at]],
                "finding": explain(tests[case.test], case, outcome)[1],
                "status": outcome.status,
                "before": before and _answer_before(before, report, case.id, at),
            }
        )
    return {"report": report, "sections": sections, "chosen": chosen, "wanted": wanted, "page": shown, "cases": cases}


def _answer_before(before: Report, report: Report, case: str, at: int) -> tuple[str, float | None]:
    if case in before.outcomes:
        return before.outcomes[case].answers[at]
    # Its label has been renamed or merged, so it had another id then.
    return cast(Baseline, report.baseline).builds[0].readings[case].answers[at], None


@page(Can.VIEW, _WITH_BASELINE)
def result_detail(request: PageRequest, result: SuiteResult) -> HttpResponse:
    report = load_report(result)
    reach = report.reach()
    context = {
        "suite": result.suite,
        "section": "history",
        "result": result,
        "previous": results_of(result.suite).filter(pk__lt=result.pk).first(),
        "remarks": [remark for remark in report.remarks()[1:] if remark not in reach],
        "reach": reach,
        "is_better": not result.on_earlier_version and is_clearly_better(report),
        "queue": review_of(result),
        "reports": {key: title for key, (title, _, _) in REPORTS.items()},
    }
    return render(request, "suites/results/detail.html", context | _cases_of(request, report))


@page(Can.VIEW, Suite)
def comparison(request: PageRequest, suite: Suite) -> HttpResponse:
    builds, newest = results_of(suite, trials=True), list(results_of(suite)[:100])
    if len(newest) < 2:
        newest = list(builds[:100])
    if len(newest) < 2:
        raise BadInput("A comparison needs two builds. Run another model on this suite, or push a result from CI.")
    after = find(builds, request.GET.get("after", newest[0].pk))
    before = find(builds, request.GET.get("before", newest[1].pk))
    report, earlier = compare(before, after), load_report(before)
    context = {
        "suite": suite,
        "section": "history",
        "before": before,
        "result": after,
        "builds": list(dict.fromkeys([*newest, after, before])),
        "thresholds": threshold_change(earlier.as_build(), load_build(after), after.project.naming().today),
        "broken": sum(len(test.newly_failing) for test in report.verdict.tests),
        "fixed": sum(len(test.newly_fixed) for test in report.verdict.tests),
    }
    return render(request, "suites/results/compare.html", context | _cases_of(request, report, earlier))


@page(Can.VIEW, _RESULTS)
def download_report(request: PageRequest, result: SuiteResult) -> FileResponse:
    return report_download(result, request.GET.get("format", "html"))


@page(Can.EDIT, _RESULTS, POST)
def review_failures(request: PageRequest, result: SuiteResult) -> HttpResponse:
    against = (
        find(results_of(result.suite, trials=True), request.POST["against"]) if request.POST.get("against") else None
    )
    return redirect(destination_url(select_new_failures(request.user, result, against), "queue"))


urlpatterns = [
    path("suites/<int:pk>/run/", run, name="run"),
    path("suites/<int:pk>/run/outlook/", outlook, name="run-outlook"),
    path("suites/<int:pk>/history/", history, name="history"),
    path("suites/<int:pk>/compare/", comparison, name="compare"),
    path("suite-results/<int:pk>/", result_detail, name="result"),
    path("suite-results/<int:pk>/report/", download_report, name="report"),
    path("suite-results/<int:pk>/review/", review_failures, name="review-failures"),
]
