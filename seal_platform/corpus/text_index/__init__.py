"""Each database's own trigram index, behind the same few functions."""

from collections.abc import Sequence
from typing import Protocol

from django.db import connection

from seal_platform.corpus.models.index_parts import IndexPart
from seal_platform.corpus.text_index import postgresql, sqlite
from seal_platform.corpus.text_index.shared import Lookup


class Engine(Protocol):
    # How much text one part holds.
    PART_CHARACTERS: int

    def obstacle(self) -> str:
        """Why this database cannot index texts, or "" if it can."""

    def advance(self, part: IndexPart) -> bool:
        """Take one step in building a part, and say whether more are needed. Several workers may do so at once."""

    def lookup(self, parts: Sequence[IndexPart], phrase: str, in_pairs: bool) -> Lookup | None:
        """None if the index is of no help with this phrase."""

    def drop(self, table: str) -> None: ...


def engine() -> Engine:
    return postgresql if connection.vendor == "postgresql" else sqlite
