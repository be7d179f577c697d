"""A part is a table of the texts in upper case, with a GIN index from pg_trgm.

An index on the items themselves would slow every import and gold decision, and each row that it found would still have
to be put into upper case, which is most of the cost of a search.

pg_trgm makes no trigram across a space, so it would offer every text that has a phrase's words anywhere. A space before
a letter from A to Z is therefore stored by putting that letter into lower case: "never again" is "NEVERaGAIN".
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from django.db import DatabaseError, connection, transaction

from seal_platform.corpus.models.index_parts import IndexPart
from seal_platform.corpus.text_index.shared import TEXTS, Lookup
from seal_platform.web.outages import database_is_away

PART_CHARACTERS = 60_000_000
_BUILDING = 0x5EA3


def obstacle() -> str:
    """It adds the extension if it may."""
    try:
        if not _schema():
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except DatabaseError as error:
        if database_is_away(error):
            raise
        # Another worker may just have added it.
        if not _schema():
            said = str(error).partition("\n")[0]
            return f"The database lacks pg_trgm ({said}). Have its owner run CREATE EXTENSION pg_trgm."
    return ""


def _schema() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_trgm'")
        return "".join(name for (name,) in cursor.fetchall())


def advance(part: IndexPart) -> bool:
    """One step does it all, since it locks nothing that others write."""
    stored, table = IndexPart.objects.filter(pk=part.pk, ready=False), part.table
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [_BUILDING, part.pk % 2**31])
        if not stored.exists():
            return False
        cursor.execute(f"CREATE TABLE {table} (position integer, text text, pair text)")
        cursor.execute(
            f"INSERT INTO {table} SELECT position, {_folded('text')}, {_folded('text_pair')} {TEXTS}",
            [part.version_id, part.start, part.stop],
        )
        trigrams = f"{_schema()}.gin_trgm_ops"
        cursor.execute(f"CREATE INDEX ON {table} USING gin (text {trigrams}, pair {trigrams})")
        cursor.execute(f"ANALYZE {table}")
        # One of its texts may have been erased meanwhile.
        if not stored.update(filled=part.stop - part.start, ready=True):
            transaction.set_rollback(True)
    return False


def _folded(column: str) -> str:
    sql = f'upper({column}) COLLATE "C"'
    for letter in ascii_uppercase:
        sql = f"replace({sql}, ' {letter}', '{letter.lower()}')"
    return sql


def lookup(parts: Sequence[IndexPart], phrase: str, in_pairs: bool) -> Lookup | None:
    """It finds what Django's `icontains` does. A phrase with no trigram still saves the upper-casing."""
    # That space may be part of the next letter.
    if phrase.endswith(" "):
        return None
    with connection.cursor() as cursor:
        cursor.execute("SELECT upper(%s)", [connection.ops.prep_for_like_query(phrase)])
        folded = re.sub(" ([A-Z])", lambda found: found[1].lower(), cursor.fetchone()[0])
    # A space may stand before it in the text.
    spellings = dict.fromkeys([re.sub("^[A-Z]", lambda found: found[0].lower(), folded), folded])
    columns = ["text", "pair"] if in_pairs else ["text"]
    condition = " OR ".join(f"{column} LIKE %s" for column in columns for _ in spellings)
    selects = (f"SELECT position FROM {part.table} WHERE {condition}" for part in parts)
    patterns = [f"%{each}%" for each in spellings]
    # The planner takes LIKE to be as cheap as comparing two numbers, and so would read every text for a common word.
    # Starting more processes costs more than they save.
    by_index = "SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0"
    setting = by_index if re.search(r"[^\W_]{3}", folded) else ""
    return Lookup(" UNION ALL ".join(selects), patterns * len(columns) * len(parts), is_exact=True, setting=setting)


def drop(table: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
