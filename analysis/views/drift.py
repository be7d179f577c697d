"""A batch beside a reference."""

from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.drift import check_drift, select_topic
from analysis.models.analyses import Analysis
from analysis.models.drift import DriftCheck
from analysis.queries.analyses import ANALYSES
from analysis.queries.drift import Pairing, chosen_reference, drift_report, references_for, topic_of
from analysis.queries.drift_wording import describe_tests
from analysis.queries.examples import ExamplePages
from seal_analysis.drift.detection import ALPHA
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of

_LABELS_SHOWN = 8


@page(Can.VIEW, ANALYSES)
def drift(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    context: dict[str, Any] = {"analysis": analysis, "section": "drift", "references": references_for(analysis)}
    if context["references"]:
        wanted = request.GET.get("reference") or analysis.drift_checks.values_list("reference", flat=True).first()
        context["reference"] = chosen_reference(analysis, wanted)
        if check := analysis.drift_checks.select_related("job").filter(reference=context["reference"]).first():
            context |= {"check": check} | _findings(request, check)
    return render(request, "analysis/drift/check.html", context)


def _findings(request: PageRequest, check: DriftCheck) -> dict[str, Any]:
    if check.result is None:
        return {}
    report = drift_report(check)
    context: dict[str, Any] = {"report": report, "tests": describe_tests(report), "alpha": ALPHA}
    context["missing_run_url"] = Pairing(check.analysis, check.reference).missing_run_url
    if report["labels"]:
        context["answers"] = report["labels"]["answers"][: None if request.GET.get("labels") else _LABELS_SHOWN]
    if check.result.topics:
        topic = topic_of(check, number := request.GET.get("topic", "0"))
        rows = page_of(request, ExamplePages(check.analysis, np.array(topic.rows)), 10)
        context |= {"topic": topic, "topic_number": int(number), "page": rows}
    return context


@page(Can.EDIT, ANALYSES, POST)
def start(request: PageRequest, analysis: Analysis) -> HttpResponse:
    return redirect(check_drift(request.user, analysis, request.POST.get("reference")))


@page(Can.EDIT, ANALYSES, POST)
def send(request: PageRequest, analysis: Analysis) -> HttpResponse:
    selection = select_topic(request.user, analysis, request.POST.get("reference"), request.POST.get("topic"))
    return redirect(destination_url(selection, request.POST.get("to", "queue")))


urlpatterns = [
    path("analyses/<int:pk>/drift/", drift, name="drift"),
    path("analyses/<int:pk>/drift/start/", start, name="drift-start"),
    path("analyses/<int:pk>/drift/send/", send, name="drift-send"),
]
