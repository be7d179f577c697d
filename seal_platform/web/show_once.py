"""Carries a new link or token across one redirect, for `ui/secret.html` to show once.

It travels in a cookie, which is part of the form's reply. So a double-click's second request gets it again, even if
the page that the first one led to was drawn and then thrown away.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponseBase

LOOPBACK = ("localhost", "127.0.0.1", "::1")
COOKIE = "seal_secret"
COOKIE_SECONDS = 300
# In a request's META: the cookie's next value, which is empty once the secret has been shown.
NEXT_COOKIE = "SEAL_SECRET_COOKIE"


def show_once(request: HttpRequest, title: str, advice: str, value: str) -> None:
    secret = {"title": title, "advice": advice, "value": value, "is_local": urlsplit(value).hostname in LOOPBACK}
    request.META[NEXT_COOKIE] = signing.dumps(secret, salt=_salt(request))


def take_secret(request: HttpRequest) -> Any:
    if COOKIE in request.COOKIES:
        request.META[NEXT_COOKIE] = ""
        with suppress(signing.BadSignature):
            return signing.loads(request.COOKIES[COOKIE], salt=_salt(request), max_age=COOKIE_SECONDS)
    return None


def _salt(request: HttpRequest) -> str:
    """Whoever signs in next on this browser is not shown it."""
    return f"{__name__} {request.session.session_key}"


class ShowOnceMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if value := request.META.get(NEXT_COOKIE):
            secure = settings.SESSION_COOKIE_SECURE
            response.set_cookie(COOKIE, value, max_age=COOKIE_SECONDS, secure=secure, httponly=True, samesite="Lax")
        elif NEXT_COOKIE in request.META:
            response.delete_cookie(COOKIE, samesite="Lax")
        return response
