"""Carries a new link or token across one redirect, for `ui/secret.html` to show once."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def show_once(request: HttpRequest, title: str, advice: str, value: str) -> None:
    is_local = urlsplit(value).hostname in LOOPBACK
    request.session["secret"] = {"title": title, "advice": advice, "value": value, "is_local": is_local}


def take_secret(request: HttpRequest) -> Any:
    return request.session.pop("secret", None)
