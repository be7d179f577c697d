"""Appending rows. A version never changes, so the next one gets a copy of its rows, and then the file's."""

from collections.abc import Callable

from django.db import connection
from django.db.models import Max

from seal_platform.bulk import batched, short_transaction
from seal_platform.corpus.actions.datasets import require_wanted
from seal_platform.corpus.actions.deletion import empty_version
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.queries.appending import Addition
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers import Reading, limits
from seal_platform.errors import BadInput
from seal_platform.projects.access import find
from seal_platform.projects.actions.labels import lock_labels
from seal_platform.projects.label_columns import column_key, copy_originals
from seal_platform.projects.models import OriginalLabels

COPIED_AT_ONCE = 20_000


class Overtaken(Exception):
    """Another version became current meanwhile, or a label changed, so the earlier rows must be copied again."""


def begin_appending(
    version: DatasetVersion, reading: Reading, keep_duplicates: bool, progress: Callable[..., None] | None = None
) -> Addition:
    """Give an unfinished version the rows of its dataset's current one. Safe to repeat."""
    earlier = version_of(find(Dataset, version.dataset_id))
    if earlier.row_count + reading.count > limits.ROWS:
        raise BadInput(f"That would make more than {limits.ROWS:,} rows. Import the file as a dataset of its own.")
    addition = Addition(earlier, reading, keep_duplicates)
    copy_rows(earlier, version, progress)
    return addition


def copy_rows(earlier: DatasetVersion, version: DatasetVersion, progress: Callable[..., None] | None = None) -> None:
    """They replace whatever the unfinished `version` holds."""
    empty_version(version)
    version.appended_to = earlier
    table = connection.ops.quote_name(Row._meta.db_table)
    for start in range(0, earlier.row_count, COPIED_AT_ONCE):
        with short_transaction(), connection.cursor() as cursor:
            require_wanted(version)
            cursor.execute(
                f"INSERT INTO {table} (version_id, position, item_id, labels, metadata) "
                f"SELECT %s, position, item_id, labels, metadata FROM {table} "
                "WHERE version_id = %s AND position >= %s AND position < %s ON CONFLICT DO NOTHING",
                [version.pk, earlier.pk, start, start + COPIED_AT_ONCE],
            )
        if progress:
            progress(start + COPIED_AT_ONCE, earlier.row_count, "Copying the earlier rows")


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


def take_turn(version: DatasetVersion, addition: Addition | None) -> None:
    """Call it in the transaction that finishes a version. Until that ends, no other can become current."""
    dataset = find(Dataset.objects.select_for_update(), version.dataset_id)
    if addition is None:
        return
    lock_labels(version.project)
    if dataset.current_id != addition.earlier.pk or addition.labels_have_changed():
        raise Overtaken
    follow(addition.earlier, version)


def follow(earlier: DatasetVersion, version: DatasetVersion) -> None:
    """The last step in making `version` the one after `earlier`. Call it with the dataset locked."""
    if version.number < earlier.number:
        version.number = version.dataset.versions.aggregate(last=Max("number"))["last"] + 1
    _copy_original_labels(earlier, version)


def _copy_original_labels(earlier: DatasetVersion, version: DatasetVersion) -> None:
    """So that undoing a merge takes back the copied rows too."""
    kept = OriginalLabels.objects.filter(project=version.project, column=column_key(Row, "labels"))
    sources = dict(earlier.rows.filter(pk__in=kept.values("row")).values_list("position", "pk"))
    for positions in batched(sources):
        copies = version.rows.filter(position__in=positions).values_list("pk", "position")
        copy_originals(version.project, Row, "labels", {pk: sources[position] for pk, position in copies})
