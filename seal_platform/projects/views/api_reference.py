from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from seal_platform.projects.access import Open
from seal_platform.projects.pages import PageRequest, site_page
from seal_platform.projects.queries.api_reference import operations_by_section
from seal_platform.web.links import absolute_url


@site_page(Open.SIGNED_IN)
def api_reference(request: PageRequest) -> HttpResponse:
    sections = operations_by_section()
    section = request.GET.get("section", "")
    if section not in sections:
        section = next(iter(sections))
    context = {
        "sections": sections,
        "section": section,
        "operations": sections[section],
        "root": absolute_url("/api/v1/", request),
    }
    return render(request, "projects/api_reference.html", context)


urlpatterns = [path("account/api/", api_reference, name="api-reference")]
