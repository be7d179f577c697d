"""A dataset from rows in memory, for tests and benchmarks."""

from django.db import transaction

from seal_platform.corpus.actions.datasets import append_rows, begin_version, finish_version


@transaction.atomic
def create_dataset(user, project, name, rows):
    """`rows` are NewRows. It starts no analysis."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row.metadata))
    has_pairs = any(row.text_pair for row in rows)
    version = begin_version(user, project, name, metadata_columns=columns, has_pairs=has_pairs)
    append_rows(version, 0, rows)
    finish_version(version)
    return version
