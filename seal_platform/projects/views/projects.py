from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can, Open
from seal_platform.projects.actions.projects import create_project, delete_project, update_project
from seal_platform.projects.models import ApiToken, Mode, Project
from seal_platform.projects.pages import FORM, POST, PageRequest, page, site_page
from seal_platform.projects.presets import PRESETS
from seal_platform.projects.queries.label_changes import changes_of
from seal_platform.projects.queries.projects import project_tokens, projects_with_role
from seal_platform.web.forms import ChoiceCards, LinesField, posted, refusals_shown_on
from seal_platform.web.paging import page_of
from seal_platform.web.show_once import take_secret

MODES = [
    (Mode.SINGLE, "One label\nEach text has one right answer."),
    (Mode.MULTI, "All that apply\nThe model must give every label that fits."),
    (Mode.ANY, "Any of several\nA text can be read in several ways, and each is a right answer."),
]


class NewProjectForm(forms.Form):
    name = forms.CharField(
        max_length=200, widget=forms.TextInput({"autofocus": True, "placeholder": "Support ticket routing"})
    )
    preset = forms.ChoiceField(
        label="Labels",
        choices=[("", "Take them from my file"), *((key, preset.title) for key, preset in PRESETS.items())],
        required=False,
    )
    labels = LinesField(label="Your own labels", required=False, help_text="One a line.")
    mode = forms.ChoiceField(label="Labels per item", choices=MODES, widget=ChoiceCards, required=False)


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=200)
    description = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))
    mode = forms.ChoiceField(label="Labels per item", choices=MODES, widget=ChoiceCards)
    ordered = forms.BooleanField(
        label="The labels form a scale", required=False, help_text="Near misses then count as partial agreement."
    )


@site_page(Open.SIGNED_IN)
def project_list(request: PageRequest) -> HttpResponse:
    return render(request, "projects/list.html", {"projects": projects_with_role(request.user)})


@site_page(Open.SIGNED_IN, FORM)
def new_project(request: PageRequest) -> HttpResponse:
    form = NewProjectForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            return redirect(create_project(request.user, **form.cleaned_data))
    return render(request, "projects/new.html", {"form": form})


@page(Can.VIEW, Project, FORM)
def project_settings(request: PageRequest, project: Project) -> HttpResponse:
    form = ProjectForm(posted(request), initial=vars(project))
    if form.is_valid():
        with refusals_shown_on(form):
            update_project(request.user, project, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect(request.path)
    context = {
        "project": project,
        "form": form,
        "labels": project.labels.all(),
        "last_change": changes_of(project).first(),
        "tokens": project_tokens(request.user, project),
        "scopes": ApiToken.Scope.choices,
        "secret": take_secret(request),
    }
    return render(request, "projects/settings.html", context)


@page(Can.MANAGE, Project, POST)
def delete(request: PageRequest, project: Project) -> HttpResponse:
    delete_project(request.user, project)
    messages.success(request, f"Deleted {project.name}.")
    return redirect("projects:list")


@page(Can.MANAGE, Project)
def activity(request: PageRequest, project: Project) -> HttpResponse:
    return render(request, "projects/activity.html", {"page": page_of(request, project.events.select_related("actor"))})


urlpatterns = [
    path("", project_list, name="list"),
    path("projects/new/", new_project, name="new"),
    path("projects/<int:pk>/settings/", project_settings, name="settings"),
    path("projects/<int:pk>/delete/", delete, name="delete"),
    path("projects/<int:pk>/activity/", activity, name="activity"),
]
