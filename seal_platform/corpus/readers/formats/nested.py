"""Finds the records in JSON or YAML that is not simply a list of objects: by a path, or by its shape."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice, repeat
from typing import Any

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import Profile, word_count
from seal_platform.corpus.readers.formats.grids import column_names
from seal_platform.corpus.readers.formats.headers import reads_as_names
from seal_platform.corpus.readers.records import Notes, Unreadable, listing

Numbered = tuple[int, Any]
WRAPPERS = 3


def as_objects(values: Iterator[Numbered]) -> Iterator[Numbered]:
    """Name the cells of rows that are lists after a first row of names, and take batches of records apart."""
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


def value_at(value: Any, path: str) -> Any:
    """Follow a path of keys and list positions, such as `turns.0.text`. None if it leads nowhere."""
    for step in path.split("."):
        try:
            value = value[int(step) if isinstance(value, list) else step]
        except (LookupError, TypeError, ValueError):
            return None
    return value


def records_at(value: Any, path: str, inherits: bool = False, outer: Mapping[str, Any] | None = None) -> Iterator[Any]:
    """Yield the records at a path such as `intents.*.examples`, each with the plain fields of the records round it.

    Every list on the way is gone through. `*` goes through an object, whose keys become the label or the split.
    """
    outer, (step, _, rest) = outer or {}, path.partition(".")
    if isinstance(value, list):
        for inner in value:
            is_row = not path and isinstance(inner, list)
            row = {f"column {n}": cell for n, cell in enumerate(inner, 1)} if is_row else inner
            yield from records_at(row, path, True, outer)
    elif not path:
        # Rasa writes a list as one block of text.
        is_block = isinstance(value, str) and value.startswith("- ") and not inherits
        for own in [line[2:].strip() for line in value.split("\n") if line[:2] == "- "] if is_block else [value]:
            record = own if isinstance(own, dict) else {"text": own}
            yield record | {f"{key} (outer)" if key in record else key: cell for key, cell in outer.items()}
    elif isinstance(value, dict) and step == "*":
        column = "split" if all(map(names.is_split, value)) else "label"
        for key, inner in value.items():
            yield from records_at(inner, rest, True, {**outer, column: key})
    elif isinstance(value, dict) and step in value:
        plain = {key: cell for key, cell in value.items() if key != step and isinstance(cell, str | bool)}
        yield from records_at(value[step], rest, False, {**outer, **plain} if inherits else outer)


def numbered_at(roots: Callable[[], Iterator[Numbered]], path: str, is_whole: bool) -> Iterator[Numbered]:
    """The records at a path in each of a file's values, by that value's number, or by their own if there is one."""
    for number, root in roots():
        rows = [root] if isinstance(root, Unreadable) else records_at(root, path, not is_whole)
        yield from zip(count(1) if is_whole else repeat(number), rows, strict=False)


def choose_path(roots: Iterator[Numbered], fields: dict[str, Any], lone: bool, notes: Notes) -> tuple[str, list[str]]:
    """The path to the rows, if the records' own `fields` hold no text. If they do, the paths to other texts."""
    prose, members = Counter[str](), Counter[str]()
    for path, sentences, size in (found for _, root in roots for found in _paths(root)):
        prose[path] += sentences
        members[path] += size
    paths = [path for path, _ in (+prose).most_common(4)]
    reserved = names.named(list(fields), names.LABEL + names.WEAK_LABEL + names.ITEM)
    own = Profile(cell for key, cell in fields.items() if isinstance(cell, str) and key not in reserved)
    if lone and not _holds_text(fields) and not any(word_count(value) > 2 for value in own.values):
        paths = paths or [path for path, _ in members.most_common(1)]
    elif own.wordy or any(isinstance(cell, dict) for cell in fields.values()):
        return "", paths
    if len(paths) > 1 and 3 * prose[paths[1]] > prose[paths[0]]:
        question = f"Which list holds the rows: {listing(paths)}? The first was taken; choose another (--records)."
        notes.ask(question, {f"The rows are in “{path}”": {"records": path} for path in paths})
    return next(iter(paths), ""), []


