from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.links import local_path


@page(Can.EDIT, Dataset, POST)
def change_role(request: PageRequest, dataset: Dataset) -> HttpResponse:
    set_role(request.user, dataset, request.POST.get("role", ""))
    messages.success(request, f"{dataset} now has the role “{dataset.get_role_display()}”.")
    return redirect(local_path(request.POST.get("next", "")) or dataset)


urlpatterns = [path("datasets/<int:pk>/role/", change_role, name="dataset-role")]
