"""Keeps an unused item from being deleted between an import's finding it and storing a row for it.

Each lock lasts until its transaction ends. SQLite needs none, since its transactions lock everything.
"""

from django.db import connection

_ITEMS = 0x5EA2


def keep_out_sweepers(project_id: int) -> None:
    """Any number of imports can hold this at once."""
    _lock("pg_advisory_xact_lock_shared", project_id)


def keep_out_importers(project_id: int) -> None:
    _lock("pg_advisory_xact_lock", project_id)


def _lock(function: str, project_id: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s, %s)", [_ITEMS, project_id % 2**31])