def _paths(value: Any, path: str = "") -> Iterator[tuple[str, int, int]]:
    """Yield the path of each list of texts or records, with its number of sentences and of members."""
    if path.count(".") > 2 * WRAPPERS:
        return
    if isinstance(value, dict):
        shapes = {(type(inner), *(inner if isinstance(inner, dict) else ())) for inner in value.values()}
        is_map = len(value) > 1 and len(shapes) == 1 and (len(shapes.pop()) > 1 or all(map(names.is_split, value)))
        for key, inner in islice(value.items(), 200):
            yield from _paths(inner, f"{path}.{'*' if is_map else key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict | str):
        cells = value[0].values() if isinstance(value[0], dict) else value[:3]
        is_prose = any(isinstance(cell, str) and word_count(cell[:200]) > 2 for cell in cells)
        if path and (is_prose or isinstance(value[0], dict)):
            yield path[1:], len(value) * is_prose, len(value)
        for inner in value[:50] if isinstance(value[0], dict) else ():
            yield from _paths(inner, path)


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
    tables = of_texts or {key: inner for key, inner in lists.items() if isinstance(inner[0], dict)}
    if len(tables or lists) > 1 and all(map(names.is_split, tables or lists)):
        return list(records_at(tables or lists, "*"))
    if tables:
        longest = max(tables, key=lambda key: len(tables[key]))
        if others := [key for key in tables if key != longest]:
            notes.warn(f"Only the list {listing([longest])} was read, not {listing(others)}. Choose one (--records).")
        return tables[longest]
    if lists and (records := _from_lists(lists, alone=len(lists) == len(value))):
        return records
    has_names = any(map(names.is_known, value))
    if all(isinstance(inner, dict) for inner in value.values()):
        if len(value) > 1 and all(map(names.is_split, value)):
            return list(records_at({key: records_inside(inner, notes, depth + 1) for key, inner in value.items()}, "*"))
        if len(value) == 1 and not names.named(list(value), names.TEXT_WORDS):
            inside = records_inside(next(iter(value.values())), notes, depth + 1)
            if len(inside) > 1:
                return inside
        if has_names:
            index = dict.fromkeys(key for column in value.values() for key in column)
            return [{name: column.get(key) for name, column in value.items()} for key in index]
        if len(value) == 1 or len(value) > 5 or set.intersection(*map(set, value.values())):
            return [{"id": key, **record} for key, record in value.items()]
    if not has_names and len(value) > 1 and all(isinstance(inner, str) for inner in value.values()):
        if Profile(value).prose:
            return [{"text": text, "label": label} for text, label in value.items()]
        if Profile(value).codes:
            return [{"id": key, "text": text} for key, text in value.items()]
    return [value]


def _from_lists(lists: dict[str, list[Any]], alone: bool) -> list[Any]:
    """Make records of one list a label, one list a column, or one list of rows. `alone`: there is nothing else."""
    has_names = any(map(names.is_known, lists))
    first = next(iter(lists.values()))
    if len(lists) == 1 and isinstance(first[0], list) and not has_names:
        return first
    if alone and not has_names and len(lists) > 1:
        if Profile(lists).prose:
            return [{"text": text, "labels": labels} for text, labels in lists.items()]
        return list(records_at(lists, "*"))
    longest = max(map(len, lists.values()))
    columns = {key: cells for key, cells in lists.items() if len(cells) == longest}
    is_table = {Profile(map(str, cells[:300])).prose for cells in columns.values()} == {True, False}
    if is_table or (len(columns) == len(lists) and (alone or names.named(list(lists), names.TEXT_WORDS))):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return []


def _lists_of_texts(value: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Any]]]:
    """Lists of records with a text, however an API wrapped them, but not the spans inside one record."""
    for key, inner in value.items():
        if isinstance(inner, list) and any(map(_holds_text, inner[:20])):
            yield ".".join((*path, key)), inner
        elif isinstance(inner, dict) and len(path) < WRAPPERS and not _holds_text(inner):
            yield from _lists_of_texts(inner, (*path, key))


def _holds_text(value: Any) -> bool:
    keys = names.named(list(value), names.TEXT_WORDS) if isinstance(value, dict) else []
    return any(isinstance(value[key], str) for key in keys)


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
