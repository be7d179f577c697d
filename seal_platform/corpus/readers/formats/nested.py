"""Finds the records in JSON that is not simply a list of objects."""

from collections.abc import Iterator
from typing import Any

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.formats.grids import column_names
from seal_platform.corpus.readers.formats.headers import reads_as_names
from seal_platform.corpus.readers.records import Notes, Unreadable, listing

WRAPPERS = 3


def as_objects(values: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Turn numbered JSON values into numbered records.

    Rows that are lists take their names from a first row of names. Batches of records are taken apart.
    """
    header: list[str] = []
    for position, (number, value) in enumerate(values):
        if not isinstance(value, list) or isinstance(value, Unreadable):
            yield number, value
        elif position == 0 and _is_header(value):
            header = column_names(value, len(value))
        elif header and len(value) > len(header):
            yield number, Unreadable(f"has {len(value)} cells where the header has {len(header)}", str(value))
        elif header:
            yield number, dict(zip(header, value, strict=False))
        elif all(_holds_text(inner) for inner in value):
            yield from ((number, inner) for inner in value)
        else:
            yield number, value


def records_inside(value: Any, notes: Notes, depth: int = 0) -> list[Any]:
    """The records inside one object: under a key, keyed by id or by text, or in one of pandas' layouts."""
    if not isinstance(value, dict) or not value or depth > WRAPPERS:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        columns = [str(column) for column in value["columns"]]
        return [dict(zip(columns, row, strict=False)) if isinstance(row, list) else row for row in value["data"]]
    of_texts = {} if _has_text_column(value) else dict(_lists_of_texts(value))
    if _is_record(value) or (_holds_text(value) and not of_texts):
        return [value]
    lists = {key: inner for key, inner in value.items() if isinstance(inner, list) and inner}
    if tables := of_texts or {key: inner for key, inner in lists.items() if isinstance(inner[0], dict)}:
        return _from_tables(tables, notes)
    if lists and (records := _from_lists(lists, alone=len(lists) == len(value))):
        return records
    has_names = any(map(names.is_known, value))
    if all(isinstance(inner, dict) for inner in value.values()):
        if len(value) == 1 and not names.named(list(value), names.TEXT_WORDS):
            inside = records_inside(next(iter(value.values())), notes, depth + 1)
            if len(inside) > 1:
                return inside
        if has_names:
            index = dict.fromkeys(key for column in value.values() for key in column)
            return [{name: column.get(key) for name, column in value.items()} for key in index]
        return [{"id": key, **record} for key, record in value.items()]
    if not has_names and len(value) > 1 and all(isinstance(inner, str) for inner in value.values()):
        if Profile(value).prose:
            return [{"text": text, "label": label} for text, label in value.items()]
        if Profile(value).codes:
            return [{"id": key, "text": text} for key, text in value.items()]
    return [value]


def _from_tables(tables: dict[str, list[Any]], notes: Notes) -> list[Any]:
    if len(tables) > 1 and all(names.fold(key) in names.SPLITS for key in tables):
        return [{**row, "split": key} for key, rows in tables.items() for row in rows if isinstance(row, dict)]
    longest = max(tables, key=lambda key: len(tables[key]))
    if others := [key for key in tables if key != longest]:
        notes.warn(f"Only the list {listing([longest])} was read, not {listing(others)}.")
    return tables[longest]


def _from_lists(lists: dict[str, list[Any]], alone: bool) -> list[Any]:
    """Make records from an object's lists, or none if their layout is unknown.

    One list a label, one list a column, or one list of rows. `alone` says that the object holds nothing else.
    """
    has_names = any(map(names.is_known, lists))
    first = next(iter(lists.values()))
    if len(lists) == 1 and isinstance(first[0], list) and not has_names:
        return first
    if alone and not has_names and len(lists) > 1:
        if Profile(lists).prose:
            return [{"text": text, "labels": labels} for text, labels in lists.items()]
        return [{"text": text, "label": label} for label, examples in lists.items() for text in examples]
    if (alone or names.named(list(lists), names.TEXT_WORDS)) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return []


def _lists_of_texts(value: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Any]]]:
    """Lists of records with a text, however an API wrapped them, but not the spans inside one record."""
    for key, inner in value.items():
        if isinstance(inner, list) and any(map(_holds_text, inner[:20])):
            yield ".".join((*path, key)), inner
        elif isinstance(inner, dict) and len(path) < WRAPPERS and not _holds_text(inner):
            yield from _lists_of_texts(inner, (*path, key))


def _holds_text(value: Any) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value[key], str) for key in names.named(list(value), names.TEXT_WORDS)
    )


def _has_text_column(value: dict[str, Any]) -> bool:
    """Whether an object holds a text column as pandas writes it: a map from row number to cell."""
    columns = (value[key] for key in names.named(list(value), names.TEXT_WORDS))
    return any(isinstance(cells, dict) and cells and all(map(str.isdigit, cells)) for cells in columns)


def _is_record(value: dict[str, Any]) -> bool:
    """Whether an object is itself a record with a text. A `message`, as in an API's answer, does not count."""
    return _holds_text({key: inner for key, inner in value.items() if names.fold(key) != "message"})


def _is_header(cells: list[Any]) -> bool:
    if not all(isinstance(cell, str) for cell in cells) or not reads_as_names(cells):
        return False
    return sum(map(names.is_known, cells)) > 1 or "text" in map(names.fold, cells)
