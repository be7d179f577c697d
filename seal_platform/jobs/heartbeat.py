import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection


@contextmanager
def heartbeat(beat: Callable[[], object]) -> Iterator[None]:
    """While the block runs, a thread keeps calling `beat`, which tells other processes that this one is alive."""
    finished = threading.Event()

    def keep_beating() -> None:
        while not finished.wait(settings.SEAL_JOB_TIMEOUT / 6):
            with suppress(DatabaseError, InterfaceError):
                beat()
            connection.close()

    # Inside a caller's transaction no other connection can see the work, let alone take it over.
    if not connection.in_atomic_block:
        threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
