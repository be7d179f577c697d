from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from analysis.actions.chat import has_chat
from analysis.actions.names import name_all
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.names import nameable_groups, naming_job, unnamed_count
from seal_platform.projects.access import Can
from seal_platform.projects.models import SiteSettings
from seal_platform.projects.pages import POST, PageRequest, page


@page(Can.VIEW, ANALYSES)
def status(request: PageRequest, analysis: Analysis) -> HttpResponse:
    site = SiteSettings.load()
    context = {
        "analysis": analysis,
        "job": naming_job(analysis),
        "unnamed": unnamed_count(analysis),
        "has_groups": any(groups.exists() for groups in nameable_groups(analysis)),
        "can_name": site.naming_prompt != "off" and has_chat(site),
    }
    return render(request, "analysis/names/state.html", context)


@page(Can.EDIT, ANALYSES, POST)
def ask(request: PageRequest, analysis: Analysis) -> HttpResponse:
    name_all(request.user, analysis, again="again" in request.GET)
    return HttpResponseClientRefresh()


urlpatterns = [
    path("analyses/<int:pk>/names/", status, name="names"),
    path("analyses/<int:pk>/names/ask/", ask, name="names-ask"),
]
