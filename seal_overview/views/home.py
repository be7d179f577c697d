from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

import analysis.queries.loop
import annotations.queries.loop
import seal_platform.corpus.queries.loop
import suites.queries.loop
from seal_overview.queries.tour import tour_of
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import PageRequest, page
from seal_platform.projects.queries.loop import Step
from seal_platform.projects.queries.projects import recent_news


@dataclass(frozen=True)
class Stage:
    title: str
    icon: str
    url_name: str
    step: Callable[[Project], Step]


STAGES = [
    Stage("Import", "data", "corpus:data", seal_platform.corpus.queries.loop.step),
    Stage("Find errors", "errors", "analysis:errors", analysis.queries.loop.step),
    Stage("Review", "review", "annotations:review", annotations.queries.loop.step),
    Stage("Gate in CI", "suites", "suites:list", suites.queries.loop.step),
]


@page(Can.MEMBER, Project)
def home(request: PageRequest, project: Project) -> HttpResponse:
    if not request.can["VIEW"]:
        return redirect("annotations:review", project.pk)
    stages = [(stage, reverse(stage.url_name, args=[project.pk]), stage.step(project)) for stage in STAGES]
    context = {
        "project": project,
        "stages": stages,
        "next_step": next((step for _, _, step in stages if step.action), None),
        "tour": tour_of(project),
        "events": recent_news(project),
        "labels": project.active_label_names(),
    }
    return render(request, "seal_overview/home.html", context)


urlpatterns = [path("projects/<int:pk>/", home, name="home")]
