"""Makes a POST safe to send twice: the first is handled, and each repeat gets the first one's reply.

Two requests are the same if they have the same key, address and content. A form's key is its CSRF token, which Django
masks afresh for every page that it draws, so a form needs nothing more. Scripts send an `Idempotency-Key` header.
Only a browser's latest form is remembered: Pause, then Resume, then Pause again on the first page is a change of mind.
"""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import DatabaseError, IntegrityError, InterfaceError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac

from seal_platform.projects.models import Submission
from seal_platform.web.refusals import outage_response, try_later, was_refused
from seal_platform.web.replies import Reply

logger = logging.getLogger(__name__)

HEADER = "Idempotency-Key"
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
KEPT_FOR = timedelta(days=1)
# A request with no reply after this long died with its server.
ABANDONED_AFTER = timedelta(minutes=10)
# A waiting repeat holds one of the web server's few threads.
WAIT_SECONDS = 20
POLL_SECONDS = 0.05
# A repeat that comes later than this is no double-click, so the person is told why nothing happened.
DOUBLE_CLICK_SECONDS = 5
ALREADY_SENT = "That form had been sent already, so it was not done again. To repeat it, fill in the form afresh."
STILL_WORKING = "This was sent a moment ago, and is still being handled. Send it again shortly to see how it went."


class IdempotencyMiddleware:
    """Stands outside the session, CSRF and message middleware, so that a reply includes their cookies."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST" or not _sender(request) or not (key := _key(request)):
            return self.get_response(request)
        try:
            return self._handle_once(request, _fingerprint(request, key))
        except (DatabaseError, InterfaceError) as error:
            if response := outage_response(request, error):
                return response
            raise

    def _handle_once(self, request: HttpRequest, fingerprint: bytes) -> HttpResponseBase:
        # The fingerprint encrypts the reply and is never stored, so only a repeat of the request can read that.
        digest = hashlib.sha256(fingerprint).hexdigest()
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            earlier = Submission.objects.filter(digest=digest).first()
            if earlier is None or _has_lapsed(earlier):
                if claim := _claim(digest, replacing=earlier):
                    response = self.get_response(request)
                    _settle(claim, request, response, fingerprint)
                    return response
            elif earlier.reply:
                reply = Reply.decrypt(earlier.reply, fingerprint)
                # Anyone else holds a form that was not made for them, which the CSRF check refuses.
                return _repeat(reply, request) if _sender(request) in reply.senders else self.get_response(request)
            else:
                time.sleep(POLL_SECONDS)
        return try_later(request, STILL_WORKING)


def _sender(request: HttpRequest) -> str:
    authorization = request.headers.get("Authorization", "")
    # A proxy's own Basic password is in every browser's requests, and tells none from another.
    is_token = authorization.lower().startswith("bearer ")
    return authorization if is_token else request.COOKIES.get(settings.CSRF_COOKIE_NAME, "")


def _key(request: HttpRequest) -> str:
    if chosen := request.headers.get(HEADER):
        # Two callers may well choose the same one.
        return f"{_sender(request)} {chosen}"
    return "" if request.path.startswith("/api/") else request.POST.get("csrfmiddlewaretoken", "")


def _fingerprint(request: HttpRequest, key: str) -> bytes:
    content: Any
    if request.content_type in FORM_TYPES:
        # Parsed, since each sending of a multipart form has a boundary of its own.
        files = [(name, [(file.name, _file_digest(file)) for file in each]) for name, each in request.FILES.lists()]
        content = [list(request.POST.lists()), files]
    else:
        content = hashlib.sha256(request.body).hexdigest()
    return salted_hmac(__name__, json.dumps([key, request.get_full_path(), content]), algorithm="sha256").digest()


def _file_digest(upload: Any) -> str:
    digest = hashlib.file_digest(upload.file, "sha256").hexdigest()
    upload.seek(0)
    return digest


def _has_lapsed(submission: Submission) -> bool:
    return timezone.now() - submission.started_at > (KEPT_FOR if submission.reply else ABANDONED_AFTER)


def _claim(digest: str, *, replacing: Submission | None) -> Submission | None:
    """The right to handle the request, or None if a repeat of it got there first. Old rows are swept on the way."""
    try:
        with transaction.atomic():
            Submission.objects.filter(started_at__lt=timezone.now() - KEPT_FOR).delete()
            if replacing:
                replacing.delete()
            return Submission.objects.create(digest=digest)
    except IntegrityError:
        return None


def _settle(claim: Submission, request: HttpRequest, response: HttpResponseBase, fingerprint: bytes) -> None:
    """Keep the reply of a request that took effect. Forget any other, so that it can be sent again."""
    try:
        if isinstance(response, HttpResponse) and _took_effect(request, response):
            # Signing in changes the CSRF cookie, and the browser may send the repeat with either.
            renewed = response.cookies.get(settings.CSRF_COOKIE_NAME)
            senders = [_sender(request), *([renewed.value] if renewed else [])]
            browser = hashlib.sha256(senders[-1].encode()).hexdigest() if _is_plain_form(request) else ""
            reply = Reply.of(response, senders=senders).encrypt(fingerprint)
            with transaction.atomic():
                if browser:
                    Submission.objects.filter(browser=browser, started_at__lt=claim.started_at).delete()
                Submission.objects.filter(pk=claim.pk).update(reply=reply, browser=browser)
        else:
            claim.delete()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A request was answered, but its reply could not be kept: %s", error)


def _took_effect(request: HttpRequest, response: HttpResponse) -> bool:
    if response.status_code >= 400 or was_refused(response):
        return False
    # A plain form that worked leads on to another page. One that is drawn again has errors.
    return response.status_code != 200 or not _is_plain_form(request)


def _is_plain_form(request: HttpRequest) -> bool:
    return HEADER not in request.headers and "HX-Request" not in request.headers


def _repeat(reply: Reply, request: HttpRequest) -> HttpResponse:
    response = reply.as_response()
    response["Idempotent-Replayed"] = "true"
    if _is_plain_form(request) and time.time() - reply.given_at > DOUBLE_CLICK_SECONDS:
        notices = CookieStorage(request)
        notices.add(messages.INFO, ALREADY_SENT)
        notices.update(response)
    return response
