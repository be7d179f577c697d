"""Candidates for new labels: those that people proposed, and the topics of the answers "none of these"."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.actions.proposals import Decided, decide
from annotations.actions.topics import FEWEST_ITEMS, current_topics, label_topic
from annotations.models.proposals import Proposal
from annotations.queries.proposals import PROPOSALS, proposed_labels
from annotations.queries.topics import MOST_ITEMS
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of
from seal_platform.web.tags import count


class TopicForm(forms.Form):
    name = forms.CharField(max_length=200)
    items = forms.RegexField(r"^[0-9]{1,18}( [0-9]{1,18})*$", max_length=19 * MOST_ITEMS)


@page(Can.VIEW, Project)
def candidates(request: PageRequest, project: Project) -> HttpResponse:
    context = {
        "page": page_of(request, proposed_labels(project), 20),
        "topics": current_topics(request.user, project),
        "labels": project.active_label_names(),
        "fewest": FEWEST_ITEMS,
        "most": MOST_ITEMS,
    }
    return render(request, "annotations/proposals/candidates.html", context)


@page(Can.EDIT, PROPOSALS, POST)
def decide_proposal(request: PageRequest, proposal: Proposal) -> HttpResponse:
    decided = decide(request.user, proposal, request.POST.get("outcome", ""), request.POST.get("name", ""))
    messages.success(request, _in_words(proposal, decided))
    return redirect("annotations:proposals", proposal.project_id)


def _in_words(proposal: Proposal, decided: Decided) -> str:
    if decided.label is None:
        return f"“{proposal.name}” is declined. Its answers stay as they are."
    is_new = decided.outcome == Proposal.Outcome.ACCEPTED
    words = f"“{decided.label.name}” is now a label." if is_new else f"“{proposal.name}” means “{decided.label.name}”."
    if decided.relabelled:
        words += f" {count(decided.relabelled, 'answer has,answers have')} been given it."
    if decided.settled:
        words += f" {count(decided.settled, 'answer was,answers were')} left alone, on items that are being settled."
    return words


@page(Can.EDIT, Project, POST)
def label_a_topic(request: PageRequest, project: Project) -> HttpResponse:
    sent = valid_data(TopicForm(request.POST))
    queue = label_topic(request.user, project, sent["name"], [int(item) for item in sent["items"].split()])
    return redirect("annotations:grid", queue.pk)


urlpatterns = [
    path("projects/<int:pk>/proposals/", candidates, name="proposals"),
    path("proposals/<int:pk>/decide/", decide_proposal, name="proposal-decide"),
    path("projects/<int:pk>/topics/label/", label_a_topic, name="topic-label"),
]
