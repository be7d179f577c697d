from typing import Any

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


def turn_off_jit(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """PostgreSQL would spend seconds compiling counts that it runs in milliseconds.

    This is a statement and not a connection option, because poolers refuse options that they do not know.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")


class SiteConfig(AppConfig):
    name = "seal_platform"

    def ready(self) -> None:
        connection_created.connect(turn_off_jit)
