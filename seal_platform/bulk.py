"""Writing many rows several times faster than the ORM, which builds an instance for each row or a query for each."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from django.db import IntegrityError, connection, connections, models, transaction
from django.db.models.expressions import RawSQL

T = TypeVar("T")

# Short transactions let other people's saves through on SQLite, which has one writer at a time.
BATCH = 2000
# Below this, COPY saves less than it costs to begin.
FEWEST_COPIED = 50
ROWS_IN_A_STATEMENT = 100


def batched(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    iterator = iter(values)
    while batch := list(islice(iterator, size)):
        yield batch


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of many in a row. On SQLite it then pauses, so that whoever was waiting to write gets a turn.

    SQLite keeps no queue of writers. Each sleeps between its tries, for up to half as long as it has waited and
    at most 0.1 s, and would always wake to find the next batch under way.
    """
    with transaction.atomic():
        started = time.monotonic()
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(min(0.6 * (time.monotonic() - started), 0.12))


def among(ids: Sequence[int]) -> RawSQL:
    """A batch of ids for `__in`. Django inspects each value of a plain list, which takes longer than the query."""
    return RawSQL(", ".join(["%s"] * len(ids)), ids)


def insert_rows(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert tuples of the named fields, skipping those that break a unique constraint.

    Foreign keys are given as ids. Fields that are left out get their default.
    """
    database = connections["default"]
    given: list[Any] = [model._meta.get_field(name) for name in names]
    others = [field for field in model._meta.concrete_fields if field not in given and not field.primary_key]
    blank = model()
    defaults = [field.get_db_prep_save(field.pre_save(blank, True), database) for field in others]
    plain = (models.CharField, models.TextField, models.IntegerField, models.FloatField, models.ForeignKey)
    converters = [(index, _converter(field)) for index, field in enumerate(given) if not isinstance(field, plain)]

    def prepared(row: Sequence[Any]) -> list[Any]:
        values = [*row, *defaults]
        for index, convert in converters:
            values[index] = convert(values[index])
        return values

    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in [*given, *others]]
    target = f"{quote(model._meta.db_table)} ({', '.join(columns)})"
    for batch in batched(map(prepared, rows)):
        with transaction.atomic(savepoint=False):
            if not (database.vendor == "postgresql" and len(batch) >= FEWEST_COPIED and _copy(target, batch)):
                _insert(target, batch)


def _converter(field: Any) -> Callable[[Any], Any]:
    """From a value to what the database takes. Django's own way costs more than storing the value."""
    if isinstance(field, models.JSONField):
        encode = (field.encoder or json.JSONEncoder)().encode
        return lambda value: None if value is None else "{}" if value == {} else encode(value)
    if field.get_internal_type() == "TextField":
        return field.get_prep_value
    return partial(field.get_db_prep_save, connection=connections["default"])


def _insert(target: str, rows: Sequence[Sequence[Any]]) -> None:
    """Many rows in each statement, since starting one costs as much as storing a row."""
    marks = f"({', '.join(['%s'] * len(rows[0]))})"
    # An error undoes the whole transaction, so SQLite need not keep a journal for each statement as well.
    insert = "INSERT OR FAIL" if connection.vendor == "sqlite" else "INSERT"
    with connection.cursor() as cursor:
        for size, groups in groupby(batched(rows, ROWS_IN_A_STATEMENT), len):
            statement = f"{insert} INTO {target} VALUES {', '.join([marks] * size)} ON CONFLICT DO NOTHING"
            cursor.executemany(statement, [list(chain.from_iterable(group)) for group in groups])


def _copy(target: str, rows: Sequence[Sequence[Any]]) -> bool:
    """PostgreSQL's COPY cannot skip a row, so it stores all of them or none."""
    try:
        with (
            transaction.atomic(),
            connection.wrap_database_errors,
            connection.cursor() as cursor,
            cursor.copy(f"COPY {target} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)
    except IntegrityError:
        return False
    return True


def update_rows(model: type[models.Model], ids: Iterable[int], values: Mapping[str, Any]) -> None:
    """Give the rows with these ids the same values. It is cheap enough to call for one row at a time."""
    database = connections["default"]
    fields: list[Any] = [model._meta.get_field(name) for name in values]
    prepared = [field.get_db_prep_save(values[field.name], database) for field in fields]
    quote = database.ops.quote_name
    columns = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    with database.cursor() as cursor:
        for batch in batched(ids):
            marks = ", ".join(["%s"] * len(batch))
            cursor.execute(
                f"UPDATE {quote(model._meta.db_table)} SET {columns} WHERE id IN ({marks})", prepared + batch
            )


def update_column(model: type[models.Model], name: str, values: Mapping[int, Any]) -> None:
    """Give each row, by its id, a value of its own for one field."""
    database = connections["default"]
    field: Any = model._meta.get_field(name)
    quote = database.ops.quote_name
    with database.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(model._meta.db_table)} SET {quote(field.column)} = %s WHERE id = %s",
            [(field.get_db_prep_save(value, database), pk) for pk, value in values.items()],
        )
