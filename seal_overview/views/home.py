from collections.abc import Callable, Iterator, Sequence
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


def _by_urgency(project: Project, steps: Sequence[Step]) -> Iterator[Step]:
    """The stages in their order, with retraining before a first suite, and after the care of one that exists."""
    *before, gate = steps
    yield from before
    if gate.figure:
        yield gate
    yield analysis.queries.loop.retraining(project)
    yield gate
    yield analysis.queries.loop.next_round(project)


@page(Can.MEMBER, Project)
def home(request: PageRequest, project: Project) -> HttpResponse:
    if not request.can["VIEW"]:
        return redirect("annotations:review", project.pk)
    stages = [(stage, reverse(stage.url_name, args=[project.pk]), stage.step(project)) for stage in STAGES]
    steps = _by_urgency(project, [step for _, _, step in stages])
    context = {
        "project": project,
        "stages": stages,
        "next_step": next((step for step in steps if step.action), None),
        "tour": tour_of(project),
        "events": recent_news(project),
        "labels": project.active_label_names(),
    }
    return render(request, "seal_overview/home.html", context)


urlpatterns = [path("projects/<int:pk>/", home, name="home")]
