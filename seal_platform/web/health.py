from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from seal_platform.schema import pending_migrations


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    try:
        problem = "migrations are pending" if pending_migrations() else ""
    except DatabaseError:
        problem = "the database does not answer"
    return JsonResponse({"status": problem or "ok"}, status=503 if problem else 200)
