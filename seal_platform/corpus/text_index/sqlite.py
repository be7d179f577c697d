"""A part is an FTS5 table of trigrams and their places, with no copy of the texts. Its row ids are positions.

It holds the texts as `lower` gives them, which like `LIKE` knows only the case of ASCII letters.
"""

import re
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from itertools import product
from pathlib import Path

from django.db import OperationalError, connection

from seal_platform.bulk import short_transaction
from seal_platform.corpus.models.index_parts import IndexPart
from seal_platform.corpus.text_index.shared import TEXTS, Lookup, reach

# Others wait to write while a batch is added, some pages are merged, or a whole part is dropped.
PART_CHARACTERS = 8_000_000
BATCH_CHARACTERS = 300_000
MERGED_PAGES = 500
# The site works without an index, but not on a full disk.
SPARE_BYTES = 500 * 2**20
# Each trigram of a query is one more list to read. The rest of a longer phrase is checked in the texts.
LONGEST_PHRASE = 40
FTS5 = "fts5(text, pair, content='', columnsize=0, tokenize='trigram case_sensitive 1')"
# One segment for each batch, and no merging but ours.
OPTIONS = {"hashsize": 2**24, "automerge": 0, "crisismerge": 1000}


def obstacle() -> str:
    if not _has_fts5():
        return "This Python's SQLite was built without FTS5. Use another Python, or PostgreSQL."
    if shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < SPARE_BYTES:
        return f"No more texts are indexed while the disk has under {SPARE_BYTES // 2**20} MB free. Make room on it."
    return ""


@cache
def _has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as scratch:
        try:
            scratch.execute(f"CREATE VIRTUAL TABLE trial USING {FTS5}")
        except sqlite3.OperationalError:
            return False
    return True


def advance(part: IndexPart) -> bool:
    stored, table = IndexPart.objects.filter(pk=part.pk, ready=False), part.table
    with short_transaction(), connection.cursor() as cursor:
        filled = stored.values_list("filled", flat=True).first()
        if filled is None:
            return False
        # Or merging would leave copies in free pages, where they would outlast an erasure.
        cursor.execute("PRAGMA secure_delete = ON")
        command = f"INSERT INTO {table} ({table}, rank) VALUES (%s, %s)"
        if not filled:
            cursor.execute(f"CREATE VIRTUAL TABLE {table} USING {FTS5}")
            cursor.executemany(command, list(OPTIONS.items()))
        if (start := part.start + filled) < part.stop:
            stop = reach(part.version_id, start, part.stop, BATCH_CHARACTERS)
            cursor.execute(
                f"INSERT INTO {table} (rowid, text, pair) "
                f"SELECT position, lower(text), lower(text_pair) {TEXTS} ORDER BY position",
                [part.version_id, start, stop],
            )
            stored.update(filled=stop - part.start)
            return True
        before = connection.connection.total_changes
        cursor.execute(command, ["merge", -MERGED_PAGES])
        # This is how FTS5 says that there was nothing left to merge.
        if connection.connection.total_changes - before < 2:
            stored.update(ready=True)
        return True


def lookup(parts: Sequence[IndexPart], phrase: str, in_pairs: bool) -> Lookup | None:
    if len(phrase) < 3:
        return None
    start = phrase[:LONGEST_PHRASE]
    query = _quoted(start.lower()) if phrase.isascii() else _in_any_case(start)
    # A version with no pairs has nothing in that column.
    selects = (f"SELECT rowid AS position FROM {part.table}(%s)" for part in parts)
    return Lookup(" UNION ALL ".join(selects), [query] * len(parts), is_exact=phrase.isascii() and start == phrase)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _in_any_case(phrase: str) -> str:
    """A query for texts with each of the phrase's trigrams, in any spelling that `re.IGNORECASE` accepts."""
    letters = [_spellings(character) for character in phrase]
    trigrams = (product(*letters[first : first + 3]) for first in range(len(letters) - 2))
    return " AND ".join(f"({' OR '.join(_quoted(''.join(each)) for each in spelt)})" for spelt in trigrams)


def _spellings(character: str) -> set[str]:
    alike = {character, *re.findall(re.escape(character), _cased_letters(), re.IGNORECASE)}
    return {letter.lower() if letter.isascii() else letter for letter in alike}


@cache
def _cased_letters() -> str:
    # Unicode's higher planes have no case.
    return "".join(letter for letter in map(chr, range(0x20000)) if letter.lower() != letter.upper())


def drop(table: str) -> None:
    with short_transaction(), connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = ON")
        try:
            cursor.execute(f"DROP TABLE IF EXISTS {table}")
        except OperationalError:
            if _has_fts5():
                raise
            # Another SQLite made it. This one can only empty it, apart from the records that describe it.
            cursor.execute(f"DELETE FROM {table}_data WHERE id > 10")
            cursor.execute(f"DELETE FROM {table}_idx")
