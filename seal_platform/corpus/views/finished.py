from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.models.datasets import Dataset, DatasetRole
from seal_platform.corpus.queries.finished import FinishedLabels
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import valid_data


class WhichLabelsForm(forms.Form):
    version = forms.IntegerField(required=False)
    selection = forms.IntegerField(required=False)
    queue = forms.IntegerField(required=False)


@page(Can.EDIT, Dataset, FORM)
def finished(request: PageRequest, dataset: Dataset) -> HttpResponse:
    which = valid_data(WhichLabelsForm(request.GET))
    labels = FinishedLabels.of(dataset, **which, random="random" in request.POST)
    if request.method == "POST":
        chosen = request.POST.get("into")
        into = find(request.project.datasets.all(), chosen) if chosen else None
        return redirect(start_sending(request.user, labels, request.POST.get("to", ""), into)[1])
    found = labels.sort()
    drawn = FinishedLabels.of(dataset, **which, random=True).sort().positions
    is_whole = len(found.positions) + found.left_out.total() == labels.version.row_count
    context = {
        "dataset": dataset,
        "version": labels.version,
        "labels": labels,
        "found": found,
        "ready": len(found.positions),
        "nothing": "" if found.positions else labels.why_nothing(found),
        "agreed": labels.waiting.agreed.distinct().count(),
        "drawn": len(drawn),
        "is_picked": not is_whole and len(drawn) < len(found.positions),
        "training_sets": labels.destinations(DatasetRole.TRAINING),
        "trained_in": labels.training_set_holding() if found.left_out["in_training"] and not found.positions else None,
        "test_sets": labels.destinations(DatasetRole.TEST),
    }
    return render(request, "corpus/finished/page.html", context)


urlpatterns = [path("datasets/<int:pk>/finished/", finished, name="finished")]
