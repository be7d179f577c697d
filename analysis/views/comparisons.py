from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.comparisons import select_changes
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.comparisons import (
    SHOW,
    ChangedRowPages,
    RunComparison,
    compare_with,
    usual_earlier_run,
    worth_comparing,
)
from analysis.queries.metric_tables import metric_table
from analysis.queries.runs import is_labels_only
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of

_GROUPS_SHOWN = 10


@page(Can.VIEW, ANALYSES)
def compare(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    against = request.GET.get("against") or getattr(usual_earlier_run(analysis), "pk", "")
    others = worth_comparing(analysis, str(against))
    context = {"analysis": analysis, "section": "compare", "others": others, "against": str(against)}
    if against:
        try:
            context |= _comparison(request, compare_with(analysis, against))
        except BadInput as problem:
            context["problem"] = str(problem)
    return render(request, "analysis/comparisons/compare.html", context)


@page(Can.EDIT, ANALYSES, POST)
def send(request: PageRequest, analysis: Analysis) -> HttpResponse:
    runs = compare_with(analysis, request.POST.get("against"))
    selection = select_changes(request.user, runs, _show(request.POST, runs), request.POST.get("group", ""))
    return redirect(destination_url(selection, request.POST.get("to", "queue")))


def _comparison(request: PageRequest, runs: RunComparison) -> dict[str, Any]:
    show, group = _show(request.GET, runs), request.GET.get("group", "")
    shown = len(runs.groups) if request.GET.get("groups") else _GROUPS_SHOWN
    return {
        "runs": runs,
        "can_copy_thresholds": bool(runs.threshold_change) and not is_labels_only(runs.later.run),
        "metrics": metric_table(["Before", "Now"], runs.counts),
        "groups": runs.other_groups[:shown],
        "group": runs.group(group) if group else None,
        "shows": SHOW if runs.overall.scored else {"changed": SHOW["changed"]},
        "show": show,
        "page": page_of(request, ChangedRowPages(runs, runs.rows(show, group)), 25),
    }


def _show(query: Any, runs: RunComparison) -> str:
    usual = "broken" if runs.overall.broken else "fixed" if runs.overall.fixed else "changed"
    return query["show"] if query.get("show") in SHOW else usual


urlpatterns = [
    path("analyses/<int:pk>/compare/", compare, name="compare"),
    path("analyses/<int:pk>/compare/send/", send, name="compare-send"),
]
