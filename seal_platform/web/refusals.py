"""Turns a refusal raised anywhere into the answer that its caller can show."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from rest_framework.response import Response

from seal_platform.errors import REFUSALS, BadInput, NotFound

TITLES = {403: "You can’t do that here", 404: "Not found"}


def _status(refusal: Exception) -> int:
    return getattr(refusal, "status", 400)


def refusal_response(request: HttpRequest, refusal: Exception) -> HttpResponse:
    status = _status(refusal)
    from_script = request.headers.get("Sec-Fetch-Dest") == "empty" or "HX-Request" in request.headers
    if from_script or request.path.startswith("/api/"):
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
        return refusal_response(request, exception) if isinstance(exception, REFUSALS) else None


def api_exception_handler(exception: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler

    if isinstance(exception, REFUSALS):
        return Response({"detail": str(exception)}, status=_status(exception))
    return exception_handler(exception, context)
