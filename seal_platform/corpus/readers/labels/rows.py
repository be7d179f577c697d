"""Collects a row's label from its one or several columns: by name, by 0/1 marks, or by position, share or count."""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from seal_analysis.cell_numbers import parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.layout import Layout
from seal_platform.corpus.readers.columns.profiles import NO_NUMBER, OFF, ON, UNMARKED, to_vector
from seal_platform.corpus.readers.labels.cells import MISSING, SKIPS, RawLabel, as_list, label_key, raw_label, split_at
from seal_platform.corpus.readers.labels.vocabulary import CellConventions
from seal_platform.corpus.readers.records import Cell, Table, counted, listing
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
    bare = [re.sub(r"^(.*\.|(labels?|class|tag|is|count|votes|share)[_: ]+(?=\D))", "", column) for column in columns]
    return bare if all(bare) and len(set(bare)) == len(bare) and all(map(str.__ne__, bare, columns)) else columns


def label_getter(table: Table, layout: Layout) -> Callable[[list[Cell]], RawLabel]:
    positions = [table.position[column] for column in layout.labels]
    if not positions:
        return lambda cells: ""
    if layout.votes:
        return lambda cells: _most_voted(raw_label(cells[positions[0]]), layout.cutoff)
    if layout.by:
        return _by_numbers(positions, layout)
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


def _most_voted(cell: RawLabel, cutoff: float | None) -> RawLabel:
    votes = Counter(members if (members := as_list(cell)) is not None else split_at(str(cell), "|;,"))
    chosen = tuple(label for label, count in votes.items() if count >= (cutoff or max(votes.values())))
    return chosen if cell and (cutoff or len(chosen) == 1) else ""


def _by_numbers(positions: list[int], layout: Layout) -> Callable[[list[Cell]], RawLabel]:
    """Each label has a number, in a column or at a position in a list. A lone number gives the label 1 or 0."""
    labels = [str(place) for place in range(layout.width)] or flag_names(layout.labels)
    is_lone = len(labels) == 1
    cutoff = layout.cutoff or (None if layout.by != "position" and not is_lone else 1 if layout.by == "count" else 0.5)

    def labels_of(cells: list[Cell]) -> RawLabel:
        own = [cells[position] for position in positions]
        blank = [not cell or bool(NO_NUMBER.fullmatch(str(cell).strip())) for cell in own]
        if all(blank):
            return ""
        values = (
            to_vector(own[0]) if layout.width else [0 if b else parse_score(c) for c, b in zip(own, blank, strict=True)]
        )
        if values and (len(values) != len(labels) or math.isnan(sum(values))):
            wanted = (
                f"Labels by {layout.by} need {counted(len(labels), 'number')} a row, not {listing([*map(str, own)])}"
            )
            raise BadInput(f"{wanted}. Fix that row, or read the labels by name (--labels-by name).")
        least = cutoff or max(values, default=0)
        chosen = tuple(label for label, value in zip(labels, values, strict=False) if value >= least)
        return str(len(chosen)) if is_lone else chosen if cutoff or len(chosen) == 1 else ""

    return labels_of
