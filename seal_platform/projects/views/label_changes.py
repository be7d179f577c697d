"""Renaming, merging, splitting and deleting a label. Each page shows what it would touch before it asks to go on."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can
from seal_platform.projects.actions import label_changes as actions
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import Label, LabelChange, Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.projects.queries import label_changes as queries
from seal_platform.projects.queries.label_changes import Preview
from seal_platform.projects.views.labels import to_labels
from seal_platform.web.forms import LinesField, posted, refusals_shown_on
from seal_platform.web.links import local_path
from seal_platform.web.paging import page_of

# With those that another tab has merged or deleted, so that the page can say so.
_LABELS = Label.stored.select_related("project")


class RenameForm(forms.Form):
    name = forms.CharField(label="New name", max_length=200)


class LabelChoice(forms.ModelChoiceField):
    def label_from_instance(self, label: Any) -> str:
        return label.name


class MergeForm(forms.Form):
    into = LabelChoice(
        Label.objects.none(),
        label="The label that takes it in",
        empty_label="Choose a label",
        error_messages={"invalid_choice": "That label has been merged or deleted since. Choose another."},
    )


class SplitForm(forms.Form):
    names = LinesField(
        label="Its parts", help_text="One label a line. They can be new labels, other labels, or itself."
    )


def _asked(request: PageRequest, field: str) -> Any:
    """A preview is asked for in the address, and a change in a form."""
    return posted(request) or (request.GET if field in request.GET else None)


def _preview_or_change(
    request: PageRequest,
    label: Label,
    form: forms.Form,
    kind: str,
    preview: Callable[..., Preview],
    change: Callable[..., Relabelling],
) -> HttpResponse:
    back, shown = local_path(request.GET.get("next", "")), None
    if form.is_valid():
        with refusals_shown_on(form):
            if request.method == "POST":
                return _finished(request, change(request.user, label, **form.cleaned_data), back)
            shown = preview(label, **form.cleaned_data)
    context = {"label": label, "form": form, "kind": kind, "preview": shown, "next": back}
    return render(request, "projects/label_changes/new.html", context)


def _finished(request: PageRequest, done: Relabelling, back: str) -> HttpResponse:
    change = done.change
    if change is None:
        return to_labels(done.project)
    if back:
        messages.success(request, f"You {change}. The project’s settings list the past changes, to undo them.")
    return redirect(back or change)


@page(Can.MANAGE, _LABELS, FORM)
def rename(request: PageRequest, label: Label) -> HttpResponse:
    form = RenameForm(_asked(request, "name"), initial={"name": label.name})
    return _preview_or_change(request, label, form, "rename", queries.preview_rename, actions.rename_label)


@page(Can.MANAGE, _LABELS, FORM)
def merge(request: PageRequest, label: Label) -> HttpResponse:
    form = MergeForm(_asked(request, "into"))
    form.fields["into"].queryset = label.project.labels.exclude(pk=label.pk)  # type: ignore[attr-defined]
    return _preview_or_change(request, label, form, "merge", queries.preview_merge, actions.merge_label)


@page(Can.MANAGE, _LABELS, FORM)
def split(request: PageRequest, label: Label) -> HttpResponse:
    form = SplitForm(_asked(request, "names"))
    return _preview_or_change(request, label, form, "split", queries.preview_split, actions.split_label)


@page(Can.MANAGE, _LABELS, FORM)
def delete(request: PageRequest, label: Label) -> HttpResponse:
    return _preview_or_change(request, label, forms.Form({}), "delete", queries.preview_deletion, actions.delete_label)


@page(Can.VIEW, Project)
def change_list(request: PageRequest, project: Project) -> HttpResponse:
    context = {"project": project, "page": page_of(request, queries.changes_of(project))}
    return render(request, "projects/label_changes/list.html", context)


@page(Can.VIEW, LabelChange)
def change_page(request: PageRequest, change: LabelChange) -> HttpResponse:
    form, undoing = forms.Form({}), None
    if change.undone_at is None and form.is_valid():
        with refusals_shown_on(form):
            undoing = queries.preview_undo(change)
    queue = change.project.queues.filter(pk=change.queue or 0).first()
    context = {"change": change, "form": form, "undoing": undoing, "queue": queue}
    return render(request, "projects/label_changes/change.html", context)


@page(Can.MANAGE, LabelChange, POST)
def undo(request: PageRequest, change: LabelChange) -> HttpResponse:
    actions.undo_change(request.user, change)
    return redirect(change)


urlpatterns = [
    path("labels/<int:pk>/rename/", rename, name="label-rename"),
    path("labels/<int:pk>/merge/", merge, name="label-merge"),
    path("labels/<int:pk>/split/", split, name="label-split"),
    path("labels/<int:pk>/delete/", delete, name="label-delete"),
    path("projects/<int:pk>/label-changes/", change_list, name="label-changes"),
    path("label-changes/<int:pk>/", change_page, name="label-change"),
    path("label-changes/<int:pk>/undo/", undo, name="label-change-undo"),
]
