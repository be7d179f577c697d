"""Keeping the texts of each large dataset's current version indexed. It finds its work in the database."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from django.db import connection, transaction

from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.index_parts import TABLE_PREFIX, IndexPart
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.queries import search
from seal_platform.corpus.text_index import engine
from seal_platform.corpus.text_index.shared import reach
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams
from seal_platform.jobs.sweeping import Sweep, remove_soon
from seal_platform.projects.models import Project, User

_PARTS = 0x5EA4


@dataclass(frozen=True, kw_only=True)
class IndexParams(JobParams):
    kind = "index-texts"
    lane = Lane.BACKGROUND


def request_indexing() -> None:
    enqueue_once(IndexParams(), None, None, "Indexing texts for search")


def index_soon(version: DatasetVersion) -> None:
    if version.row_count >= search.FEWEST_INDEXED:
        request_indexing()


def _wanted_versions() -> list[DatasetVersion]:
    current = Dataset.objects.filter(project__deleted_at=None).values("current")
    return list(DatasetVersion.objects.filter(pk__in=current, row_count__gte=search.FEWEST_INDEXED).order_by("-pk"))


def unindexed_rows() -> int:
    """How many rows wait for their index."""
    count = 0
    for version in _wanted_versions():
        count += sum(map(len, search.gaps(version, [part for part in search.parts_for(version) if part.ready])))
    return count


def build_index(between: Callable[[], None] = lambda: None) -> None:
    """`between` is called before each step. It may raise, and the next call goes on from there."""
    while not engine().obstacle() and (part := next(filter(None, map(_next_part, _wanted_versions())), None)):
        between()
        while engine().advance(part):
            between()
    drop_unwanted(between)


def _next_part(version: DatasetVersion) -> IndexPart | None:
    parts = search.parts_for(version)
    if begun := [part for part in parts if not part.ready]:
        return begun[0]
    if not (gaps := search.gaps(version, parts)):
        return None
    # A small part is built again with the rows that follow it, or a search would have a table for each append.
    small = [part for part in parts if part.stop == gaps[0].start and part.filled < search.FEWEST_INDEXED]
    replaced = [part for part in small if part.version_id != version.pk]
    start = replaced[0].start if replaced else gaps[0].start
    stop = reach(version.pk, start, gaps[0].stop, engine().PART_CHARACTERS)
    with _parts_locked():
        if not DatasetVersion.objects.filter(pk=version.pk, ready=True).select_for_update(no_key=True).first():
            return None
        IndexPart.objects.filter(pk__in=[part.pk for part in replaced]).delete()
        return version.index_parts.get_or_create(start=start, defaults={"stop": stop})[0]


@contextmanager
def _parts_locked() -> Iterator[None]:
    """So an erasure either sees a new part, or has ended before that part's texts are read."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_PARTS])
        yield


def drop_unwanted(between: Callable[[], None] = lambda: None) -> None:
    """Remove the index of what was deleted or replaced."""
    known = list(IndexPart.objects.values_list("pk", flat=True))
    wanted = {part.pk for version in _wanted_versions() for part in search.parts_for(version)}
    if unwanted := set(known) - wanted:
        IndexPart.objects.filter(pk__in=unwanted).delete()
    # In this order, since a part is stored before its table is made.
    for table in _tables() - {part.table for part in IndexPart.objects.all()}:
        between()
        engine().drop(table)


def _tables() -> set[str]:
    return {name for name in connection.introspection.table_names() if re.fullmatch(rf"{TABLE_PREFIX}\d+", name)}


def forget_deleted(project: Project, wait: bool) -> None:
    """What is deleted without the sweeper's help would otherwise keep its index until the next sweep."""
    if _tables():
        remove_soon(drop_unwanted, now=wait)


def mend_index(between: Callable[[], None] = lambda: None) -> None:
    drop_unwanted(between)
    if unindexed_rows() and not engine().obstacle():
        request_indexing()


def sweep_index(sweep: Sweep) -> None:
    mend_index(sweep.between)


def forget_text(item: Item, user: User) -> None:
    """An index only marks a text as deleted, so each part that held it is dropped whole."""
    with _parts_locked():
        holding = {
            part.pk: part.table
            for version, position in item.rows.values_list("version", "position")
            for part in IndexPart.objects.filter(version=version, start__lte=position, stop__gt=position)
        }
        IndexPart.objects.filter(pk__in=holding).delete()
    for table in holding.values():
        transaction.on_commit(partial(engine().drop, table))
    if holding:
        request_indexing()
