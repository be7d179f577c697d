"""The HTTP client, with retries, for model servers and for the SEAL server."""

from __future__ import annotations

import base64
import email.utils
import http.client
import json
import logging
import math
import re
import socket
import string
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Collection
from functools import cached_property
from typing import Any

from seal_runner.errors import RunError
from seal_runner.redaction import redact, secrets_in, without_secrets

logger = logging.getLogger(__name__)

# Model servers answer 409 and 500 when they are busy. From the SEAL server, those are final.
_RETRIED_FOR_MODELS = {408, 409, 429, *range(500, 600)}
_RETRIED_FOR_SEAL = {408, 429, 502, 503, 504}
_FIRST_WAIT = 0.5
_ATTEMPTS, _ATTEMPTS_AFTER_TIMEOUT = 4, 2
# The waits double, and these add up to just over the minute that most rate limits count in.
_ATTEMPTS_WHEN_THROTTLED = 8
_SHORTEST_PATIENCE = 60.0


class CallError(RunError):
    """A request failed. If it is ``transient``, the server may well answer other requests, or this one later."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class HttpError(CallError):
    """``body`` is the start of the reply, and holds no key."""

    def __init__(self, message: str, status: int, body: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.status, self.body, self.retry_after = status, body, retry_after


class TimedOut(CallError):
    """The server took the request, and kept its answer past the timeout."""


class WaitTooLong(CallError):
    """The server asks to be left alone for more ``seconds`` than anyone should be kept waiting."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would send the token on to wherever a redirect points, and turn a POST into a GET."""

    def redirect_request(self, *args: Any) -> None:
        return None


class Client:
    """Requests to one address, from any number of threads. When the server asks one to wait, they all do.

    A reply is read no further once it is longer than ``most_bytes``.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str = "",
        timeout: float = 60,
        retried: Collection[int] = _RETRIED_FOR_MODELS,
        most_bytes: float = math.inf,
    ) -> None:
        self.name = without_secrets(url)
        if not self.name.startswith(("http://", "https://")):
            raise RunError(f"{self.name} is not an address that starts with http:// or https://.")
        if not (token.isascii() and token.isprintable()):
            raise RunError("The token holds a line break or another character that a token never has.")
        self._url, self._token, self._timeout, self._retried = url, token, timeout, retried
        self._most_bytes = most_bytes
        self._resume_at, self._lock = 0.0, threading.Lock()
        self.answered = 0

    def redact(self, text: str) -> str:
        return redact(text, [self._token, *secrets_in(self._url)])

    def send(self, payload: object = None, stop: threading.Event | None = None) -> bytes:
        """POST ``payload`` as JSON, or GET if there is none. Once ``stop`` is set, nothing more is sent."""
        body = None if payload is None else json.dumps(payload).encode()
        stop = stop or threading.Event()
        attempt, retry_at, answered = 0, 0.0, self.answered
        while True:
            self._wait_until(retry_at, stop)
            try:
                return self._send_once(body)
            except CallError as error:
                # A server that throttles this request and answers others is only busy.
                if _is_throttle(error) and self.answered > answered:
                    attempt, answered = 0, self.answered
                attempt += 1
                retry_at = self._retry_time(error, attempt)

    def _wait_until(self, moment: float, stop: threading.Event) -> None:
        while not stop.is_set():
            if (left := max(moment, self._resume_at) - time.monotonic()) <= 0:
                return
            stop.wait(left)
        raise CallError("The run was stopped.")

    def _retry_time(self, error: CallError, attempt: int) -> float:
        """When to try again. It raises if that is of no use."""
        if not error.transient:
            raise error
        usual = _ATTEMPTS_AFTER_TIMEOUT if isinstance(error, TimedOut) else _ATTEMPTS
        asked = error.retry_after if isinstance(error, HttpError) else None
        if asked and asked > max(self._timeout, _SHORTEST_PATIENCE):
            raise WaitTooLong(f"{_sentence(error)} It asks for a wait of {asked:,.0f} s, so try again later.", asked)
        if attempt >= (_ATTEMPTS_WHEN_THROTTLED if _is_throttle(error) else usual):
            error.args = (f"{_sentence(error)} It was asked {attempt} times.",)
            raise error
        now = time.monotonic()
        retry_at = now + (_FIRST_WAIT * 2 ** (attempt - 1) if asked is None else asked)
        if _is_throttle(error):
            with self._lock:
                if self._resume_at < now and retry_at - now >= 5:
                    logger.warning("%s is busy. Waiting %.0f s.", self.name, retry_at - now)
                self._resume_at = max(self._resume_at, retry_at)
        return retry_at

    def _send_once(self, body: bytes | None) -> bytes:
        # Cloudflare turns away urllib's own User-Agent.
        headers = {"Content-Type": "application/json", "User-Agent": "seal-runner"}
        parts = urllib.parse.urlsplit(self._url)
        login, _, host = parts.netloc.rpartition("@")
        if login:
            headers["Authorization"] = f"Basic {_encoded(login)}"
        elif self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        url = parts._replace(netloc=host, path=_escaped(parts.path), query=_escaped(parts.query)).geturl()
        try:
            try:
                with self._opener.open(urllib.request.Request(url, body, headers), timeout=self._timeout) as got:
                    content = _read(got, self._timeout, self._most_bytes)
            except urllib.error.HTTPError as error:
                with error:
                    raise self._refusal(error) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise self._silence(getattr(error, "reason", error)) from None
        self.answered += 1
        return content

    def _refusal(self, error: urllib.error.HTTPError) -> HttpError:
        body = self.redact(error.read(8000).decode("utf-8", "replace"))
        reason = self.redact(reason_in(body)) or http.client.responses.get(error.code, "")
        wait = _seconds_to_wait(error.headers.get("Retry-After", "").strip())
        refusal = HttpError(f"{self.name} answered {error.code}: {reason}", error.code, body, wait)
        refusal.transient = error.code in self._retried and "insufficient_quota" not in body
        return refusal

    def _silence(self, cause: object) -> CallError:
        if isinstance(cause, (TimeoutError, socket.timeout)):
            return TimedOut(f"No answer from {self.name}: timed out after {self._timeout:g} s.", transient=True)
        # A server that has never been reached has the wrong address, and one that has may be restarting.
        was_dropped = isinstance(cause, (ConnectionResetError, BrokenPipeError, http.client.IncompleteRead))
        message = f"No answer from {self.name}: {self.redact(str(cause))}."
        return CallError(message, transient=was_dropped or self.answered > 0)

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        return urllib.request.build_opener(_NoRedirects)


def request(url: str, payload: object = None, *, token: str = "", timeout: float = 60) -> bytes:
    """One request to the SEAL server."""
    return Client(url, token=token, timeout=timeout, retried=_RETRIED_FOR_SEAL).send(payload)


def reason_in(body: str) -> str:
    """What an error's body says, as one short line. Servers send JSON of several shapes, plain text or a page."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        found = re.sub(r"(?is)<(script|style)\b.*?(</\1>|$)|<[^<>]*>", " ", body)
    if isinstance(found, list) and found:  # As Gemini sends it.
        found = found[0]
    for key in ("error", "message", "detail"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    text = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False) if found else ""
    return " ".join(text.split())[:300]


