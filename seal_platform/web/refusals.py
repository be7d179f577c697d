"""Turns a refusal raised anywhere into the answer that its caller can show."""

import logging
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from rest_framework.response import Response

from seal_platform.errors import REFUSALS, BadInput, Conflict, NotFound
from seal_platform.web.links import previous_page
from seal_platform.web.outages import DISK_FULL, database_is_away, disk_is_full, refers_to_deleted_row

logger = logging.getLogger(__name__)

DATABASE_AWAY = "The database did not answer. Nothing that was saved is lost."
DELETED_MEANWHILE = "Something that this needs has just been deleted. Look at it again."
TITLES = {403: "You can’t do that here", 404: "Not found"}


def _status(refusal: Exception) -> int:
    return getattr(refusal, "status", 400)


def wants_json(request: HttpRequest) -> bool:
    from_script = request.headers.get("Sec-Fetch-Dest") == "empty" or "HX-Request" in request.headers
    return from_script or request.path.startswith("/api/")


def mark_refused(response: HttpResponse) -> HttpResponse:
    """Say that a redirect stands for a refusal, so that the same form can be sent again."""
    response.refused = True  # type: ignore[attr-defined]
    return response


def was_refused(response: HttpResponse) -> bool:
    return getattr(response, "refused", False)


def refusal_response(request: HttpRequest, refusal: Exception) -> HttpResponse:
    status = _status(refusal)
    if wants_json(request):
        return JsonResponse({"detail": str(refusal)}, status=status)
    if request.method == "POST" and status != 404 and (form_page := previous_page(request)):
        messages.error(request, str(refusal))
        return mark_refused(redirect(form_page))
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
        if refers_to_deleted_row(exception):
            logger.warning("A request met a deletion: %s", exception)
            return refusal_response(request, Conflict(DELETED_MEANWHILE))
        return outage_response(request, exception)


def outage_response(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """The answer to a fault of the machine's that will pass, or None for any other error."""
    if not (disk_is_full(error) or database_is_away(error)):
        return None
    logger.error("A request could not be served: %s", error, exc_info=error)
    return try_later(request, DISK_FULL if disk_is_full(error) else DATABASE_AWAY)


def try_later(request: HttpRequest, message: str) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"detail": message}, status=503, headers={"Retry-After": "5"})
    # Rendered without the request, since showing who is signed in needs the database.
    page = render_to_string("refusal.html", {"title": "Try again in a moment", "message": message})
    return HttpResponse(page, status=503, headers={"Retry-After": "5"})


def api_exception_handler(exception: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler

    if isinstance(exception, REFUSALS):
        return Response({"detail": str(exception)}, status=_status(exception))
    return exception_handler(exception, context)
