from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.params import JobParams
from seal_platform.jobs.queries import PROJECT_JOBS, active_jobs, chain_from, jobs_of
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.paging import page_of


@page(Can.VIEW, PROJECT_JOBS)
def job_page(request: PageRequest, job: Job) -> HttpResponse:
    *earlier, latest = chain = chain_from(job)
    results = [each.result["url"] for each in chain if each.result.get("url")]
    if latest.state == State.DONE and results:
        return _lead_on(request, job, results[-1])
    params = JobParams.of(latest)
    if latest.is_active and params.watch_url:
        return _lead_on(request, job, params.watch_url)
    return render(request, "jobs/job.html", {"job": latest, "earlier": earlier})


def _lead_on(request: PageRequest, job: Job, url: str) -> HttpResponse:
    """A result's `notices` are what a person should know, and the next page does not say."""
    for notice in job.result.get("notices", ()):
        messages.warning(request, notice)
    return redirect(url)


@page(Can.VIEW, PROJECT_JOBS)
def progress(request: PageRequest, job: Job) -> HttpResponse:
    if not job.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"job": job})


@page(Can.EDIT, PROJECT_JOBS, POST)
def cancel(request: PageRequest, job: Job) -> HttpResponse:
    cancel_job(request.user, job)
    return HttpResponse(status=204) if request.htmx else redirect(job)


@page(Can.VIEW, Project)
def job_list(request: PageRequest, project: Project) -> HttpResponse:
    return render(request, "jobs/list.html", {"page": page_of(request, jobs_of(project))})


@page(Can.VIEW, Project)
def active(request: PageRequest, project: Project) -> HttpResponse:
    return render(request, "jobs/active.html", {"jobs": active_jobs(project)})


urlpatterns = [
    path("projects/<int:pk>/jobs/", job_list, name="list"),
    path("projects/<int:pk>/jobs/active/", active, name="active"),
    path("jobs/<int:pk>/", job_page, name="job"),
    path("jobs/<int:pk>/progress/", progress, name="progress"),
    path("jobs/<int:pk>/cancel/", cancel, name="cancel"),
]
