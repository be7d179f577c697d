"""waitress stores a request's whole body before Django sees it. This turns a stranger's large one away first."""

import json
from collections.abc import Mapping
from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.db import DatabaseError, InterfaceError, connection
from django.http import HttpRequest, parse_cookie
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from seal_platform.projects.models import ApiToken
from seal_platform.web.refusals import DATABASE_AWAY

# Up to here, a body is read whoever sent it, and a form whose session has ended leads to the sign-in page.
ANONYMOUS_BYTES = 10 * 2**20
SIGN_IN = (
    f"A request of more than {ANONYMOUS_BYTES // 2**20} MB needs a valid token or session. Sign in, and try again."
)


class EarlyRefusal(Error):
    def __init__(self, status: str, detail: str) -> None:
        super().__init__(detail)
        self.status = status

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        headers = [("Content-Type", "application/json"), ("WWW-Authenticate", "Bearer")]
        return self.status, headers, json.dumps({"detail": self.body}).encode()


class GuardedParser(HTTPRequestParser):
    completed: bool
    sender_is_known = False

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        # A chunked body declares no length.
        is_large = max(self.content_length, self.body_bytes_received) > ANONYMOUS_BYTES
        if is_large and not (self.sender_is_known or self.completed):
            self.error = _refusal(self.headers)
            self.sender_is_known = self.error is None
        if self.error:
            # Or waitress would answer "100 Continue", and read the body after all.
            self.completed, self.expect_continue = True, False
        return consumed


class GuardedChannel(HTTPChannel):
    parser_class = GuardedParser


def _refusal(headers: Mapping[str, str]) -> EarlyRefusal | None:
    try:
        return None if _has_token(headers) or _has_session(headers) else EarlyRefusal("401 Unauthorized", SIGN_IN)
    except (DatabaseError, InterfaceError):
        return EarlyRefusal("503 Service Unavailable", DATABASE_AWAY)
    finally:
        connection.close()


def _has_token(headers: Mapping[str, str]) -> bool:
    scheme, _, secret = headers.get("AUTHORIZATION", "").partition(" ")
    return scheme.lower() == "bearer" and ApiToken.matching(secret.strip()).filter(user__is_active=True).exists()


def _has_session(headers: Mapping[str, str]) -> bool:
    key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME, "")
    if not key.isalnum():
        return False
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    return get_user(request).is_authenticated
