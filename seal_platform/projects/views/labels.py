from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from seal_platform.projects.access import Can
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.models import Label, Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.projects.queries.label_changes import old_names
from seal_platform.web.forms import LinesField, posted, refusals_shown_on


class LabelForm(forms.Form):
    description = forms.CharField(
        required=False, max_length=2000, widget=forms.Textarea({"rows": 2}), help_text="Shown to the people who label."
    )
    examples = LinesField(required=False, help_text="Texts that should get this label, one a line.")
    group = forms.CharField(
        required=False, max_length=200, help_text="A coarser class that it belongs to. Agreement is shown for both."
    )
    place = forms.IntegerField(label="Place in the list", min_value=1, max_value=10_000)
    retired = forms.BooleanField(required=False, help_text="Nobody can choose it any more. Past answers keep it.")


def to_labels(project: Project) -> HttpResponse:
    return redirect(reverse("projects:settings", args=[project.pk]) + "#labels")


@page(Can.MANAGE, Project, POST)
def add(request: PageRequest, project: Project) -> HttpResponse:
    name = request.POST.get("name", "").strip()
    if not add_labels(request.user, project, [name]) and (today := project.naming().former.get(name)):
        messages.warning(
            request,
            f"“{name}” is an old name of “{today}”, and files that use it mean that label. To give the name to a new "
            "label, add the label under another name and then rename it.",
        )
    return to_labels(project)


@page(Can.EDIT, Label, FORM)
def edit(request: PageRequest, label: Label) -> HttpResponse:
    form = LabelForm(posted(request), initial={**vars(label), "place": label.position + 1})
    if not request.can["MANAGE"]:
        del form.fields["place"], form.fields["retired"]
    if form.is_valid():
        changes = form.cleaned_data
        if "place" in changes:
            changes["position"] = changes.pop("place") - 1
        with refusals_shown_on(form):
            update_label(request.user, label, **changes)
            return to_labels(label.project)
    return render(request, "projects/label.html", {"label": label, "form": form, "old_names": old_names(label)})


urlpatterns = [
    path("projects/<int:pk>/labels/add/", add, name="label-add"),
    path("labels/<int:pk>/", edit, name="label"),
]
