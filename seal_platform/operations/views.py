import socket

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from seal_platform.jobs.sweeping import SweepParams
from seal_platform.operations.backups import saved_backups
from seal_platform.operations.doctor import examine
from seal_platform.operations.site_jobs import SITE_JOBS, BackupParams, cancel_site_job, start_backup, start_sweep
from seal_platform.projects.access import Open, find
from seal_platform.projects.pages import FORM, POST, PageRequest, site_page

SHOWN_BACKUPS = 10


@site_page(Open.ADMIN, FORM)
def health(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        start_backup(request.user)
        return redirect(request.path)
    backups, backup_job = saved_backups(), SITE_JOBS.filter(kind=BackupParams.kind).first()
    saved = backup_job.result if backup_job else {}
    is_here = saved.get("host") == socket.gethostname() or saved.get("file") in [str(each.file) for each in backups]
    context = {
        "findings": examine(),
        "backups": backups[:SHOWN_BACKUPS],
        "backup_job": backup_job,
        "elsewhere": None if is_here else saved,
        "sweep_job": SITE_JOBS.filter(kind=SweepParams.kind).first(),
    }
    return render(request, "operations/health.html", context)


@site_page(Open.ADMIN, POST)
def sweep_now(request: PageRequest) -> HttpResponse:
    start_sweep(request.user)
    return redirect("health")


@site_page(Open.ADMIN)
def progress(request: PageRequest, pk: int) -> HttpResponse:
    job = find(SITE_JOBS, pk)
    return render(request, "operations/job.html", {"job": job}) if job.is_active else HttpResponseClientRefresh()


@site_page(Open.ADMIN, POST)
def cancel(request: PageRequest, pk: int) -> HttpResponse:
    cancel_site_job(request.user, find(SITE_JOBS, pk))
    return HttpResponse(status=204) if request.htmx else redirect("health")


urlpatterns = [
    path("site/health/", health, name="health"),
    path("site/sweep/", sweep_now, name="sweep"),
    path("site/jobs/<int:pk>/", progress, name="site-job"),
    path("site/jobs/<int:pk>/cancel/", cancel, name="site-job-cancel"),
]
