"""Requests to one site: the token, retries, pages and refusals."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, Optional
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from seal_client.errors import NotFound, SealError, warn
from seal_client.tables import Record, plain

API = "/api/v1/"
PAGE_SIZE = 2000
FAULTS_SHOWN = 5
Fields = Optional[Mapping[str, Any]]


class Connection:
    def __init__(self, url: str, token: str, retries: int, timeout: float) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise SealError("Give the site's address, such as http://127.0.0.1:8000, or set SEAL_URL to it.")
        if not (token and token.isascii() and token.isprintable()):
            raise SealError("Give an API token, or set SEAL_TOKEN to one. Make it under Account and tokens.")
        self.url, self._token, self._timeout = url.rstrip("/").removesuffix(API.rstrip("/")), token, timeout
        self._retry = Retry(
            total=retries,
            backoff_factor=0.5,
            status_forcelist=(408, 429, 502, 503, 504),
            # A POST carries an Idempotency-Key, so the site does nothing twice.
            allowed_methods={"GET", "POST", "PUT", "DELETE"},
            raise_on_status=False,
        )
        # Until the site has answered once, a refused connection is a wrong address and not a restart.
        self._adapter = HTTPAdapter(max_retries=self._retry.new(connect=0, other=0))
        self._session = requests.Session()
        self._session.mount(self.url, self._adapter)
        # Keywords are passed on as they are, so the site must refuse one that is mistyped.
        self._session.headers["Prefer"] = "handling=strict"
        # As `auth`, since ~/.netrc would replace a plain header.
        self._session.auth = self._authorise

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def send(
        self, method: str, route: str, body: Fields = None, query: Fields = None, files: Fields = None
    ) -> requests.Response:
        """With `files`, the body goes as a multipart form, and otherwise as JSON."""
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        data: Any = body
        if body is not None and not files:
            data, headers["Content-Type"] = json.dumps(body, default=plain), "application/json"
        try:
            response = self._session.request(
                method,
                self.url + API + route,
                params=query,
                data=data,
                files=files,
                headers=headers,
                timeout=self._timeout,
                # A redirect would turn a POST into a GET.
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise SealError(f"The site at {self.url} did not answer: {error}") from None
        self._adapter.max_retries = self._retry
        if response.status_code >= 300:
            raise self._refusal(response)
        if notice := response.headers.get("SEAL-Notice"):
            warn([notice])
        return response

    def call(self, method: str, route: str, body: Fields = None, query: Fields = None, files: Fields = None) -> Any:
        response = self.send(method, route, body, query, files)
        if response.content and not is_json(response):
            raise self._refusal(response)
        return response.json() if response.content else None

    def get(self, route: str, **query: Any) -> Any:
        return self.call("GET", route, query=query)

    def pages(self, route: str, **query: Any) -> Iterator[Record]:
        """By number, since behind a proxy the address in `next` may not be the one to send the token to."""
        number, has_more = 1, True
        while has_more:
            page = self.get(route, **{"page_size": PAGE_SIZE, **query, "page": number})
            yield from page["results"]
            number, has_more = number + 1, bool(page["next"])

    def _refusal(self, response: requests.Response) -> SealError:
        status = response.status_code
        if response.is_redirect:
            return SealError(f"{self.url} redirects to {response.headers['Location']}. Give the final address.", status)
        if not is_json(response):
            return SealError(f"{response.url} answered {status} {response.reason}, and not as SEAL's API does.", status)
        return (NotFound if status == 404 else SealError)(_sentence(response.json()), status)


def is_json(response: requests.Response) -> bool:
    return response.headers.get("Content-Type", "").partition(";")[0] == "application/json"


def _sentence(refusal: Any) -> str:
    """A refusal is `{"detail": ...}`, or messages by field."""
    if isinstance(refusal, dict):
        if general := refusal.get("detail") or refusal.get("non_field_errors"):
            return _sentence(general)
        faults = [f"{field}: {_sentence(messages)}" for field, messages in refusal.items()]
        more = len(faults) - FAULTS_SHOWN
        return " ".join(faults[:FAULTS_SHOWN] + [f"There are {more:,} more."] * (more > 0))
    return " ".join(map(_sentence, refusal)) if isinstance(refusal, list) else str(refusal)
