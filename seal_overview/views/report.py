from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_safe

from analysis.queries.analyses import finished_analyses, leading
from seal_overview.actions.report_links import LINK_DAYS, revoke_link, share_report
from seal_overview.models import ReportLink
from seal_overview.queries.report import report_of
from seal_overview.queries.report_links import open_links, shared_page
from seal_overview.queries.report_page import as_download, as_public_page
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page, public
from seal_platform.web.links import absolute_url
from seal_platform.web.show_once import show_once, take_secret


def _choices(request: PageRequest) -> dict[str, Any]:
    return {"analysis": request.GET.get("analysis"), "with_examples": request.GET.get("examples") != "no"}


@page(Can.VIEW, Project)
def report(request: PageRequest, project: Project) -> HttpResponse:
    choices = _choices(request)
    # What is shared is the analysis on the screen, even if a newer one finishes meanwhile.
    if not choices["analysis"] and (newest := leading(finished_analyses(project))):
        choices["analysis"] = newest.pk
    findings = report_of(project, **choices)
    context = {
        **choices,
        "run": project.runs.filter(analysis=choices["analysis"]).first() if findings.model else None,
        "report": findings,
        "analyses": finished_analyses(project),
        "links": open_links(project) if request.can["MANAGE"] else [],
        "secret": take_secret(request),
    }
    return render(request, "seal_overview/report/page.html", context)


@page(Can.VIEW, Project)
def download(request: PageRequest, project: Project) -> HttpResponse:
    return as_download(report_of(project, **_choices(request)))


@page(Can.MANAGE, Project, POST)
def share(request: PageRequest, project: Project) -> HttpResponse:
    link = absolute_url(share_report(request.user, project, **_choices(request))[1], request)
    advice = f"For {LINK_DAYS} days, anyone who has it can read the report as it stands now, with no account."
    show_once(request, "Link to the report", advice, link)
    return redirect(reverse("seal_overview:report", args=[project.pk], query=request.GET))


@page(Can.MANAGE, ReportLink, POST)
def revoke(request: PageRequest, link: ReportLink) -> HttpResponse:
    revoke_link(request.user, link)
    messages.success(request, "That link no longer works.")
    return redirect(reverse("seal_overview:report", args=[link.project_id], query=request.GET))


@public
@require_safe
def shared_report(request: HttpRequest, secret: str) -> HttpResponse:
    return as_public_page(shared_page(secret))


urlpatterns = [
    path("projects/<int:pk>/report/", report, name="report"),
    path("projects/<int:pk>/report/download/", download, name="report-download"),
    path("projects/<int:pk>/report/share/", share, name="report-share"),
    path("report-links/<int:pk>/revoke/", revoke, name="report-revoke"),
    path("reports/<str:secret>/", shared_report, name="shared-report"),
]
