from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import refusals_shown_on
from suites.actions.behaviour.word_lists import MAX_NAME, delete_word_list, save_word_list
from suites.forms.shared import SharedForm
from suites.methods.word_lists import for_typing, from_typed
from suites.queries.behaviour.word_lists import catalogue


class WordListForm(SharedForm):
    name = forms.CharField(max_length=MAX_NAME, help_text="Templates name it in braces, as in {dish}.")
    about = forms.CharField(label="Description", max_length=200, required=False)
    text = forms.CharField(
        label="Words",
        strip=False,
        widget=forms.Textarea({"rows": 14, "spellcheck": "false"}),
        help_text="One a line, or with commas between them. Join linked forms with |, as in “rich | richer”, and name "
        "them on a first line such as “# word | comparative”. Under such a line, commas are part of the words.",
    )

    def clean_text(self) -> str:
        return from_typed(self.cleaned_data["text"])


@page(Can.VIEW, Project)
def word_lists(request: PageRequest, project: Project) -> HttpResponse:
    return render(request, "suites/behaviour/word_lists.html", {"project": project, "lists": catalogue(project)})


@page(Can.EDIT, Project, FORM)
def edit_word_list(request: PageRequest, project: Project) -> HttpResponse:
    lists = {words["name"]: words for words in catalogue(project)}
    words = lists.get(request.GET.get("name", ""))
    if "delete" in request.POST:
        delete_word_list(request.user, project, request.GET.get("name", ""))
        return redirect("suites:word-lists", project.pk)
    form = WordListForm(request.POST or None, initial=words and {**words, "text": for_typing(words["text"])})
    form.fields["name"].disabled = words is not None
    if form.is_valid() and words is None and form.cleaned_data["name"] in lists:
        form.add_error("name", "There is a list of that name already. Edit it, or choose another name.")
    if form.is_valid():
        with refusals_shown_on(form):
            saved = save_word_list(request.user, project, **form.cleaned_data)
            messages.success(request, f"Saved {{{saved.name}}}. A test takes up the new words when it is next saved.")
            return redirect("suites:word-lists", project.pk)
    return render(request, "suites/behaviour/word_list.html", {"project": project, "form": form, "words": words})


urlpatterns = [
    path("projects/<int:pk>/word-lists/", word_lists, name="word-lists"),
    path("projects/<int:pk>/word-lists/edit/", edit_word_list, name="word-list"),
]
