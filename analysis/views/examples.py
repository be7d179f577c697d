"""Rows by loss, with the words that stand out in them."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.sending import select_examples
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.examples import NOTHING, SHOW, ExampleFilter, ExamplePages, filter_examples, tokens_of
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.projects.access import Can
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of


class FilterForm(forms.Form):
    show = forms.ChoiceField(choices=SHOW, required=False)
    cluster = forms.IntegerField(required=False)
    expected = forms.CharField(required=False)
    got = forms.CharField(required=False)
    word = forms.CharField(required=False)


def filter_in(request: PageRequest) -> ExampleFilter:
    return ExampleFilter(**{name: value for name, value in valid_data(FilterForm(request.GET)).items() if value})


def listing(request: PageRequest, analysis: Analysis, wanted: ExampleFilter) -> dict[str, Any]:
    """The context of `_listing.html`. The words are those of the rows before a word narrowed them."""
    rows = filter_examples(analysis, wanted)
    unnarrowed = filter_examples(analysis, replace(wanted, word="")) if wanted.word else rows
    shown = page_of(request, ExamplePages(analysis, rows), 25)
    return {
        "analysis": analysis,
        "wanted": wanted,
        "page": shown,
        "examples": shown.object_list,
        "words": [wanted.word],
        "tokens": tokens_of(analysis, unnarrowed),
    }


@page(Can.VIEW, ANALYSES)
def examples_page(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    context = listing(request, analysis, filter_in(request))
    if request.htmx.target == "listing":
        return render(request, "analysis/errors/_listing.html", context)
    labels = [score["label"] for score in analysis.scores["labels"]]
    is_multi = analysis.project.mode == Mode.MULTI
    gives_nothing = is_multi or analysis.scores.get("abstained") or analysis.scores.get("invalid")
    context |= {
        "section": "examples",
        "shows": {name: caption for name, caption in SHOW.items() if analysis.headline["scored"] or name != "wrong"},
        "labels": [*labels, NOTHING] if is_multi else labels,
        "answers": [*labels, NOTHING] if gives_nothing else labels,
    }
    return render(request, "analysis/errors/examples.html", context)


@page(Can.EDIT, ANALYSES, POST)
def send_examples(request: PageRequest, analysis: Analysis) -> HttpResponse:
    selection = select_examples(request.user, analysis, filter_in(request))
    return redirect(destination_url(selection, request.POST.get("to", "")))


urlpatterns = [
    path("analyses/<int:pk>/examples/", examples_page, name="examples"),
    path("analyses/<int:pk>/examples/send/", send_examples, name="examples-send"),
]
