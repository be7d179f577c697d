from typing import Any, NamedTuple

from django.db.models.functions import Length

from seal_platform.corpus.models.datasets import Row

MEASURED_AT_ONCE = 500
# What a row costs apart from its text, so that a batch of very short texts is bounded too.
ROW_CHARACTERS = 30
# Takes a version's id, and the start and stop of a run of its rows.
TEXTS = """
    FROM corpus_row line JOIN corpus_item item ON item.id = line.item_id
    WHERE line.version_id = %s AND line.position >= %s AND line.position < %s
"""


class Lookup(NamedTuple):
    """A query for a column `position`."""

    sql: str
    parameters: list[Any]
    # Otherwise it also gives some rows that lack the phrase.
    is_exact: bool
    # A statement to run first, in the same transaction.
    setting: str = ""


def reach(version_id: int, start: int, stop: int, characters: int) -> int:
    """Where a run of rows from `start` stops if it is to hold about so much text. It has at least one row."""
    sizes = Row.objects.filter(version=version_id).order_by("position")
    for first in range(start, stop, MEASURED_AT_ONCE):
        some = sizes.filter(position__gte=first, position__lt=min(first + MEASURED_AT_ONCE, stop))
        for position, size in some.values_list("position", Length("item__text") + Length("item__text_pair")):
            characters -= size + ROW_CHARACTERS
            if characters <= 0:
                return position + 1
    return stop
