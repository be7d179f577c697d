"""The client for servers that speak OpenAI's protocol, and their failures in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from seal_platform.errors import Refusal
from seal_runner.adapters.completions import FILTERED, objection_to_text
from seal_runner.errors import RunError
from seal_runner.web import Client, HttpError, WaitTooLong, reason_in

CHAT, IMAGES = "/chat/completions", "/images/generations"


class ServiceError(Refusal):
    """A language or image model gave no usable answer."""

    status = 502


class TextFiltered(ServiceError):
    """The server's content filter stopped this text, and would do so again."""


def connect(url: str, route: str, key: str, timeout: float) -> Client:
    """Make a client for one route of a server. `url` is the base, such as https://api.openai.com/v1."""
    parts = urlsplit(url.strip())
    base = parts.path.rstrip("/").removesuffix(CHAT).removesuffix(IMAGES)
    return Client(parts._replace(path=base + route).geturl(), token=key, timeout=timeout)


@contextmanager
def explained(service: str) -> Iterator[None]:
    """Turn a failed call, or a reply of the wrong shape, into a ServiceError that says what is wrong with `service`.

    Anyone in a project can read it, so it holds neither the address nor the key.
    """
    try:
        yield
    except HttpError as error:
        if error.status == 401:
            raise ServiceError(f"The {service} refused its key. An administrator can change it in Settings.") from None
        # A page says little, unless it is a firewall's refusal.
        detail = reason_in(error.body) if error.body.lstrip().startswith(("{", "[")) or error.status == 403 else ""
        kind = TextFiltered if objection_to_text(error) == FILTERED else ServiceError
        raise kind(f"The {service} answered {error.status}{f': {detail}' if detail else '.'}") from None
    except WaitTooLong as error:
        raise ServiceError(f"The {service} is busy, and asks for a wait of {error.seconds:,.0f} s.") from None
    except RunError as error:
        raise ServiceError(
            f"The {service} did not answer. An administrator can check its address and key in Settings."
        ) from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ServiceError(
            f"The {service} did not answer in OpenAI's format. Its address usually ends in /v1."
        ) from error
