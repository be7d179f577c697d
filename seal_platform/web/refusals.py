"""Turns a refusal raised anywhere into the answer that its caller can show."""

import logging
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from rest_framework.response import Response

from seal_platform.errors import REFUSALS, BadInput, NotFound
from seal_platform.web.outages import DISK_FULL, database_is_away, disk_is_full

logger = logging.getLogger(__name__)

DATABASE_AWAY = "The database did not answer. Nothing that was saved is lost."
TITLES = {403: "You can’t do that here", 404: "Not found"}


def _status(refusal: Exception) -> int:
    return getattr(refusal, "status", 400)


def _wants_json(request: HttpRequest) -> bool:
    from_script = request.headers.get("Sec-Fetch-Dest") == "empty" or "HX-Request" in request.headers
    return from_script or request.path.startswith("/api/")


def refusal_response(request: HttpRequest, refusal: Exception) -> HttpResponse:
    status = _status(refusal)
    if _wants_json(request):
        return JsonResponse({"detail": str(refusal)}, status=status)
    came_from = request.headers.get("Referer", "")
    if request.method == "POST" and status != 404 and url_has_allowed_host_and_scheme(came_from, request.get_host()):
        messages.error(request, str(refusal))
        return redirect(came_from)
    context = {"title": TITLES.get(status, "That didn’t work"), "message": str(refusal)}
    return render(request, "refusal.html", context, status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, NotFound("There is nothing at this address."))


class RefusalMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # PostgreSQL cannot even compare against a NUL, so no view should meet one.
        if "%00" in request.META.get("QUERY_STRING", "") or "\0" in request.path:
            return refusal_response(request, BadInput("The address holds a NUL character. Remove it."))
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, REFUSALS):
            return refusal_response(request, exception)
        if disk_is_full(exception) or database_is_away(exception):
            logger.error("A request could not be served: %s", exception, exc_info=exception)
            return _try_later(request, DISK_FULL if disk_is_full(exception) else DATABASE_AWAY)
        return None


def _try_later(request: HttpRequest, message: str) -> HttpResponse:
    if _wants_json(request):
        return JsonResponse({"detail": message}, status=503, headers={"Retry-After": "5"})
    # Rendered without the request, since showing who is signed in needs the database.
    page = render_to_string("refusal.html", {"title": "Try again in a moment", "message": message})
    return HttpResponse(page, status=503, headers={"Retry-After": "5"})


def api_exception_handler(exception: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler

    if isinstance(exception, REFUSALS):
        return Response({"detail": str(exception)}, status=_status(exception))
    return exception_handler(exception, context)
