"""Appending rows. A version never changes, so the next one gets a copy of its rows, and then the file's."""

from collections.abc import Callable

from django.db import connection
from django.db.models import Max

from seal_platform.corpus.actions.datasets import empty_version
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.queries.appending import Addition
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers import Reading, limits
from seal_platform.errors import BadInput

COPIED_AT_ONCE = 20_000


class Overtaken(Exception):
    """Another version became current meanwhile, so the rows must be appended to that one."""


def begin_appending(
    version: DatasetVersion, reading: Reading, keep_duplicates: bool, progress: Callable[..., None] | None = None
) -> Addition:
    """Give an unfinished version the rows of its dataset's current one. Safe to repeat."""
    earlier = version_of(Dataset.objects.get(pk=version.dataset_id))
    if earlier.row_count + reading.count > limits.ROWS:
        raise BadInput(f"That would make more than {limits.ROWS:,} rows. Import the file as a dataset of its own.")
    addition = Addition(earlier, reading, keep_duplicates)
    empty_version(version)
    version.appended_to = earlier
    table = connection.ops.quote_name(Row._meta.db_table)
    for start in range(0, earlier.row_count, COPIED_AT_ONCE):
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} (version_id, position, item_id, labels, metadata) "
                f"SELECT %s, position, item_id, labels, metadata FROM {table} "
                "WHERE version_id = %s AND position >= %s AND position < %s ON CONFLICT DO NOTHING",
                [version.pk, earlier.pk, start, start + COPIED_AT_ONCE],
            )
        if progress:
            progress(start + COPIED_AT_ONCE, earlier.row_count, "Copying the earlier rows")
    return addition


def describe_addition(version: DatasetVersion, addition: Addition) -> None:
    """Once the file is stored: make the version's columns and account cover the earlier rows too."""
    if addition.is_empty:
        raise BadInput(
            f"There is nothing to append: {addition.earlier.dataset} has every text in the file already. "
            "To add the rows all the same, keep the duplicates (--keep-duplicates)."
        )
    version.metadata_columns = addition.earlier.metadata_columns + addition.new_columns
    version.reading = addition.report() | {"mode": version.reading["mode"]}
    version.warnings += addition.warnings


def take_turn(version: DatasetVersion) -> None:
    """Call it in the transaction that finishes a version. Until that ends, no other can become current."""
    dataset = Dataset.objects.select_for_update().get(pk=version.dataset_id)
    if version.appended_to is None:
        return
    if dataset.current_id != version.appended_to_id:
        raise Overtaken
    if version.number < version.appended_to.number:
        version.number = dataset.versions.aggregate(last=Max("number"))["last"] + 1
