"""JSON, JSON Lines and YAML, streamed as objects. Numbers stay as they were typed."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.formats.decoding import TextFile
from seal_platform.corpus.readers.formats.dialects import physical_lines
from seal_platform.corpus.readers.formats.grids import column_names
from seal_platform.corpus.readers.formats.nested import as_objects, value_at
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table, Unreadable, Vector, excerpt
from seal_platform.errors import BadInput

Objects = Callable[[], Iterator[tuple[int, Any]]]

WHOLE = "object"  # the unit of a file that is one value
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False)
BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff\x1e\x1a]++|//[^\n]*+\n)*+")
WRAPPED_LIST = re.compile(r'\s*\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+)\s*,)*\s*"[^"]*"\s*:\s*\[(?=\s*\{)')
STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]]|\[\s*"(?:[^"\\]|\\.)*+"\s*[,\]])')
TOO_DEEP = f"The JSON is nested more than {limits.JSON_DEPTH} levels deep. Flatten it to one object a row."


def json_values(file: TextFile, notes: Notes) -> tuple[Objects, str]:
    """Open a JSON or JSON Lines file. Returns its values, and the unit of their numbers, such as "line"."""
    head = file.head()
    start = _skip(head, 0)
    lines = [line.strip() for line in re.split("[\r\n]+", head[start:], maxsplit=20)[:20] if line.strip()]
    whole = [line for line in lines if line[0] in '{["' and not isinstance(_decode_line(line), Unreadable)]
    if (
        len(lines) > 1
        and whole
        and (whole[0] == lines[0] or (head[start] != "[" and lines[0] != "{" and _flush_left(head, whole)))
    ):
        notes.found("Format", "JSON Lines", "each line is a JSON value")
        return lambda: _lines(file), "line"
    notes.found("Format", "JSON", "the file starts with a bracket")
    if head[start : start + 1] == "[":
        return lambda: _stream(file, start + 1, in_list=True), "record"
    if file.path.stat().st_size > limits.JSON_OBJECT_BYTES:
        wrapper = WRAPPED_LIST.match(head)
        return lambda: _stream(file, wrapper.end() if wrapper else 0, in_list=bool(wrapper)), "record"
    values = [value for _, value in islice(_stream(file, 0, False, limits.JSON_OBJECT_BYTES), 2)]
    if len(values) != 1:
        return lambda: _stream(file, 0, in_list=False), "record"
    return lambda: enumerate(values, 1), WHOLE


def yaml_values(file: TextFile, notes: Notes) -> tuple[Objects, str]:
    import yaml

    if file.path.stat().st_size > limits.YAML_BYTES:
        raise BadInput(f"The YAML is over {limits.megabytes(limits.YAML_BYTES)}. Save it as JSON Lines.")
    # This loader builds only strings, lists and maps, so `no` and `007` stay as typed.
    loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    with file.open() as stream:
        text = stream.read()
    try:
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.JSON_DEPTH or isinstance(event, yaml.AliasEvent):
                raise BadInput("The YAML is nested too deeply, or repeats parts by alias (*name). Save it as JSON.")
        values = list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise BadInput(f"The YAML is broken: {excerpt(' '.join(str(error).split()), 300)}.") from error
    notes.found("Format", "YAML", "its name or you said so")
    values = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    return lambda: enumerate(values, 1), WHOLE if len(values) == 1 else "record"


def objects_table(objects: Objects, unit: str, max_rows: int | None, chosen: Sequence[str | None] = ()) -> Table:
    """Make a table of JSON records.

    Nested fields become columns such as `meta.source`. A field may first appear on the last row.
    A `chosen` column may reach into a list, as `turns.0.text` does.
    """
    paths = [name for name in chosen if name and re.search(r"\.-?\d", name)]
    keys: dict[str, None] = {}
    for _, value in islice(as_objects(objects()), max_rows):
        if not isinstance(value, Unreadable):
            keys.update(dict.fromkeys(_flatten(value, paths)))
            limits.check(len(keys), limits.COLUMNS, "different fields", "Keep only those you need.")

    def rows() -> Iterator[Line]:
        for number, value in as_objects(objects()):
            if isinstance(value, Unreadable):
                yield number, value
            elif flat := _flatten(value, paths):
                yield number, [flat.get(key, "") for key in keys]

    return Table(column_names(list(keys), len(keys)), rows, has_header="column 1" not in keys, unit=unit)


def _flatten(value: Any, paths: list[str]) -> dict[str, Cell]:
    if isinstance(value, list):
        value = {f"column {position}": cell for position, cell in enumerate(value, 1)}
    elif not isinstance(value, dict):
        value = {} if value is None else {"text": value}
    flat: dict[str, Cell] = {}
    reached = {path: found for path in paths if (found := value_at(value, path)) is not None}
    _flatten_into(flat, value | reached, "", 1)
    return flat


def _flatten_into(flat: dict[str, Cell], value: dict[str, Any], prefix: str, depth: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise BadInput(TOO_DEEP)
    for key, cell in value.items():
        if isinstance(cell, str | Vector):
            flat[prefix + key] = cell
        elif isinstance(cell, dict):
            if list(cell) == ["choices"] and isinstance(cell["choices"], list):  # Label Studio's way to write a list
                flat[prefix + key] = cell["choices"]
            else:
                _flatten_into(flat, cell, f"{prefix}{key}.", depth + 1)
        elif isinstance(cell, list):
            _check_depth(cell, depth + 1)
            flat[prefix + key] = cell
        else:
            flat[prefix + key] = "" if cell is None else str(cell).lower()


def _check_depth(value: list[Any] | dict[str, Any], depth: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise BadInput(TOO_DEEP)
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, list | dict):
            _check_depth(inner, depth + 1)


def _flush_left(head: str, whole: list[str]) -> bool:
    """Whether whole objects start lines, as in JSON Lines with a broken first line, and unlike indented JSON."""
    return all(line[0] == "{" and f"\n{line}" in head for line in whole) and not WRAPPED_LIST.match(head)


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    with file.open(None) as stream:
        for number, line in enumerate(physical_lines(stream), 1):
            if line := line.strip(" \t\n\ufeff\x1e\x1a"):
                yield number, _decode_line(line)


def _decode_line(line: str) -> Any:
    try:
        return DECODER.decode(line.removesuffix(","))
    except json.JSONDecodeError as error:
        return Unreadable(f"is not valid JSON ({error.msg.lower()}, character {error.pos + 1})", line)
    except RecursionError:
        raise BadInput(TOO_DEEP) from None


def _skip(buffer: str, position: int) -> int:
    match = BETWEEN_VALUES.match(buffer, position)
    return match.end() if match else position


def _stream(
    file: TextFile, start: int, in_list: bool, longest: int = limits.RECORD_CHARACTERS
) -> Iterator[tuple[int, Any]]:
    """Yield numbered JSON values without loading the file, from inside a list or from the top level."""
    with file.open() as stream:
        lines_passed = stream.read(start).count("\n")
        buffer, position, number, ended = "", 0, 0, False
        while True:
            position = _skip(buffer, position)
            if in_list and buffer[position : position + 1] == "]":
                rest = (buffer[position + 1 :] + stream.read(100)).lstrip()
                if rest.startswith(("[", "{")):
                    raise BadInput("More JSON follows the end of the list. Put all records in one list.")
                return
            if ended and position == len(buffer):
                if in_list:
                    raise BadInput(f"The JSON list never closes: the file is cut off after record {number:,}.")
                return
            try:
                value, end = DECODER.raw_decode(buffer, position)
                if end < len(buffer) or ended:
                    number, position = number + 1, end
                    yield number, value
                    continue
            except json.JSONDecodeError as error:
                if ended or len(buffer) - position > longest:
                    place = f"line {lines_passed + error.lineno:,}"
                    cause = error.msg.lower() if ended else f"{error.msg.lower()}, or over {longest:,} characters long"
                    raise BadInput(f"The JSON is broken at {place}, record {number + 1:,}: {cause}.") from error
            except RecursionError:
                raise BadInput(TOO_DEEP) from None
            lines_passed += buffer.count("\n", 0, position)
            more = stream.read(max(limits.MB, len(buffer) - position))
            buffer, position, ended = buffer[position:] + more, 0, not more
