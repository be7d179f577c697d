"""The Data tab: browsing, searching and filtering a dataset."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRedirect

from seal_platform.corpus.actions.datasets import rename_dataset
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.selections import destination_url, select_filtered, select_rows
from seal_platform.corpus.events import runs_of_version
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.queries.matching import ListedRow, MatchingRows
from seal_platform.corpus.queries.rows import SORTS, STATUSES, RowFilter, datasets_of, version_of
from seal_platform.corpus.queries.tables import with_as_of
from seal_platform.corpus.views.bulk_decisions import just_decided, ticked_rows
from seal_platform.jobs.queries import active_jobs
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of

DATASETS = Dataset.objects.select_related("project", "current")
PAGE_ROWS = 30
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


def _shown(listed: ListedRow, columns: list[str], wanted: RowFilter, query: dict[str, Any]) -> dict[str, Any]:
    row = listed.row
    values = [(column, str(row.metadata.get(column, ""))) for column in columns]
    return {
        "position": row.position,
        "item": row.item,
        "labels": row.labels,
        "latest_decision": listed.latest_decision,
        "answer": listed.answer,
        "wrong": listed.wrong,
        "choice": json.dumps({"labels": row.effective_labels, "predicted": listed.answer and listed.answer.labels}),
        "texts": [_excerpt(text, wanted.q) for text in (row.item.text, row.item.text_pair) if text],
        "cells": [(value[:40] + "…" * (len(value) > 40), _filter_by(column, value, query)) for column, value in values],
    }


def _filter_by(column: str, value: str, query: dict[str, Any]) -> str:
    return urlencode({**query, "column": column, "value": value}) if len(value) <= LONGEST_FILTER else ""


def _headings(wanted: RowFilter, query: dict[str, Any]) -> dict[str, dict[str, str]]:
    """For each column that sorts: how it is sorted now, and the address of the next of up, down and not at all."""
    headings = {}
    for name in SORTS:
        direction, after = {name: ("ascending", f"-{name}"), f"-{name}": ("descending", "")}.get(
            wanted.sort or "row", ("", name)
        )
        kept = {key: value for key, value in {**query, "sort": after}.items() if value}
        headings[name] = {"title": name.title(), "direction": direction, "query": urlencode(kept)}
    return headings


def _table(matching: MatchingRows, rows: Iterable[ListedRow]) -> dict[str, Any]:
    version, wanted = matching.version, matching.wanted
    # The prediction and its confidence take the room of two columns.
    columns = version.metadata_columns[: SHOWN_COLUMNS - 2 * bool(wanted.run)]
    query = {**wanted.as_query(), "version": version.number}
    return {
        "version": version,
        "wanted": wanted,
        "query": urlencode(query),
        "predictions": matching.predictions,
        "columns": columns,
        "headings": _headings(wanted, query),
        "shown": [_shown(row, columns, wanted, query) for row in rows],
    }


def _without_run(request: PageRequest, version: DatasetVersion, wanted: RowFilter) -> HttpResponse:
    messages.info(request, f"That address needs a run that {version} does not have, so no predictions are shown.")
    rest = replace(wanted, run="", wrong=False)
    address = version.url_of("corpus:dataset", **replace(rest, sort="" if rest.needs_run else rest.sort).as_query())
    return HttpResponseClientRedirect(address) if request.htmx else redirect(address)


@page(Can.VIEW, with_as_of(DATASETS))
def dataset_page(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    wanted, runs = RowFilter.from_query(request.GET), runs_of_version.ask(version)
    if wanted.label:
        wanted = replace(wanted, label=request.project.naming().today(wanted.label))
    if wanted.needs_run and not wanted.run:
        wanted = replace(wanted, run=str(next(iter(runs), 0)))
    if wanted.run and int(wanted.run) not in runs:
        return _without_run(request, version, wanted)
    matching = MatchingRows(version, wanted)
    rows = page_of(request, matching, PAGE_ROWS)
    context = _table(matching, rows) | {"dataset": dataset, "page": rows}
    if request.htmx.target == "rows":
        return render(request, "corpus/rows/table.html", context)
    labels = list(request.project.labels.values("name", "description", "retired"))
    context |= {
        "datasets": datasets_of(request.project),
        "roles": DatasetRole.choices,
        "labels": [label["name"] for label in labels],
        "offered": [label for label in labels if not label["retired"]],
        "runs": runs,
        "statuses": STATUSES,
        "jobs": active_jobs(request.project),
        "decided": just_decided(request),
    }
    return render(request, "corpus/rows/dataset.html", context)


@page(Can.VIEW, DATASETS)
def some_rows(request: PageRequest, dataset: Dataset) -> HttpResponse:
    """Rows of the table afresh, after a label was edited in place."""
    matching = MatchingRows(version_of(dataset, request.GET.get("version")), RowFilter.from_query(request.GET))
    rows = matching.at(list(ticked_rows(request.GET))[:PAGE_ROWS])
    return render(request, "corpus/rows/rows.html", _table(matching, rows))


@page(Can.VIEW, Project)
def data_tab(request: PageRequest, project: Project) -> HttpResponse:
    if newest := datasets_of(project).first():
        return redirect(newest)
    return render(request, "corpus/rows/empty.html", {"jobs": active_jobs(project)})


@page(Can.EDIT, Dataset, POST)
def send(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    if ticked := ticked_rows(request.POST):
        selection = select_rows(request.user, version, ticked)
    else:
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
    path("datasets/<int:pk>/rows/", some_rows, name="rows"),
    path("datasets/<int:pk>/send/", send, name="send"),
    path("datasets/<int:pk>/rename/", rename, name="dataset-rename"),
    path("datasets/<int:pk>/delete/", delete, name="dataset-delete"),
]
