"""The web server, as `seal serve`, `seal demo` and `seal web` start it."""

import signal
import socket
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from waitress import create_server

from seal_platform.errors import BadInput
from seal_platform.web.links import DEFAULT_PORT, remember_address

MAX_UPLOAD_BYTES = 8 * 2**30


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="(default: %(default)s; 0 takes a free one)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")


def exit_on_sigterm() -> None:
    """So that `finally` blocks run, and jobs are handed back, when a service manager stops us."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@contextmanager
def listening(host: str, port: int) -> Iterator[Any]:
    """A server that holds its port and has not yet been told to `run()`."""
    from seal_platform.large_bodies import GuardedChannel
    from seal_platform.wsgi import application

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise BadInput(f"Cannot listen on {host} port {port}: {error}. Choose another with --port.") from error
    server: Any = create_server(
        application,
        sockets=[listener],
        threads=8,
        connection_limit=500,
        max_request_body_size=MAX_UPLOAD_BYTES,
        # Its default of 8 KB takes a turn of its loop for every few rows of an upload.
        recv_bytes=2**18,
        asyncore_use_poll=True,
        # Behind a proxy, Django reads the forwarded scheme and address itself.
        clear_untrusted_proxy_headers=not settings.SEAL_URL.startswith("https://"),
        ident="",
    )
    server.channel_class = GuardedChannel
    shown_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(host, host)
    remember_address(f"http://{shown_host}:{listener.getsockname()[1]}")
    exit_on_sigterm()
    with listener:
        yield server
