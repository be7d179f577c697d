"""Collects a row's label from its one or several columns."""

import re
from collections.abc import Callable
from functools import lru_cache

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.layout import Layout
from seal_platform.corpus.readers.columns.profiles import OFF, ON, UNMARKED
from seal_platform.corpus.readers.labels.cells import MISSING, SKIPS, RawLabel, label_key, raw_label
from seal_platform.corpus.readers.labels.vocabulary import CellConventions
from seal_platform.corpus.readers.records import Cell, Table, listing
from seal_platform.errors import BadInput

PLURALS = ("labels", "tags", "categories", "emotions", "topics", "intents", "classes")


def label_conventions(table: Table, layout: Layout) -> CellConventions:
    missing = MISSING
    if layout.annotator or layout.answers:
        missing |= SKIPS
    if layout.answers:
        # Not everyone answers every item, and R writes NA in the gaps.
        missing |= {"na"}
    plural = any(names.fold(column).endswith(PLURALS) for column in layout.labels)
    return CellConventions(plural, names.OWN_EXPORT in table.columns, missing)


def flag_names(columns: list[str]) -> list[str]:
    """Name the labels of 0/1 columns, without a prefix that all of them have: `label_joy` is joy."""
    bare = [re.sub(r"^(.*\.|(labels?|class|tag|is)[_: ]+(?=\D))", "", column) for column in columns]
    return bare if all(bare) and len(set(bare)) == len(bare) and all(map(str.__ne__, bare, columns)) else columns


def label_getter(table: Table, layout: Layout) -> Callable[[list[Cell]], RawLabel]:
    positions = [table.position[column] for column in layout.labels]
    if not positions:
        return lambda cells: ""
    if table.blank_is_answer and layout.annotator:
        person = table.position[layout.annotator]
        return lambda cells: raw_label(cells[positions[0]]) or (() if cells[person] else "")
    if len(positions) == 1:
        return lambda cells: raw_label(cells[positions[0]])
    labels, mark_of = flag_names(layout.labels), lru_cache(100)(label_key)

    def from_flags(cells: list[Cell]) -> RawLabel:
        marks = [mark_of(str(cells[position])) for position in positions]
        if odd := set(marks) - ON - OFF - UNMARKED - {"-1"}:
            column = layout.labels[marks.index(mark := min(odd))]
            raise BadInput(
                f"The label column “{column}” holds {listing([mark])} among its 0s and 1s. "
                "Fix that cell, or choose the label columns."
            )
        chosen = tuple(label for label, mark in zip(labels, marks, strict=True) if mark in ON)
        return chosen if chosen or any(mark and mark in OFF for mark in marks) else ""

    def from_columns(cells: list[Cell]) -> RawLabel:
        found = [raw_label(cells[position]) for position in positions]
        members = [label for cell in found for label in ([cell] if isinstance(cell, str) else cell)]
        return tuple(label for label in members if label.strip() not in ("", "NA", "nan", "NaN", "null")) or ""

    return from_flags if layout.flags else from_columns
