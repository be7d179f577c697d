"""Freezing, versions and their differences, downloads, and the way into CI."""

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.links import absolute_url
from seal_platform.web.paging import page_of
from suites.actions.corrections import update_cases
from suites.actions.versions import NotShown, freeze_or_start
from suites.export.tables import TABLES
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.downloads import version_download
from suites.queries.overview import draft_changes
from suites.queries.problems import problems_of
from suites.queries.versions import changes_in, ci_instructions, version_of

_VERSIONS = SuiteVersion.objects.select_related("suite__project", "archive", "created_by")
PROBLEMS_LISTED = 50


@page(Can.EDIT, Suite, FORM)
def freeze_suite(request: PageRequest, suite: Suite) -> HttpResponse:
    if request.method == "GET":
        context = {
            "suite": suite,
            "problems": problems_of(suite),
            "note": request.GET.get("note", ""),
            "limit": PROBLEMS_LISTED,
        }
        return render(request, "suites/versions/freeze.html", context)
    latest, note = suite.versions.first(), request.POST.get("note", "").replace("\0", "")
    if "update" in request.POST:
        messages.success(request, update_cases(request.user, suite).summary)
    try:
        version = freeze_or_start(request.user, suite, note, shown=request.POST.get("shown", ""))
    except NotShown:
        if "shown" in request.POST:
            messages.warning(request, "Something has changed since you opened this page. Look at it again.")
        return redirect(suite.freeze_url(note))
    if isinstance(version, Job):
        return redirect(version)
    if version == latest:
        messages.info(request, f"The draft is the same as version {version.number}, so there was nothing to freeze.")
    else:
        messages.success(request, f"Froze version {version.number}. Download it, or let CI pull it.")
    return redirect(suite)


@page(Can.VIEW, Suite)
def version_list(request: PageRequest, suite: Suite) -> HttpResponse:
    context = {
        "suite": suite,
        "section": "versions",
        "page": page_of(request, suite.versions.select_related("created_by")),
        "changes": draft_changes(suite) if suite.has_changes else None,
    }
    return render(request, "suites/versions/list.html", context)


@page(Can.VIEW, _VERSIONS)
def version_detail(request: PageRequest, version: SuiteVersion) -> HttpResponse:
    suite = version.suite
    since = version_of(suite, request.GET["since"]) if request.GET.get("since") else None
    context = {
        "suite": suite,
        "section": "versions",
        "version": version,
        "changes": changes_in(version, since),
        "since": since.number if since else version.number - 1,
        "others": suite.versions.exclude(pk=version.pk).values_list("number", flat=True),
        "tables": TABLES,
    }
    return render(request, "suites/versions/detail.html", context)


@page(Can.VIEW, _VERSIONS)
def download(request: PageRequest, version: SuiteVersion) -> FileResponse:
    return version_download(version, request.GET.get("format", "zip"))


@page(Can.VIEW, Suite)
def use_in_ci(request: PageRequest, suite: Suite) -> HttpResponse:
    version = suite.versions.first()
    context = {"suite": suite, "section": "ci", "version": version, "address": absolute_url("/", request).rstrip("/")}
    return render(request, "suites/versions/ci.html", context | (ci_instructions(version) if version else {}))


urlpatterns = [
    path("suites/<int:pk>/freeze/", freeze_suite, name="freeze"),
    path("suites/<int:pk>/versions/", version_list, name="versions"),
    path("suites/<int:pk>/ci/", use_in_ci, name="ci"),
    path("suite-versions/<int:pk>/", version_detail, name="version"),
    path("suite-versions/<int:pk>/download/", download, name="download"),
]