def may_be_the_texts_fault(error: Exception) -> bool:
    """As opposed to a wrong key or address, or a server that wants to be left alone."""
    if isinstance(error, HttpError):
        return error.retry_after is None and (error.status in (400, 408, 413, 422) or error.status >= 500)
    return isinstance(error, CallError) and error.transient


def _is_throttle(error: CallError) -> bool:
    return isinstance(error, HttpError) and (error.status == 429 or error.retry_after is not None)


def _sentence(error: Exception) -> str:
    return f"{str(error).rstrip('.')}."


def _encoded(login: str) -> str:
    """An address's ``user:password`` as basic authentication sends it."""
    user, _, password = login.partition(":")
    return base64.b64encode(urllib.parse.unquote_to_bytes(f"{user}:{password}")).decode()


def _escaped(part: str) -> str:
    """urllib refuses spaces and letters beyond ASCII, which browsers escape."""
    return urllib.parse.quote(part, safe=string.punctuation, errors="replace")


def _read(response: http.client.HTTPResponse, timeout: float, most_bytes: float) -> bytes:
    """The socket's timeout restarts with every byte, so a server that trickles needs a deadline too."""
    deadline = time.monotonic() + timeout
    content = bytearray()
    while chunk := response.read1(1 << 16):
        if time.monotonic() > deadline:
            raise TimeoutError
        content += chunk
        if len(content) > most_bytes:
            return bytes(content)
    if response.length:
        raise http.client.IncompleteRead(bytes(content), response.length)
    return bytes(content)


def _seconds_to_wait(retry_after: str) -> float | None:
    """``Retry-After`` holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (TypeError, ValueError, OverflowError):
        return None
