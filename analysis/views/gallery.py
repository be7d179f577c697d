from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.gallery import MOST_ROWS, load_dataset, load_set_up, missing_hub_extra, suits
from seal_analysis.gallery import GALLERY
from seal_analysis.hub_datasets import HubSource
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on, valid_data


def _optional(label: str, placeholder: str, help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder, "spellcheck": "false"})
    return forms.CharField(label=label, required=False, max_length=500, widget=widget, help_text=help_text)


class HubDatasetForm(forms.Form):
    name = forms.CharField(label="Dataset", max_length=500, widget=forms.TextInput({"placeholder": "owner/dataset"}))
    model = _optional("Model", "owner/model", "Leave it empty for a simple linear model that learns from the labels.")
    rows = forms.IntegerField(
        initial=HubSource.rows, min_value=1, max_value=MOST_ROWS, help_text="A larger split is sampled at random."
    )
    config = _optional("Subset", "The default")
    split = _optional("Split", "The first with labels: test, validation, train")
    text_column = _optional("Text column", "Detected")
    label_column = _optional("Label column", "Detected")


class SetUpForm(forms.Form):
    key = forms.CharField()
    model = forms.CharField(required=False)


@page(Can.EDIT, Project, FORM)
def gallery(request: PageRequest, project: Project) -> HttpResponse:
    form = HubDatasetForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            model = form.cleaned_data.pop("model")
            return redirect(load_dataset(request.user, project, HubSource(**form.cleaned_data), model))
    labels = project.label_names()
    cards = [(set_up, suits(set_up, project, labels)) for set_up in GALLERY.values()]
    return render(request, "analysis/gallery.html", {"form": form, "cards": cards, "problem": missing_hub_extra()})


@page(Can.EDIT, Project, POST)
def load(request: PageRequest, project: Project) -> HttpResponse:
    return redirect(load_set_up(request.user, project, **valid_data(SetUpForm(request.POST))))


urlpatterns = [
    path("projects/<int:pk>/gallery/", gallery, name="gallery"),
    path("projects/<int:pk>/gallery/load/", load, name="gallery-load"),
]
