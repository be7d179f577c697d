"""The Thresholds section: curves to choose a threshold on, and the calibration plot."""

from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from analysis.actions.thresholds import change_thresholds, copy_thresholds
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES, analyses_of
from analysis.queries.curves import Curves, curves_of
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_runner.metrics import METRICS, label_metrics


class ThresholdForm(forms.Form):
    label = forms.CharField(strip=False)
    # Which button was pressed.
    change = forms.ChoiceField(choices=[(name, name) for name in ("threshold", "reset", "abstain_below")])
    value = forms.FloatField(min_value=0, max_value=1)


@page(Can.VIEW, ANALYSES)
def thresholds(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not (analysis.ready and analysis.labelled):
        return redirect(analysis)
    context: dict[str, Any] = {"analysis": analysis, "section": "thresholds"}
    try:
        curves = curves_of(analysis, request.GET.get("label", ""))
    except BadInput as problem:
        context["problem"] = str(problem)
    else:
        context |= {"curves": curves, "precision_recall": _precision_recall(curves), "abstention": _abstention(curves)}
    return render(request, "analysis/thresholds/curves.html", context)


@page(Can.EDIT, ANALYSES, POST)
def save(request: PageRequest, analysis: Analysis) -> HttpResponse:
    given = valid_data(ThresholdForm(request.POST))
    if given["change"] == "abstain_below":
        change_thresholds(request.user, analysis.run, abstain_below=given["value"])
    else:
        value = None if given["change"] == "reset" else given["value"]
        change_thresholds(request.user, analysis.run, thresholds={given["label"]: value})
    return redirect(f"{reverse('analysis:thresholds', args=[analysis.pk])}?{urlencode({'label': given['label']})}")


@page(Can.EDIT, ANALYSES, POST)
def copy(request: PageRequest, analysis: Analysis) -> HttpResponse:
    earlier = find(analyses_of(analysis.project), request.POST.get("against"))
    copy_thresholds(request.user, analysis.run, earlier.run)
    return redirect(f"{reverse('analysis:compare', args=[analysis.pk])}?against={earlier.pk}")


def _precision_recall(curves: Curves) -> dict[str, Any]:
    points = [
        {
            "threshold": point.threshold,
            "x": point.metrics["recall"],
            # With no row given the label, precision is undefined. By convention the curve ends at 1.
            "y": 1 if point.metrics["precision"] is None else point.metrics["precision"],
            "figures": {
                **{metric.title: metric.show(point.metrics[name]) for name, metric in label_metrics().items()},
                "Missed": f"{point.counts.missed:,}",
                "False alarms": f"{point.counts.extra:,}",
                "Accuracy": METRICS["accuracy"].show(point.accuracy),
            },
        }
        for point in curves.points
    ]
    return _slider(points, 0.5 if curves.threshold is None else curves.threshold)


def _abstention(curves: Curves) -> dict[str, Any] | None:
    show = METRICS["accuracy"].show
    points = [
        {
            **asdict(point),
            "x": point.coverage,
            "y": 1 if point.accuracy is None else point.accuracy,
            "figures": {
                "Answered": show(point.coverage),
                "Right, of those": show(point.accuracy),
                "Abstentions": f"{point.abstained:,}",
            },
        }
        for point in curves.abstention
    ]
    return _slider(points, curves.abstain_below or 0) if points else None


def _slider(points: list[dict[str, Any]], threshold: float) -> dict[str, Any]:
    at = next(index for index, point in enumerate(points) if point["threshold"] == threshold)
    return {"points": points, "at": at, "last": len(points) - 1, "chosen": points[at]}


urlpatterns = [
    path("analyses/<int:pk>/thresholds/", thresholds, name="thresholds"),
    path("analyses/<int:pk>/thresholds/save/", save, name="thresholds-save"),
    path("analyses/<int:pk>/thresholds/copy/", copy, name="thresholds-copy"),
]
