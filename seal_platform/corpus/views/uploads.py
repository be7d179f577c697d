from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import replace_url

from seal_platform.corpus.actions.arrays import start_adding_predictions
from seal_platform.corpus.actions.imports import ImportParams, dataset_name, start_import
from seal_platform.corpus.actions.uploads import bundled, discard_upload, pasted_file, receive
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.queries.previews import preview, preview_alternatives, table_outline, without_flags
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers import limits
from seal_platform.corpus.views.import_form import ImportForm
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Job, State
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import refusals_shown_on, valid_data

LIMITS = {"max_bytes": limits.FILE_BYTES}


class PredictionsForm(forms.Form):
    name = forms.CharField(required=False, max_length=150)
    sampled = forms.BooleanField(required=False)


def _go_on(request: PageRequest, url: str) -> HttpResponse:
    """The page's script uploads with a progress bar, and then opens the address itself."""
    return JsonResponse({"url": url}) if request.headers.get("Accept") == "application/json" else redirect(url)


def _upload_page(
    request: PageRequest, project: Project, dataset: Dataset | None, appends: bool = False
) -> HttpResponse:
    if request.method == "GET":
        return render(request, "corpus/files/upload.html", {"dataset": dataset, "appends": appends, **LIMITS})
    files, text = request.FILES.getlist("file"), request.POST.get("text", "")
    if not files and not text.strip():
        raise BadInput("Choose a file, or paste some text.")
    with bundled(files, request.POST.getlist("path")) if files else pasted_file(text) as file:
        return _go_on(request, receive(request.user, project, file, dataset, appends=appends).get_absolute_url())


@page(Can.EDIT, Project, FORM)
def upload(request: PageRequest, project: Project) -> HttpResponse:
    return _upload_page(request, project, None)


@page(Can.EDIT, Dataset, FORM)
def new_version(request: PageRequest, dataset: Dataset) -> HttpResponse:
    return _upload_page(request, dataset.project, dataset)


@page(Can.EDIT, Dataset, FORM)
def append(request: PageRequest, dataset: Dataset) -> HttpResponse:
    return _upload_page(request, dataset.project, dataset, appends=True)


def _to_its_import(request: PageRequest, upload_id: int) -> HttpResponse | None:
    """An upload is deleted when its import ends, so Back leads to how that went."""
    imports = Job.objects.filter(kind=ImportParams.kind, project__memberships__user=request.user)
    job = imports.filter(params__upload=upload_id).first()
    if job is None:
        return None
    if job.state != State.DONE:
        return redirect(job)
    dataset = Dataset.objects.filter(pk=job.result["dataset"]).first()
    messages.info(request, "That file has been imported already.")
    return redirect(dataset) if dataset else redirect("seal_overview:home", job.project_id)


@page(Can.EDIT, Upload, FORM, if_gone=_to_its_import)
def preview_page(request: PageRequest, upload: Upload) -> HttpResponse:
    if upload.job:
        return redirect(upload.job)
    form = ImportForm(request.POST if request.method == "POST" else request.GET)
    choices = form.choices(upload.file.name)
    if request.method == "POST" and form.is_valid():
        with refusals_shown_on(form):
            return redirect(start_import(request.user, upload, choices, request.FILES.get("predictions"))[1])
    shown, refusal = None, ""
    try:
        shown = preview(upload, choices)
        columns, sheets = shown.reading.table.columns, shown.reading.table.sheets
        form.offer_role(shown.reading, choices)
    except BadInput as error:
        refusal = without_flags(str(error))
        columns, sheets = table_outline(upload, choices)
    form.offer(columns, sheets, shown.reading if shown else None)
    form.fields["name"].widget.attrs["placeholder"] = dataset_name(upload.file.name)
    if not request.can["MANAGE"] or upload.project.items.exists():
        del form.fields["mode"]
    context = {"upload": upload, "form": form, "preview": shown, "refusal": refusal, "sheets": sheets}
    alternatives = preview_alternatives(upload, choices, shown) if shown else []
    context["alternatives"] = [(each, form.as_query(each.options)) for each in alternatives]
    response = render(request, "corpus/files/preview.html", context)
    return replace_url(response, f"{request.path}?{form.as_query()}".rstrip("?")) if request.htmx else response


@page(Can.EDIT, Upload, POST, if_gone=_to_its_import)
def discard(request: PageRequest, upload: Upload) -> HttpResponse:
    discard_upload(request.user, upload)
    return redirect(upload.form_url)


@page(Can.EDIT, Dataset, FORM)
def add_predictions(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    if request.method == "GET":
        return render(request, "corpus/files/predictions.html", {"dataset": dataset, "version": version, **LIMITS})
    files = request.FILES.getlist("file")
    if len(files) != 1:
        raise BadInput("Choose one file of predictions.")
    job = start_adding_predictions(request.user, version, files[0], **valid_data(PredictionsForm(request.POST)))
    return _go_on(request, job.get_absolute_url())


urlpatterns = [
    path("projects/<int:pk>/upload/", upload, name="upload"),
    path("datasets/<int:pk>/upload/", new_version, name="new-version"),
    path("datasets/<int:pk>/append/", append, name="append"),
    path("datasets/<int:pk>/predictions/", add_predictions, name="add-predictions"),
    path("uploads/<int:pk>/", preview_page, name="preview"),
    path("uploads/<int:pk>/discard/", discard, name="discard-upload"),
]
