import json
from pathlib import PurePath
from typing import Any

from django import forms
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import content_disposition_header

from seal_platform.corpus.events import missing_gold_for_export
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.queries.corrections import corrections_in
from seal_platform.corpus.queries.export_scope import Scope, Wanted, version_to_export
from seal_platform.corpus.queries.exports import CONTENTS, export, has_no_labels
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.corpus.queries.training_rows import training_rows
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.errors import Conflict
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page
from seal_platform.web.forms import ChoiceCards, refusals_shown_on, valid_data

# A file comes back in the format nearest to its own, and otherwise as CSV.
FORMAT_OF_SUFFIX = {".json": "jsonl", ".jsonl": "jsonl", ".parquet": "parquet"} | dict.fromkeys(
    (".xlsx", ".xls", ".ods"), "xlsx"
)


class PartForm(forms.Form):
    selection = forms.IntegerField(required=False, widget=forms.HiddenInput)
    queue = forms.IntegerField(required=False, widget=forms.HiddenInput)
    slice = forms.IntegerField(required=False, widget=forms.HiddenInput)
    analysis = forms.IntegerField(required=False, widget=forms.HiddenInput)


class ExportForm(PartForm):
    content = forms.ChoiceField(
        label="What to export",
        choices=[(name, "\n".join(about)) for name, about in CONTENTS.items()],
        widget=ChoiceCards,
    )
    format = forms.ChoiceField(
        choices=[(name, f"{form.title}\n{form.purpose}") for name, form in FORMATS.items()], widget=ChoiceCards
    )


def download(version: DatasetVersion, wanted: Wanted) -> StreamingHttpResponse:
    file = export(version, wanted)
    headers = {"Content-Disposition": content_disposition_header(True, file.name) or "attachment"}
    if file.missing:
        headers["SEAL-Notice"] = "Some answers are not gold labels yet. Apply a rule in their queue, or settle them."
    if file.training:
        headers["SEAL-Counts"] = json.dumps(file.training.counts)
    return StreamingHttpResponse(file.chunks, content_type=file.content_type, headers=headers)


def _file_name(version: DatasetVersion) -> str:
    while version.ends_with_finished_labels and version.appended_to:
        version = version.appended_to
    return version.source_name


@page(Can.VIEW, Dataset)
def export_page(request: PageRequest, dataset: Dataset) -> HttpResponseBase:
    """With a `format` in its address, this is the download itself."""
    rows = RowFilter.from_query(request.GET)
    part = Wanted(rows=rows, **valid_data(PartForm(request.GET)))
    version = version_to_export(dataset, request.GET.get("version"), part)
    corrections = corrections_in(version)
    is_training = dataset.role == DatasetRole.TRAINING or request.GET.get("content") == "training"
    whole = "training" if is_training else "corrected" if corrections.reviewed else "rows"
    defaults = {
        "content": "answers" if part.queue else "slices" if part.slice or part.analysis else whole,
        "format": FORMAT_OF_SUFFIX.get(PurePath(_file_name(version)).suffix.lower(), "csv"),
    }
    form = ExportForm(defaults | request.GET.dict())
    if not is_training:
        contents: Any = form.fields["content"]
        contents.choices = [choice for choice in contents.choices if choice[0] != "training"]
    missing = missing_gold_for_export.ask(version, part.queue)
    if form.is_valid() and "format" in request.GET:
        wanted = Wanted(rows=rows, **form.cleaned_data)
        with refusals_shown_on(form):
            # A script gets the file all the same, but a person is better served by the advice.
            if missing and has_no_labels(version, wanted):
                raise Conflict("This export would hold no labels. Make the gold labels first, or export raw answers.")
            return download(version, wanted)
    scope = Scope(version, part)
    context = {
        "dataset": dataset,
        "version": version,
        "form": form,
        "rows": rows,
        "corrections": corrections,
        "scope": scope,
        "training": training_rows(scope) if is_training else None,
        "test_set": datasets_in_role(request.project, DatasetRole.TEST).exclude(pk=dataset.pk).first(),
        "missing": missing,
    }
    return render(request, "corpus/files/export.html", context)


urlpatterns = [path("datasets/<int:pk>/export/", export_page, name="export")]
