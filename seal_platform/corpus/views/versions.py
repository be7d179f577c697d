from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page

FINISHED = DatasetVersion.objects.filter(ready=True).select_related("dataset__project")


@page(Can.VIEW, FINISHED)
def after_import(request: PageRequest, version: DatasetVersion) -> HttpResponse:
    """Where an import leads: to what changed, for a new version, and otherwise to the findings if there can be any."""
    if version.number > 1 and "predictions" not in request.GET:
        return redirect("corpus:version", version.pk)
    if version.label_counts or version.arrays.exists():
        return redirect(f"{reverse('analysis:errors', args=[version.project.pk])}?dataset={version.dataset_id}")
    return redirect(version.dataset)


urlpatterns = [path("versions/<int:pk>/imported/", after_import, name="imported")]
