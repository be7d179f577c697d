"""Deciding the Data tab's ticked rows, and the list of such decisions."""

import re

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.corpus.actions.bulk_decisions import Seen, decide_rows, revert_bulk
from seal_platform.corpus.models.bulk_decisions import BulkDecision
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import RowFilter, version_of
from seal_platform.corpus.views.items import chosen_outcome
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.links import previous_page
from seal_platform.web.paging import page_of

JUST_DECIDED = "bulk_decision"


class ShownRowsForm(forms.Form):
    all = forms.BooleanField(required=False)
    as_of = forms.IntegerField(required=False, min_value=0)
    count = forms.IntegerField(required=False)
    predictions = forms.CharField(required=False)
    page = forms.IntegerField(required=False)


def ticked_rows(sent: QueryDict) -> dict[int, int]:
    """Each ticked row's number, with its item's latest decision as the page had it. Empty if all were chosen."""
    ticked = {}
    for value in [] if sent.get("all") else sent.getlist("row"):
        if not (found := re.fullmatch("([0-9]{1,9}):([0-9]{1,18})", value)):
            raise BadInput("The ticked rows cannot be read. Reload the page, and tick them again.")
        ticked[int(found[1])] = int(found[2])
    return ticked


def just_decided(request: PageRequest) -> BulkDecision | None:
    """The decision that led to this page. It is told once, like a message, but with a button that reverts it."""
    pk = request.session.pop(JUST_DECIDED, None)
    return request.project.bulk_decisions.filter(pk=pk).first() if pk else None


@page(Can.EDIT, Dataset, POST)
def decide(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version, wanted = version_of(dataset, request.GET.get("version")), RowFilter.from_query(request.GET)
    shown, ticked = valid_data(ShownRowsForm(request.POST)), ticked_rows(request.POST)
    if shown["all"]:
        rows, seen = None, Seen(as_of=shown["as_of"], count=shown["count"], predictions=shown["predictions"])
    else:
        rows, seen = list(ticked), Seen(replaces=ticked, predictions=shown["predictions"])
    bulk = decide_rows(request.user, version, wanted, **chosen_outcome(request), rows=rows, seen=seen)
    request.session[JUST_DECIDED] = bulk.pk
    return redirect(version.url_of("corpus:dataset", **wanted.as_query(), page=shown["page"] or 1))


@page(Can.VIEW, Project)
def bulk_decisions(request: PageRequest, project: Project) -> HttpResponse:
    listed = project.bulk_decisions.select_related("created_by", "reverted_by")
    return render(request, "corpus/rows/bulk_decisions.html", {"page": page_of(request, listed)})


@page(Can.EDIT, BulkDecision, POST)
def revert(request: PageRequest, bulk: BulkDecision) -> HttpResponse:
    messages.success(request, str(revert_bulk(request.user, bulk)))
    return redirect(previous_page(request) or bulk)


urlpatterns = [
    path("datasets/<int:pk>/decide/", decide, name="decide"),
    path("projects/<int:pk>/bulk-decisions/", bulk_decisions, name="bulk-decisions"),
    path("bulk-decisions/<int:pk>/revert/", revert, name="bulk-revert"),
]
