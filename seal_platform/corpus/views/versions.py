from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.queries.changes import KINDS, Changes, previous_version
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers.records import LEFT_OUT
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page
from seal_platform.web.paging import page_of

FINISHED = DatasetVersion.objects.filter(ready=True).select_related("dataset__project")


@page(Can.VIEW, Dataset)
def versions(request: PageRequest, dataset: Dataset) -> HttpResponse:
    version = version_of(dataset, request.GET.get("version"))
    finished = dataset.versions.filter(ready=True).select_related("created_by").defer("reading", "warnings")
    context = {"dataset": dataset, "version": version, "versions": finished, "report": version.reading}
    # Lines that were left out have a table of their own.
    context["warnings"] = [warning for warning in version.warnings if not warning.endswith(LEFT_OUT)]
    if before := previous_version(version):
        kind = request.GET.get("kind", "")
        changes = Changes(before, version, kind if kind in KINDS else "")
        context |= {"changes": changes, "page": page_of(request, changes), "kind": kind, "kinds": KINDS}
    return render(request, "corpus/files/versions.html", context)


@page(Can.VIEW, FINISHED)
def after_import(request: PageRequest, version: DatasetVersion) -> HttpResponse:
    """Where an import leads: to what changed, for a new version, and otherwise to the findings if there can be any."""
    if version.number > 1 and "predictions" not in request.GET:
        return redirect(version.url_of("corpus:versions"))
    if version.label_counts or version.arrays.exists():
        return redirect(version.url_of("analysis:dataset-errors"))
    return redirect(version)


urlpatterns = [
    path("datasets/<int:pk>/versions/", versions, name="versions"),
    path("versions/<int:pk>/imported/", after_import, name="imported"),
]
