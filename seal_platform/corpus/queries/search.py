"""Finding the texts that hold a phrase, in any case. An index only makes that faster: rows without one are read."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from functools import reduce
from operator import or_

import numpy as np
from django.db import DatabaseError, connection, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.index_parts import IndexPart
from seal_platform.corpus.readers.records import storable
from seal_platform.corpus.text_index import engine
from seal_platform.corpus.text_index.shared import Lookup

# Fewer rows than this are read in a few milliseconds, and get no index.
FEWEST_INDEXED = 5000
# SQLite joins at most 500 queries into one.
PARTS_AT_ONCE = 100
# With so many matches, whoever wants only the first few finds them sooner by reading.
COMMON = 20_000


def rows_with(phrase: str, version: DatasetVersion) -> Q:
    """A filter for the version's rows."""
    found = positions_with(phrase, version)
    return _by_reading(phrase, version.has_pairs) if found is None else _at(found)


def items_with(phrase: str, version: DatasetVersion | None) -> Q:
    """A filter for anything with an `item`, where a few matches will do. Name a version only if it has every item."""
    found = None if version is None else positions_with(phrase, version, COMMON)
    if version is None or found is None:
        return _by_reading(phrase, True)
    return Q(item__in=version.rows.filter(_at(found)).values("item"))


def positions_with(phrase: str, version: DatasetVersion, most: int | None = None) -> np.ndarray | None:
    """The numbers of the matching rows, in order. None if the index cannot help, or has more than `most` of them."""
    if version.row_count < FEWEST_INDEXED or storable(phrase) != phrase:
        return None
    parts = [part for part in parts_for(version) if part.ready]
    matches, unsure = np.zeros(version.row_count, dtype=bool), []
    left = version.row_count if most is None else most
    for some in batched(parts, PARTS_AT_ONCE):
        lookup = engine().lookup(some, phrase, version.has_pairs)
        found = lookup and _fetch(lookup, left + 1)
        if lookup is None or found is None or len(found) > left:
            return None
        left -= len(found)
        if lookup.is_exact:
            matches[found] = True
        else:
            unsure.append(_at(found))
    if not parts:
        return None
    unsure += [Q(position__gte=gap.start, position__lt=gap.stop) for gap in gaps(version, parts)]
    for rows in unsure:
        read = version.rows.filter(rows, _by_reading(phrase, version.has_pairs))
        matches[list(read.values_list("position", flat=True))] = True
    return np.flatnonzero(matches)


def parts_for(version: DatasetVersion) -> list[IndexPart]:
    """Its own, and those of the versions that it was appended to."""
    lineage = [version.pk]
    if version.appended_to_id:
        earlier = dict(DatasetVersion.objects.filter(dataset=version.dataset_id).values_list("pk", "appended_to"))
        while before := earlier.get(lineage[-1]):
            lineage.append(before)
    return list(IndexPart.objects.filter(version__in=lineage))


def gaps(version: DatasetVersion, parts: Iterable[IndexPart]) -> list[range]:
    """The runs of its rows that are in none of the parts."""
    found, reached = [], 0
    for part in sorted(parts, key=lambda part: part.start):
        found.append(range(reached, part.start))
        reached = max(reached, part.stop)
    return [gap for gap in [*found, range(reached, version.row_count)] if gap]


def _by_reading(phrase: str, in_pairs: bool) -> Q:
    # SQLite's LIKE ignores case only for ASCII. The slower regular expression does it for every alphabet.
    is_regex = connection.vendor == "sqlite" and not phrase.isascii()
    lookup, sought = ("iregex", re.escape(phrase)) if is_regex else ("icontains", phrase)
    columns = ["item__text", "item__text_pair"] if in_pairs else ["item__text"]
    return reduce(or_, (Q((f"{column}__{lookup}", sought)) for column in columns))


def _fetch(lookup: Lookup, limit: int) -> np.ndarray | None:
    """The positions come as one text, which is several times cheaper than a row for each."""
    is_postgres = connection.vendor == "postgresql"
    joined = "string_agg(position::text, ',')" if is_postgres else "group_concat(position)"
    try:
        # On SQLite a transaction would take the write lock, and an error spoils nothing.
        with transaction.atomic() if is_postgres else nullcontext(), connection.cursor() as cursor:
            if lookup.setting:
                cursor.execute(lookup.setting)
            cursor.execute(f"SELECT {joined} FROM ({lookup.sql} LIMIT {limit}) AS found", lookup.parameters)
            listed = cursor.fetchone()[0] or ""
            if lookup.setting:
                # Or it would last until the caller's transaction ends.
                transaction.set_rollback(True)
    except DatabaseError:
        # A part was dropped a moment ago, or was made by a SQLite that can do more than this one.
        return None
    return np.fromstring(listed, dtype=np.int64, sep=",")


def _at(positions: np.ndarray) -> Q:
    """There may be more of them than a query can have parameters."""
    listed = ",".join(map(str, positions.tolist()))
    if connection.vendor == "postgresql":
        return Q(position__in=RawSQL("SELECT unnest(%s::integer[])", [f"{{{listed}}}"]))
    return Q(position__in=RawSQL("SELECT value FROM json_each(%s)", [f"[{listed}]"]))
