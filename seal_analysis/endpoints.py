"""The client for servers that speak OpenAI's protocol, and their failures in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seal_platform.errors import Refusal
from seal_runner.adapters.completions import FILTERED, objection_to_text
from seal_runner.redaction import redact, secrets_in
from seal_runner.web import HttpError, reason_in

_NO_KEY = "none"


class ServiceError(Refusal):
    """A language or image model gave no usable answer."""

    status = 502


class TextFiltered(ServiceError):
    """The server's content filter stopped this text, and would do so again."""


def connect(url: str, key: str, timeout: float) -> Any:
    """Make a client for a server that speaks OpenAI's protocol.

    `url` is the base, such as https://api.openai.com/v1. The client retries 408, 409, 429 and 5xx by itself.
    """
    import openai

    base = url.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/images/generations")
    transport = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"response": [_give_up_without_quota]})
    # With no key the client would read OPENAI_API_KEY, and send it to whichever server this is.
    return openai.OpenAI(base_url=base, api_key=key or _NO_KEY, timeout=timeout, max_retries=2, http_client=transport)


def _give_up_without_quota(response: Any) -> None:
    if response.status_code == 429 and b"insufficient_quota" in response.read():
        response.headers["x-should-retry"] = "false"


@contextmanager
def explained(service: str, client: Any) -> Iterator[None]:
    """Turn the client's exceptions into a ServiceError that says what went wrong with `service`."""
    import openai

    try:
        yield
    except openai.APIStatusError as error:
        # Anyone in a project can read this, and the server may quote the key. So may the cause, which logs would show.
        if error.status_code == 401:
            raise ServiceError(f"The {service} refused its key. An administrator can change it in Settings.") from None
        key = "" if client.api_key == _NO_KEY else client.api_key
        body = redact(error.response.text[:8000], [key, *secrets_in(str(client.base_url))])
        # A page says little, unless it is a firewall's refusal.
        detail = reason_in(body) if isinstance(error.body, dict) or error.status_code == 403 else ""
        is_filtered = objection_to_text(HttpError(detail, error.status_code, body, None)) == FILTERED
        kind = TextFiltered if is_filtered else ServiceError
        raise kind(f"The {service} answered {error.status_code}{f': {detail}' if detail else '.'}") from None
    except openai.APIConnectionError as error:
        raise ServiceError(
            f"The {service} did not answer. An administrator can check its address in Settings."
        ) from error
    except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ServiceError(
            f"The {service} did not answer in OpenAI's format. Its address usually ends in /v1."
        ) from error
