"""The matrix of capabilities, one test's cases, and training data for the tests that fail."""

from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.projects.access import Can
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from seal_platform.web.paging import page_of
from seal_runner.suite import QUESTION_ANSWERING
from suites.methods.for_runner import as_made
from suites.methods.recipes import CAPABILITIES, MAX_CASES
from suites.methods.word_lists import for_typing, from_typed, write_list
from suites.models.results import SuiteResult
from suites.models.suites import KIND_NAMES, Suite
from suites.queries.behaviour import results as read
from suites.queries.behaviour.training import DEFAULT_ROWS, TRAINING_FORMATS, candidates, training_file
from suites.queries.results import results_of
from suites.views.behaviour.cases import shown_case


def _frame(request: PageRequest, suite: Suite) -> tuple[list[SuiteResult], dict[str, object]]:
    results = read.chosen_results(suite, request.GET.getlist("result"))
    return results, {
        "suite": suite,
        "section": "matrix",
        "results": results,
        "results_query": urlencode([("result", result.pk) for result in results]),
        "kinds": KIND_NAMES,
    }


@page(Can.VIEW, Suite)
def capability_matrix(request: PageRequest, suite: Suite) -> HttpResponse:
    results, context = _frame(request, suite)
    rows = read.matrix(suite, results)
    capability, kind = request.GET.get("capability", ""), request.GET.get("kind", "")
    cells = [cell for row in rows.values() for cell in row]
    tests = [test for c in cells if capability in ("", c.capability) and kind in ("", c.kind) for test in c.tests]
    context |= {
        "rows": rows,
        "meanings": CAPABILITIES,
        "writable": ("mft", "inv") if suite.task == QUESTION_ANSWERING else KIND_NAMES,
        "capability": capability,
        "kind": kind,
        "tests": sorted(tests, key=lambda test: -max((rate.rate for rate in test.rates if rate), default=0)),
        "choices": list(dict.fromkeys([*results, *results_of(suite, trials=True)[:12]])),
    }
    return render(request, "suites/behaviour/matrix.html", context)


@page(Can.VIEW, Suite)
def test_cases(request: PageRequest, suite: Suite) -> HttpResponse:
    results, context = _frame(request, suite)
    test, cases = read.judged_cases(suite, results, request.GET.get("test", ""))
    views = {
        "failing": ("Failing", [judged for judged in cases if judged.fails]),
        "differ": ("Models differ", [judged for judged in cases if judged.divides]),
        "all": ("All", cases),
    }
    if len(results) == 1:
        del views["differ"]
    show = request.GET["show"] if request.GET.get("show") in views else "failing" if views["failing"][1] else "all"
    listed = page_of(request, views[show][1], 30)
    splits = read.splitting_slots(cases)
    by = request.GET["by"] if request.GET.get("by") in splits else ""
    context |= {
        "test": test,
        "stored": suite.tests.filter(name=test.name).first(),
        "models": [
            {
                "result": result,
                "rate": read.failure_rate(cases, column),
                "comparisons": read.compare_groups(cases, column, by),
                "hardest": read.hardest_words(cases, column),
            }
            for column, result in enumerate(results)
        ],
        "splits": splits,
        "by": by,
        "views": [(key, title, len(members)) for key, (title, members) in views.items()],
        "show": show,
        "page": listed,
        "cases": [shown_case(test.kind, as_made(judged.case), judged.outcomes) for judged in listed],
    }
    return render(request, "suites/behaviour/test_cases.html", context)


class TrainingDataForm(forms.Form):
    rows_per_test = forms.IntegerField(
        label="Rows for each test", min_value=1, max_value=MAX_CASES, initial=DEFAULT_ROWS
    )
    format = forms.ChoiceField(choices=[(name, FORMATS[name].title) for name in TRAINING_FORMATS])


@page(Can.VIEW, Suite, FORM)
def training_data(request: PageRequest, suite: Suite) -> HttpResponseBase:
    results, context = _frame(request, suite)
    form, sent = TrainingDataForm(request.POST or None), request.POST
    rows = []
    chosen = {}
    for each in candidates(suite, results[0] if results else None):
        fields = [(f"words-{each.behaviour.pk}-{n}", vocabulary) for n, vocabulary in enumerate(each.vocabularies)]
        texts = [(field, v, sent.get(field, for_typing(write_list(v.fresh)))) for field, v in fields]
        ticked = str(each.behaviour.pk) in sent.getlist("test") if sent else each.is_recommended
        rows.append({"candidate": each, "ticked": ticked, "lists": texts})
        if ticked:
            chosen[each.behaviour] = {vocabulary.words.name: from_typed(text) for _, vocabulary, text in texts}
    if form.is_valid():
        with refusals_shown_on(form):
            return training_file(suite, chosen, form.cleaned_data["rows_per_test"], form.cleaned_data["format"])
    return render(request, "suites/behaviour/training.html", {**context, "form": form, "rows": rows})


urlpatterns = [
    path("suites/<int:pk>/capabilities/", capability_matrix, name="matrix"),
    path("suites/<int:pk>/capabilities/cases/", test_cases, name="behaviour-cases"),
    path("suites/<int:pk>/training-data/", training_data, name="training-data"),
]
