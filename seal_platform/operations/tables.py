"""Reads and writes whole tables in a form that is the same on SQLite and PostgreSQL."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from typing import Any

from django.core.management.color import no_style
from django.db import connection, connections, models
from django.db.migrations.loader import MigrationLoader
from django.db.models import Max

from seal_platform.bulk import batched

Migrations = list[tuple[str, str]]

# Django makes these again by itself, and a sign-in, a sign of life or a form's reply should not travel.
# The text index belongs to one kind of database, and is built again.
PASSING_APPS = {"auth", "contenttypes", "sessions"}
PASSING_TABLES = {"jobs_worker", "projects_submission", "corpus_indexpart"}


def applied_migrations() -> Migrations:
    loader = MigrationLoader(connection)
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)


def lasting_models(migrations: Migrations) -> list[type[models.Model]]:
    """The models as they were after these migrations, which may be older than the code."""
    apps = MigrationLoader(connection).project_state(migrations).apps
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in PASSING_APPS and model._meta.db_table not in PASSING_TABLES
    ]


@contextmanager
def snapshot() -> Iterator[None]:
    """Read everything as it was at one moment, while others go on writing."""
    # Not `atomic`, which on SQLite takes the write lock.
    begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if connection.vendor == "postgresql" else "BEGIN"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def dump(model: type[models.Model]) -> Iterator[str]:
    """JSON lines: the column names, then one list for each row."""
    names = [field.attname for field in model._meta.concrete_fields]
    yield json.dumps(names)
    for row in model._base_manager.order_by("pk").values_list(*names).iterator(2000):
        yield json.dumps(row, default=_as_text)


def load(model: type[models.Model], lines: Iterable[bytes]) -> None:
    rows = map(json.loads, lines)
    by_name: dict[str, Any] = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in next(rows)]
    database, quote = connections["default"], connection.ops.quote_name
    statement = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)}) "
        f"VALUES ({', '.join(['%s'] * len(fields))})"
    )

    def prepared(row: list[Any]) -> list[Any]:
        pairs = zip(fields, row, strict=True)
        return [field.get_db_prep_save(field.to_python(value), database) for field, value in pairs]

    with connection.cursor() as cursor:
        for batch in batched(map(prepared, rows)):
            cursor.executemany(statement, batch)
    if isinstance(model._meta.pk, models.AutoField):
        skip_ids({model._meta.db_table: model._base_manager.aggregate(last=Max("pk", default=0))["last"]})


def last_ids() -> dict[str, int]:
    """By table, the highest id that it ever gave out, even if that row has been deleted."""
    sql = "SELECT name, seq FROM sqlite_sequence"
    if connection.vendor == "postgresql":
        sql = """
            SELECT own.relname, coalesce(pg_sequence_last_value(counter.oid), 0)
            FROM pg_class counter
            JOIN pg_depend link ON link.objid = counter.oid AND link.classid = 'pg_class'::regclass
            JOIN pg_class own ON own.oid = link.refobjid AND link.refclassid = 'pg_class'::regclass
            WHERE counter.relkind = 'S' AND own.relkind = 'r' AND pg_table_is_visible(own.oid)
                AND pg_has_role(own.relowner, 'USAGE')
        """
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return dict(cursor.fetchall())


def skip_ids(used: Mapping[str, int]) -> None:
    """Never give out these ids or lower ones. CI names a suite by its id, and must not reach another's by it."""
    last, present = last_ids(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, highest in used.items():
            if table not in present or highest <= last.get(table, 0):
                continue
            if connection.vendor == "postgresql":
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, highest])
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, highest])


def empty(tables: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), list(tables)):
            cursor.execute(statement)
