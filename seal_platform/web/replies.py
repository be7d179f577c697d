"""A response in a form that can be stored, and given again to the same sender."""

import base64
import json
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from cryptography.fernet import Fernet
from django.http import HttpResponse, HttpResponseRedirect


@dataclass(frozen=True, kw_only=True)
class Reply:
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: str  # Latin-1, which carries any bytes
    # Who may have it again: tokens, or browsers by their CSRF cookie.
    senders: list[str]
    given_at: float = field(default_factory=time.time)

    @classmethod
    def of(cls, response: HttpResponse, *, senders: list[str]) -> Self:
        return cls(
            status=response.status_code,
            headers=dict(response.headers),
            cookies=[cookie.OutputString() for cookie in response.cookies.values()],
            content=response.content.decode("latin-1"),
            senders=senders,
        )

    def as_response(self) -> HttpResponse:
        given: dict[str, Any] = {"content": self.content.encode("latin-1"), "status": self.status}
        location = self.headers.get("Location")
        response = HttpResponseRedirect(location, **given) if location else HttpResponse(**given)
        for name, value in self.headers.items():
            response[name] = value
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response

    def encrypt(self, key: bytes) -> str:
        return _cipher(key).encrypt(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def decrypt(cls, stored: str, key: bytes) -> Self:
        return cls(**json.loads(_cipher(key).decrypt(stored)))


def _cipher(key: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(key))
