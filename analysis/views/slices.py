from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions import slices as actions
from analysis.actions.targets import note_work
from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from analysis.models.targets import Work
from analysis.queries.analyses import ANALYSES
from analysis.queries.examples import ExamplePages
from analysis.queries.frames import load_outcomes
from analysis.queries.slices import (
    SHOW,
    SLICES,
    Weaknesses,
    commonest_mistakes,
    rows_of,
    search_of,
    shelves,
    telling_words,
)
from seal_analysis.slices import columns, rules
from seal_analysis.slices.findings import ALPHA
from seal_analysis.slices.handmade import BREADTHS, KINDS
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of

_BREADTHS = [(breadth, breadth) for breadth in BREADTHS]


class DescriptionForm(forms.Form):
    description = forms.CharField(max_length=200)
    match = forms.ChoiceField(choices=[*_BREADTHS, ("exact", "exact")])


class ExampleForm(forms.Form):
    row = forms.IntegerField()
    breadth = forms.ChoiceField(choices=_BREADTHS, required=False)


class SliceRuleForm(forms.Form):
    """Each of the page's small forms fills in the fields of its own kind."""

    kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS])
    form = forms.CharField(required=False)
    measure = forms.RegexField(rf"^({columns.LENGTH}$|{columns.OVERLAP}$|{columns.METADATA}:)", required=False)
    low = forms.FloatField(required=False)
    high = forms.FloatField(required=False)
    column = forms.CharField(required=False, strip=False)
    value = forms.CharField(required=False, strip=False)
    label = forms.CharField(required=False)
    predicted = forms.CharField(required=False)

    def spec(self) -> dict[str, Any]:
        data = valid_data(self)
        measure, _, column = (data["measure"] or columns.LENGTH).partition(":")
        lists = {"values": [data["value"]], "labels": [data["label"]]}
        return data | lists | {"measure": measure, "column": column or data["column"]}


@page(Can.VIEW, ANALYSES)
def slice_list(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    found = shelves(analysis)
    context = {
        "analysis": analysis,
        "section": "slices",
        "search": search_of(analysis),
        "shelves": found,
        "weak": Weaknesses.among(found.get("confirmed", ())),
        "alpha": ALPHA,
        "labels": load_outcomes(analysis).labels,
        "forms": {name: words for name, (words, _) in columns.FORMS.items()},
    }
    return render(request, "analysis/slices/list.html", context)


@page(Can.VIEW, SLICES)
def slice_page(request: PageRequest, target: Slice) -> HttpResponse:
    shows = {"errors": "Errors" if target.analysis.labelled else "Least sure", "all": SHOW["all"]}
    if rules.uses(target.definition, rules.Topic):
        shows["typical"] = SHOW["typical"]
    show = request.GET.get("show", "")
    show = show if show in shows else "errors" if target.errors else "all"
    context = {
        "analysis": target.analysis,
        "slice": target,
        "search": search_of(target.analysis),
        "parts": list(target.parts.defer("rows")),
        "mistakes": commonest_mistakes(target),
        "words": telling_words(target),
        "alpha": ALPHA,
        "shows": shows,
        "show": show,
        "page": page_of(request, ExamplePages(target.analysis, rows_of(target, show)), 25),
    }
    return render(request, "analysis/slices/slice.html", context)


@page(Can.EDIT, ANALYSES, POST)
def describe(request: PageRequest, analysis: Analysis) -> HttpResponse:
    wanted = valid_data(DescriptionForm(request.POST))
    if wanted["match"] == "exact":
        rule = {"kind": "phrase", "phrases": wanted["description"].split(",")}
        return redirect(actions.from_rule(request.user, analysis, rule))
    return redirect(actions.describe(request.user, analysis, wanted["description"], wanted["match"]))


@page(Can.EDIT, ANALYSES, POST)
def from_example(request: PageRequest, analysis: Analysis) -> HttpResponse:
    wanted = valid_data(ExampleForm(request.POST))
    return redirect(actions.from_example(request.user, analysis, wanted["row"], wanted["breadth"] or "normal"))


@page(Can.EDIT, ANALYSES, POST)
def from_rule(request: PageRequest, analysis: Analysis) -> HttpResponse:
    return redirect(actions.from_rule(request.user, analysis, SliceRuleForm(request.POST).spec()))


@page(Can.EDIT, ANALYSES, POST)
def merge(request: PageRequest, analysis: Analysis) -> HttpResponse:
    ids = [int(pk) for pk in request.POST.getlist("slices") if pk.isdecimal() and len(pk) < 19]
    return redirect(actions.merge_slices(request.user, analysis, ids))


@page(Can.EDIT, SLICES, POST)
def change(request: PageRequest, target: Slice) -> HttpResponse:
    dismissed = {"yes": True, "no": False}.get(request.POST.get("dismissed", ""))
    actions.update_slice(request.user, target, request.POST.get("name"), dismissed)
    if dismissed:
        messages.success(request, f"Dismissed “{target.name}”. It is at the foot of this page if you want it back.")
        return redirect("analysis:slices", target.analysis_id)
    return redirect(target)


@page(Can.EDIT, SLICES, POST)
def split(request: PageRequest, target: Slice) -> HttpResponse:
    actions.split_slice(request.user, target)
    return redirect("analysis:slices", target.analysis_id)


@page(Can.EDIT, SLICES, POST)
def send(request: PageRequest, target: Slice) -> HttpResponse:
    selection = actions.select_slice(request.user, target, request.POST.get("show", "all"))
    to = request.POST.get("to", "queue")
    url = destination_url(selection, to)
    if to != "suite":
        note_work(request.user, target, Work.TEST if to == "test" else Work.LABEL_REVIEW)
    return redirect(url)


urlpatterns = [
    path("analyses/<int:pk>/slices/", slice_list, name="slices"),
    path("analyses/<int:pk>/slices/describe/", describe, name="slice-describe"),
    path("analyses/<int:pk>/slices/example/", from_example, name="slice-from-example"),
    path("analyses/<int:pk>/slices/rule/", from_rule, name="slice-from-rule"),
    path("analyses/<int:pk>/slices/merge/", merge, name="slices-merge"),
    path("slices/<int:pk>/", slice_page, name="slice"),
    path("slices/<int:pk>/change/", change, name="slice-change"),
    path("slices/<int:pk>/split/", split, name="slice-split"),
    path("slices/<int:pk>/send/", send, name="slice-send"),
]
