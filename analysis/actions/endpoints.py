"""Registering the endpoints that members may run models at. Only administrators can."""

from typing import Any
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction

from analysis.models.endpoints import Endpoint, EndpointKind
from seal_platform.errors import BadInput
from seal_platform.projects.access import find, require_admin
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

MAX_CONCURRENCY = 64
MAX_TIMEOUT = 3600


@transaction.atomic
def register_endpoint(admin: User, **fields: Any) -> Endpoint:
    """`fields` are Endpoint's."""
    require_admin(admin)
    endpoint = _save(Endpoint(**fields))
    record(None, admin, "endpoint.registered", f"registered the endpoint {endpoint}", endpoint=endpoint.pk)
    return endpoint


@transaction.atomic
def update_endpoint(admin: User, endpoint: Endpoint, **changes: Any) -> Endpoint:
    """Finished runs keep their results. With another address or model, they cannot be extended."""
    require_admin(admin)
    endpoint = find(Endpoint.objects.select_for_update(), endpoint.pk)
    if endpoint.key and "key" not in changes and _server(changes.get("url", endpoint.url)) != _server(endpoint.url):
        raise BadInput("The stored key is never sent to another server. Give the key again, or remove it.")
    changed = [field for field, value in changes.items() if getattr(endpoint, field) != value]
    for field in changed:
        setattr(endpoint, field, changes[field])
    _save(endpoint)
    # Names only: one of the values is a key.
    summary = f"changed the endpoint {endpoint}: {', '.join(changed) or 'nothing'}"
    record(None, admin, "endpoint.changed", summary, endpoint=endpoint.pk)
    return endpoint


@transaction.atomic
def remove_endpoint(admin: User, endpoint: Endpoint) -> None:
    """Finished runs keep their results, and a run that is calling it stops."""
    require_admin(admin)
    record(None, admin, "endpoint.removed", f"removed the endpoint {endpoint}", endpoint=endpoint.pk)
    endpoint.delete()


def _save(endpoint: Endpoint) -> Endpoint:
    _server(endpoint.url)
    if endpoint.kind == EndpointKind.CHAT:
        endpoint.url_format = ""
        if not endpoint.model:
            raise BadInput("Name the language model that this endpoint should use.")
    else:
        endpoint.model = ""
    if not (endpoint.name + endpoint.model).isprintable():
        raise BadInput("A name cannot hold a line break or another control character.")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise BadInput("The key holds a line break or another character that a key never has. Paste it again.")
    if not 1 <= endpoint.concurrency <= MAX_CONCURRENCY:
        raise BadInput(f"Allow from 1 to {MAX_CONCURRENCY} calls at once.")
    if not 1 <= endpoint.timeout <= MAX_TIMEOUT:
        raise BadInput(f"Wait from 1 to {MAX_TIMEOUT:,} seconds for a call.")
    try:
        with transaction.atomic():
            endpoint.save()
    except IntegrityError:
        raise BadInput(f"Another endpoint is called “{endpoint.name}”. Choose another name.") from None
    return endpoint


def _server(address: str) -> tuple[str, str, int | None]:
    """The scheme, host and port of an address that is fit to register."""
    wrong = BadInput("The address must be a web address, such as http://localhost:11434/v1.")
    try:
        parts = urlsplit(address)
        port = parts.port
    except ValueError:
        raise wrong from None
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in address or not address.isprintable():
        raise wrong
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise BadInput(
            "Members and exported suites see the address, so it cannot hold a password, a “?” or a “#”. "
            "A secret belongs in the key."
        )
    return parts.scheme, parts.hostname, port
