"""The routes that monitoring calls."""

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST
from rest_framework.request import Request

from seal_platform.operations.metrics import exposition
from seal_platform.operations.migrating import pending_migrations
from seal_platform.projects.access import Open
from seal_platform.projects.pages import public
from seal_platform.projects.resources import SiteResource


@public
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@public
def ready(request: HttpRequest) -> JsonResponse:
    try:
        problem = "migrations are pending" if pending_migrations() else ""
    except (DatabaseError, InterfaceError):
        problem = "the database does not answer"
    return JsonResponse({"status": problem or "ok"}, status=503 if problem else 200)


class Metrics(SiteResource):
    rules = {"GET": Open.ADMIN}

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(exposition(), content_type=CONTENT_TYPE_LATEST)


urlpatterns = [path("healthz", alive), path("readyz", ready), path("metrics", Metrics.as_view())]
