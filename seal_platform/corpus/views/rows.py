"""The Data tab: browsing, searching and filtering a dataset."""

import re
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.corpus.actions.datasets import delete_dataset, rename_dataset
from seal_platform.corpus.actions.selections import destination_url, select_filtered
from seal_platform.corpus.models.datasets import Dataset, Row
from seal_platform.corpus.queries.rows import STATUSES, MatchingRows, RowFilter, datasets_of, version_of
from seal_platform.jobs.queries import active_jobs
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of

SHOWN_COLUMNS = 3
EXCERPT = 320
# A longer cell has no link to filter by it, because the whole value has to fit in an address.
LONGEST_FILTER = 500


def _excerpt(text: str, phrase: str) -> str:
    """The start of a long text, or the part around what was searched for."""
    found = re.search(re.escape(phrase), text, re.IGNORECASE)
    start = text.rfind(" ", found.start() - 100, found.start() - 50) + 1 if found and found.start() > 120 else 0
    if found and found.end() > start + EXCERPT:
        start = max(found.start() - 50, 0)
    return "…" * (start > 0) + text[start : start + EXCERPT] + "…" * (len(text) > start + EXCERPT)


def _shown(row: Row, columns: list[str], wanted: RowFilter, query: dict[str, Any]) -> dict[str, Any]:
    values = [(column, str(row.metadata.get(column, ""))) for column in columns]
    return {
        "position": row.position,
        "item": row.item,
        "labels": row.labels,
        "texts": [_excerpt(text, wanted.q) for text in (row.item.text, row.item.text_pair) if text],
        "cells": [(value[:40] + "…" * (len(value) > 40), _filter_by(column, value, query)) for column, value in values],
    }


def _filter_by(column: str, value: str, query: dict[str, Any]) -> str:
    return urlencode({**query, "column": column, "value": value}) if len(value) <= LONGEST_FILTER else ""


@page(Can.VIEW, Dataset.objects.select_related("project", "current"))
def dataset_page(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    wanted = RowFilter.from_query(request.GET)
    rows = page_of(request, MatchingRows(version, wanted), 30)
    columns = version.metadata_columns[:SHOWN_COLUMNS]
    query = {**wanted.as_query(), "version": version.number}
    context = {
        "dataset": dataset,
        "version": version,
        "wanted": wanted,
        "page": rows,
        "columns": columns,
        "shown": [_shown(row, columns, wanted, query) for row in rows],
    }
    if request.htmx.target == "rows":
        return render(request, "corpus/rows/table.html", context)
    context |= {
        "datasets": datasets_of(request.project),
        "labels": request.project.label_names(),
        "statuses": STATUSES,
        "jobs": active_jobs(request.project),
    }
    return render(request, "corpus/rows/dataset.html", context)


@page(Can.VIEW, Project)
def data_tab(request: PageRequest, project: Project) -> HttpResponse:
    if newest := datasets_of(project).first():
        return redirect(newest)
    return render(request, "corpus/rows/empty.html", {"jobs": active_jobs(project)})


@page(Can.EDIT, Dataset, POST)
def send(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    selection = select_filtered(request.user, version, RowFilter.from_query(request.GET))
    return redirect(destination_url(selection, request.POST.get("to", "queue")))


@page(Can.EDIT, Dataset, POST)
def rename(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    rename_dataset(request.user, dataset, request.POST.get("name", ""))
    return redirect(version)


@page(Can.MANAGE, Dataset, POST)
def delete(request: PageRequest, dataset: Dataset) -> HttpResponse:
    delete_dataset(request.user, dataset)
    messages.success(request, f"Deleted {dataset.name}.")
    return redirect("corpus:data", request.project.pk)


urlpatterns = [
    path("projects/<int:pk>/data/", data_tab, name="data"),
    path("datasets/<int:pk>/", dataset_page, name="dataset"),
    path("datasets/<int:pk>/send/", send, name="send"),
    path("datasets/<int:pk>/rename/", rename, name="dataset-rename"),
    path("datasets/<int:pk>/delete/", delete, name="dataset-delete"),
]
