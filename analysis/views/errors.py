from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page


@page(Can.VIEW, ANALYSES)
def overview(request: PageRequest, analysis: Analysis) -> HttpResponse:
    return render(request, "analysis/errors/overview.html", {"analysis": analysis})


urlpatterns = [path("analyses/<int:pk>/", overview, name="overview")]
