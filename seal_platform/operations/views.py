from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.operations.backups import back_up_site, saved_backups
from seal_platform.operations.doctor import examine
from seal_platform.projects.access import Open
from seal_platform.projects.pages import FORM, PageRequest, site_page

SHOWN_BACKUPS = 10


@site_page(Open.ADMIN, FORM)
def health(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        messages.success(request, f"Saved to {back_up_site(request.user).file}. Copy it off this machine.")
        return redirect(request.path)
    return render(
        request, "operations/health.html", {"findings": examine(), "backups": saved_backups()[:SHOWN_BACKUPS]}
    )


urlpatterns = [path("site/health/", health, name="health")]
