from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.copies import exclude_copies, select_copies, start_search
from analysis.queries.copies import FILTERS, SEARCHED, Copies, search_job
from seal_platform.corpus.actions.bulk_decisions import Seen
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.queries.tables import with_as_of
from seal_platform.corpus.views.bulk_decisions import JUST_DECIDED
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of


class SeenForm(forms.Form):
    as_of = forms.IntegerField(required=False, min_value=0)
    count = forms.IntegerField(required=False)


def _copies(request: PageRequest, dataset: Dataset) -> Copies:
    version = version_of(dataset, request.GET.get("version"))
    return Copies.of(version, request.GET.get("role", ""), request.GET.get("analysis"))


@page(Can.VIEW, with_as_of(Dataset.objects.all()))
def copies_page(request: PageRequest, dataset: Dataset) -> HttpResponse:
    # Read before the copies, or a job that ended between the two would leave neither to show.
    job = search_job(request.project)
    copies, show = _copies(request, dataset), request.GET.get("show", "")
    pairs = copies.pairs(show)
    shown, in_play = page_of(request, pairs, 30), [pair for pair in pairs if not pair.is_set_aside]
    context = {
        "dataset": dataset,
        "version": copies.version,
        "analysis": copies.analysis,
        "copies": copies,
        "roles": SEARCHED[dataset.role],
        "show": show,
        "filters": [(name, title, len(copies.pairs(name))) for name, title in {"": "All", **FILTERS}.items()],
        "page": shown,
        "pairs": copies.with_rows(list(shown)),
        "in_play": len(in_play),
        "job": job,
    }
    return render(request, "analysis/copies/page.html", context)


@page(Can.EDIT, Dataset, POST)
def search(request: PageRequest, dataset: Dataset) -> HttpResponse:
    start_search(request.user, request.project)
    return redirect(_copies(request, dataset).url)


@page(Can.EDIT, Dataset, POST)
def send(request: PageRequest, dataset: Dataset) -> HttpResponse:
    selection = select_copies(request.user, _copies(request, dataset), request.GET.get("show", ""))
    return redirect(destination_url(selection, "queue"))


@page(Can.EDIT, Dataset, POST)
def exclude(request: PageRequest, dataset: Dataset) -> HttpResponse:
    copies, seen = _copies(request, dataset), Seen(**valid_data(SeenForm(request.POST)))
    request.session[JUST_DECIDED] = exclude_copies(request.user, copies, request.GET.get("show", ""), seen).pk
    return redirect(copies.version.url_of("corpus:dataset", status="excluded"))


urlpatterns = [
    path("datasets/<int:pk>/copies/", copies_page, name="copies"),
    path("datasets/<int:pk>/copies/search/", search, name="copies-search"),
    path("datasets/<int:pk>/copies/send/", send, name="copies-send"),
    path("datasets/<int:pk>/copies/exclude/", exclude, name="copies-exclude"),
]
