"""Carries a new link or token across one redirect, for `ui/secret.html` to show once."""

from typing import Any

from django.http import HttpRequest


def show_once(request: HttpRequest, title: str, advice: str, value: str) -> None:
    request.session["secret"] = {"title": title, "advice": advice, "value": value}


def take_secret(request: HttpRequest) -> Any:
    return request.session.pop("secret", None)
