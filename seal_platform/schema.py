"""Keeps the database's tables in step with the installed version."""

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from seal_platform.errors import Refusal


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def ensure_migrated() -> None:
    try:
        if not pending_migrations():
            return
    except OperationalError as error:
        raise Refusal(f"The database cannot be opened. Check DATABASE_URL and SEAL_HOME. It said: {error}") from error
    with FileLock(settings.SEAL_HOME / "setup.lock"):
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
