"""Keeps the database's tables in step with the installed version."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from seal_platform.errors import Refusal
from seal_platform.operations.backups import default_path, write_backup
from seal_platform.operations.tables import applied_migrations, last_ids, skip_ids

logger = logging.getLogger(__name__)

ADVISORY_LOCK = 0x5EA1


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


@contextmanager
def _alone() -> Iterator[None]:
    """Hold a lock, so that servers and workers that start together, on any machine, migrate one at a time."""
    if connection.vendor != "postgresql":
        with FileLock(settings.SEAL_HOME / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def ensure_migrated(back_up: bool = True) -> None:
    try:
        # The first connection to a new SQLite file switches it to WAL, which fails at once if another is doing so.
        with _alone():
            if not pending_migrations():
                return
            if back_up and applied_migrations():
                # Migrations never touch the stored files, so the tables are enough.
                write_backup(path := default_path("before-upgrade"), with_files=False)
                logger.warning("Upgrading the database. Its tables were saved to %s", path)
            # SQLite alters a table by making it anew, which forgets the ids of its deleted rows.
            used = last_ids() if applied_migrations() else {}
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
            skip_ids(used)
    except DatabaseError as error:
        raise Refusal(f"The database cannot be used. Check DATABASE_URL and SEAL_HOME. It said: {error}") from error
