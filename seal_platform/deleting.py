"""Deleting many rows in short transactions, beside people and jobs that may still be writing them."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar

from django.db import IntegrityError, OperationalError, models
from django.db.models.signals import post_delete

from seal_platform.bulk import among, short_transaction

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)

ROWS_AT_ONCE = 1000
ATTEMPTS = 5


class NotDeleted(models.Manager[M]):
    """For a model whose rows are marked with `deleted_at`, and stay until the sweeper has removed what they hold."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(deleted_at=None)


def persistently(write: Callable[[], T]) -> T:
    """Run a short transaction, and again if it met another that was adding to the same rows or waiting for them."""
    for _ in range(ATTEMPTS - 1):
        try:
            with short_transaction():
                return write()
        except (IntegrityError, OperationalError) as error:
            if isinstance(error, OperationalError) and "deadlock" not in str(error):
                raise
    with short_transaction():
        return write()


def references_to(model: type[models.Model]) -> list[Any]:
    """The foreign keys that point at it. Those of higher apps come first, since nothing below depends on their rows."""
    relations = model._meta.get_fields(include_hidden=True)
    return [each.field for each in reversed(relations) if isinstance(each, models.ManyToOneRel)]


def _rows_with(key: Any, ids: Sequence[int]) -> models.QuerySet[Any]:
    return key.model._base_manager.filter(**{f"{key.name}__in": among(ids)})


def let_go_of(model: type[models.Model], ids: Sequence[int], keeping: Collection[type[models.Model]] = ()) -> None:
    """Do to other tables, apart from those in `keeping`, what deleting these rows would. The rows themselves stay."""
    for key in references_to(model) if ids else ():
        if key.model in keeping:
            continue
        if key.remote_field.on_delete is models.CASCADE:
            _rows_with(key, ids).delete()
        elif key.remote_field.on_delete is models.SET_NULL:
            _rows_with(key, ids).update(**{key.name: None})


def delete_in_batches(
    rows: models.QuerySet[Any],
    between: Callable[[], None] = lambda: None,
    delete: Callable[[models.QuerySet[Any]], object] = models.QuerySet.delete,
) -> None:
    """As `rows.delete()`, but from the leaves up, so that no transaction is long. It can stop anywhere and go on later.

    `between` is called before each batch. `delete` removes one, once nothing depends on it.
    """
    model = rows.model
    while ids := list(rows.order_by().values_list("pk", flat=True)[:ROWS_AT_ONCE]):
        between()
        for key in references_to(model):
            if key.remote_field.on_delete is models.CASCADE:
                delete_in_batches(_rows_with(key, ids), between)
        batch = model._base_manager.filter(pk__in=among(ids))
        batch = batch if post_delete.has_listeners(model) else batch.only("pk")
        persistently(partial(delete, batch))
