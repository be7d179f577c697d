"""Reviewing labels, and what the review found."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from annotations.models.queues import Queue
from annotations.queries.verdict_results import RECENT, hit_curve, log_of, results_of
from annotations.queries.verdicts import VERDICT_QUEUES, advice
from annotations.views.screen import screen
from seal_platform.corpus.actions.gold import revert
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.projects.access import Can, find
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of


@page(Can.LABEL, VERDICT_QUEUES)
def review(request: PageRequest, queue: Queue) -> HttpResponse:
    extra = {"routes": {"answer": "verdict"}, "mode": queue.project.mode, "advice": advice(queue)}
    return screen(request, queue, "annotations/verdicts/review.html", **extra)


@page(Can.VIEW, VERDICT_QUEUES)
def results(request: PageRequest, queue: Queue) -> HttpResponse:
    found, changes_only = results_of(queue), request.GET.get("show") == "changes"
    context = {
        "queue": queue,
        "section": "results",
        "findings": found,
        "recent": RECENT,
        "curve": len(found.hits) >= 10 and hit_curve(found.hits),
        "changes_only": changes_only,
        "page": page_of(request, log_of(queue, changes_only), 25),
    }
    return render(request, "annotations/verdicts/results.html", context)


@page(Can.EDIT, VERDICT_QUEUES, POST)
def revert_decision(request: PageRequest, queue: Queue) -> HttpResponse:
    revert(request.user, find(GoldDecision.objects.filter(source=queue.source), request.POST.get("decision")))
    messages.success(request, "Reverted. The item is as it was before that decision.")
    return redirect(f"{reverse('annotations:verdict-results', args=[queue.pk])}?{request.GET.urlencode()}")


urlpatterns = [
    path("queues/<int:pk>/review/", review, name="verdict-work"),
    path("queues/<int:pk>/results/", results, name="verdict-results"),
    path("queues/<int:pk>/results/revert/", revert_decision, name="verdict-revert"),
]
