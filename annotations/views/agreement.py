from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.actions.calculations import StillCalculating, kept_report
from annotations.models.queues import Queue
from annotations.queries.agreement import LEVEL_NAMES
from annotations.queries.queues import QUEUES
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page

if TYPE_CHECKING:
    from annotations.methods.agreement import PairAgreement

# The alpha of a label that was given fewer times than this is mostly noise.
RARE = 5


def _heat_map(pairs: Sequence["PairAgreement"], team_of: dict[str, int]) -> list[dict[str, Any]]:
    """A row for each person, with those of one group together."""
    between = {frozenset((pair.first, pair.second)): pair for pair in pairs}
    people = sorted({person for both in between for person in both}, key=lambda name: (team_of.get(name, 0), name))

    def cell(pair: "PairAgreement | None") -> dict[str, Any]:
        kappa = pair.kappa if pair and pair.kappa else 0
        return {"pair": pair, "look": f"heat-{min(5, round(5 * abs(kappa)))} {'bad' if kappa < 0 else ''}"}

    return [
        {"person": person, "cells": [cell(between.get(frozenset((person, other)))) for other in people]}
        for person in people
    ]


def _worst_first(alphas: dict[str, float | None], rare: Collection[str] = ()) -> list[tuple[str, float | None]]:
    return sorted(alphas.items(), key=lambda each: (each[0] in rare, 2 if each[1] is None else each[1]))


@page(Can.VIEW, QUEUES)
def agreement(request: PageRequest, queue: Queue) -> HttpResponse:
    frame = {"queue": queue, "section": "agreement"}
    try:
        report, answers_since = kept_report(request.user, queue, request.GET.get("level", ""))
    except StillCalculating as wait:
        return render(request, "annotations/agreement/report.html", frame | {"job": wait.job})
    team_of = {str(seat.user): seat.group for seat in queue.seats.select_related("user")}
    rare = {label for label, count in report.label_counts.items() if count < RARE}
    context = {
        **frame,
        "answers_since": answers_since,
        "report": report,
        "headline": report.headline,
        "level_names": LEVEL_NAMES,
        "labels": _worst_first(report.per_label, rare),
        "rare": rare,
        "coarse_labels": _worst_first(report.coarse_per_label),
        "people": sorted(report.per_person, key=lambda each: 2 if each.alpha is None else each.alpha)[:100],
        "heat_map": _heat_map(report.pairs, team_of),
    }
    return render(request, "annotations/agreement/report.html", context)


urlpatterns = [path("queues/<int:pk>/agreement/", agreement, name="agreement")]
