"""One HTTP request, with retries, for model servers and for the SEAL server."""

from __future__ import annotations

import email.utils
import http.client
import json
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

from seal_runner.errors import RunError

_ATTEMPTS = 3
_RETRIED = {408, 429, 502, 503, 504}
_LONGEST_WAIT = 30.0


class HttpError(RunError):
    def __init__(self, url: str, status: int, body: bytes) -> None:
        detail = " ".join(body.decode("utf-8", "replace").split())[:300]
        super().__init__(f"{without_secrets(url)} answered {status}: {detail or http.client.responses.get(status, '')}")
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would send the token on to wherever a redirect points, and turn a POST into a GET."""

    def redirect_request(self, *args: Any) -> None:
        return None


def request(url: str, payload: object = None, *, token: str = "", timeout: float = 60) -> bytes:
    """POST ``payload`` as JSON, or GET if there is none."""
    shown = without_secrets(url)
    if not shown.startswith(("http://", "https://")):
        raise RunError(f"{shown} is not an address that starts with http:// or https://.")
    if not (token.isascii() and token.isprintable()):
        raise RunError("The token holds a line break or another character that a token never has.")
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    body = None if payload is None else json.dumps(payload).encode()
    opener = urllib.request.build_opener(_NoRedirects)
    attempt = 0
    while True:
        attempt += 1
        try:
            with opener.open(urllib.request.Request(url, body, headers), timeout=timeout) as response:
                return _read(response, timeout)
        except urllib.error.HTTPError as error:
            with error:
                if error.code not in _RETRIED or attempt == _ATTEMPTS:
                    raise HttpError(url, error.code, error.read(2000)) from None
                time.sleep(_wait(error.headers.get("Retry-After"), attempt))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise RunError(f"No answer from {shown}: {getattr(error, 'reason', error)}.") from None


def without_secrets(url: str) -> str:
    """An address fit for a report: no password and no query."""
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError as error:
        raise RunError(f"That is not a web address: {error}.") from None
    return urllib.parse.urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def _read(response: http.client.HTTPResponse, timeout: float) -> bytes:
    """The socket's timeout restarts with every byte, so a server that trickles needs a deadline too."""
    deadline = time.monotonic() + timeout
    chunks = []
    while chunk := response.read1(1 << 16):
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        chunks.append(chunk)
    return b"".join(chunks)


def _wait(retry_after: str | None, attempt: int) -> float:
    seconds = float(attempt)
    if retry_after and retry_after.isdecimal():
        seconds = float(retry_after)
    elif retry_after and (date := email.utils.parsedate_tz(retry_after)):
        seconds = email.utils.mktime_tz(date) - time.time()
    return min(max(seconds, 0.0), _LONGEST_WAIT)
