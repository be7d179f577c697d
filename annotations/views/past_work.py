from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.actions.past_work import gather_again
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page


@page(Can.EDIT, Dataset, POST)
def gather(request: PageRequest, dataset: Dataset) -> HttpResponse:
    queue, job = gather_again(request.user, version_of(dataset, request.GET.get("version")))
    return redirect(job or queue)


urlpatterns = [path("datasets/<int:pk>/gather-answers/", gather, name="gather")]
