from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

DEFAULT_PORT = 8000


def absolute_url(path: str, request: HttpRequest | None = None) -> str:
    """An address to hand to someone else, or to print in a terminal."""
    if settings.SEAL_URL:
        return settings.SEAL_URL + path
    if request is not None:
        return request.build_absolute_uri(path)
    last_served = settings.SEAL_HOME / "address"
    return (last_served.read_text() if last_served.exists() else f"http://127.0.0.1:{DEFAULT_PORT}") + path


def previous_page(request: HttpRequest) -> str:
    """The path and query of the page that the request came from. Empty unless that is a page of this site."""
    address = request.headers.get("HX-Current-URL") or request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(address, request.get_host()):
        return ""
    return local_path(urlsplit(address)._replace(scheme="", netloc="").geturl())


def local_path(address: str) -> str:
    """The address if it is a path on this site, and otherwise nothing."""
    return address if address.startswith("/") and url_has_allowed_host_and_scheme(address, None) else ""


def remember_address(address: str) -> None:
    """Let other commands print links to the server that is running."""
    (settings.SEAL_HOME / "address").write_text(address)
