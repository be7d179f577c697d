from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.actions.first_pass import contribute, finish_first_pass, require_a_place, require_first_pass, screen
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.first_pass import sentence_counts, sentences
from annotations.queries.queues import QUEUES, TASKS
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import LinesField, posted, refusals_shown_on, valid_data
from seal_platform.web.paging import page_of
from seal_platform.web.show_once import take_secret
from seal_platform.web.tags import count


class ContributionForm(forms.Form):
    texts = LinesField(label="Your own sentences", help_text="One on each line.")


class ScreeningForm(forms.Form):
    keep = forms.BooleanField(required=False)
    text = forms.CharField(required=False)
    text_pair = forms.CharField(required=False)
    replaces = forms.IntegerField(required=False)


@page(Can.MEMBER, QUEUES, FORM)
def first_pass(request: PageRequest, queue: Queue) -> HttpResponse:
    form = ContributionForm(posted(request))
    if queue.state != Queue.State.FIRST_PASS and not form.is_bound:
        return redirect(queue)
    return redirect(request.get_full_path()) if _added(request, queue, form) else _sentences_page(request, queue, form)


def _added(request: PageRequest, queue: Queue, form: ContributionForm) -> bool:
    """Add the form's sentences, or put on the form why not."""
    if form.is_valid():
        with refusals_shown_on(form):
            added = contribute(request.user, queue, form.cleaned_data["texts"])
            messages.success(request, f"Added {count(len(added), 'new sentence')}, at the end of the list.")
            return True
    return False


def _sentences_page(request: PageRequest, queue: Queue, form: ContributionForm) -> HttpResponse:
    if not request.can["VIEW"]:
        require_a_place(request.user, queue)
    if queue.state != Queue.State.FIRST_PASS:
        typed = request.POST.get("texts", "")
        return render(request, "annotations/first_pass/too_late.html", {"queue": queue, "typed": typed})
    context = {
        "queue": queue,
        "section": "first-pass",
        "form": form,
        "page": page_of(request, sentences(queue), 100),
        "counts": sentence_counts(queue),
        "secret": take_secret(request),
    }
    return render(request, "annotations/first_pass/list.html", context)


@page(Can.MEMBER, TASKS)
def whole_sentence(request: PageRequest, task: Task) -> HttpResponse:
    """The list gives only the start of a long text."""
    if not request.can["VIEW"]:
        require_first_pass(request.user, task.queue)
    context = {"task": find(sentences(task.queue), task.pk), "whole": True}
    return render(request, "annotations/first_pass/sentence.html", context)


@page(Can.LABEL, TASKS, POST)
def screen_sentence(request: PageRequest, task: Task) -> HttpResponse:
    changes = valid_data(ScreeningForm(request.POST))
    wording = {name: changes[name] for name in ("text", "text_pair") if name in request.POST}
    screen(request.user, task, changes["keep"], replaces=changes["replaces"], **wording)
    context = {"task": sentences(task.queue).get(pk=task.pk), "counts": sentence_counts(task.queue)}
    return render(request, "annotations/first_pass/screened.html", context)


@page(Can.EDIT, QUEUES, POST)
def start(request: PageRequest, queue: Queue) -> HttpResponse:
    """Sentences that the lead has typed and not yet added come along."""
    form = ContributionForm(request.POST)
    if request.POST.get("texts", "").strip() and not _added(request, queue, form):
        return _sentences_page(request, queue, form)
    finish_first_pass(request.user, queue)
    messages.success(request, "The queue is open. A join link that you already shared now leads to the labelling.")
    return redirect(queue)


urlpatterns = [
    path("queues/<int:pk>/first-pass/", first_pass, name="first-pass"),
    path("queues/<int:pk>/start/", start, name="queue-start"),
    path("tasks/<int:pk>/sentence/", whole_sentence, name="task-sentence"),
    path("tasks/<int:pk>/screening/", screen_sentence, name="task-screening"),
]
