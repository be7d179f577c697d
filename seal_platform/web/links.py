from django.conf import settings
from django.http import HttpRequest

DEFAULT_PORT = 8000


def absolute_url(path: str, request: HttpRequest | None = None) -> str:
    """An address to hand to someone else, or to print in a terminal."""
    if settings.SEAL_URL:
        return settings.SEAL_URL + path
    if request is not None:
        return request.build_absolute_uri(path)
    last_served = settings.SEAL_HOME / "address"
    return (last_served.read_text() if last_served.exists() else f"http://127.0.0.1:{DEFAULT_PORT}") + path


def remember_address(address: str) -> None:
    """Let other commands print links to the server that is running."""
    (settings.SEAL_HOME / "address").write_text(address)
