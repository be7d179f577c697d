"""Remembers where each page's form led, for when Back returns to a page whose object the form has used up."""

from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from seal_platform.web.links import previous_page

SESSION_KEY = "forms_led_to"
PAGES_KEPT = 20


def remember_where_form_led(request: HttpRequest, response: HttpResponseBase) -> None:
    form_page, destination = urlsplit(previous_page(request)).path, response.get("Location")
    if form_page and destination and urlsplit(destination).path != form_page:
        others = [pair for pair in request.session.get(SESSION_KEY, []) if pair[0] != form_page]
        request.session[SESSION_KEY] = [[form_page, destination], *others][:PAGES_KEPT]


def gone_page(request: HttpRequest) -> HttpResponse | None:
    """What to show in place of "Not found", if the person has sent a form from this page."""
    destination = dict(request.session.get(SESSION_KEY, [])).get(request.path)
    return render(request, "gone.html", {"destination": destination}, status=410) if destination else None
