"""CSV, TSV and text with one item a line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.formats.decoding import HEAD_CHARACTERS, TextFile
from seal_platform.corpus.readers.formats.dialects import (
    ONE_COLUMN,
    TABLE_SUFFIXES,
    choose_dialect,
    detect_quoting,
    physical_lines,
    quotes_enclose_texts,
    split_lines,
)
from seal_platform.corpus.readers.formats.grids import grid_table
from seal_platform.corpus.readers.options import SEPARATORS, Options
from seal_platform.corpus.readers.records import Line, Notes, Table

EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
OWN_HEADER = re.compile(rf"{names.OWN_EXPORT},|[^\r\n]*,{names.OWN_EXPORT}\r?\n")
RULE = re.compile(r"[ |:+]*-[ |:+-]*")
RULE_UNDER_HEADER = re.compile(rf"\|.*\n{RULE.pattern}\r?\n")
FASTTEXT_LABEL = re.compile(r"__label__(\S+)\s*")


def delimited_table(file: TextFile, suffix: str, options: Options, notes: Notes) -> Table:
    head = file.head()
    if len(head) == HEAD_CHARACTERS:
        head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1] or head
    own_export = bool(OWN_HEADER.match(head))
    hint = EXCEL_HINT.match(head)
    dialect, reason = choose_dialect(head, suffix, options, hint[1] if hint else "," if own_export else None)
    if options.format == "lines":
        return _lines_table(file, head, options, notes)
    if dialect.separator == ONE_COLUMN and suffix not in TABLE_SUFFIXES:
        if not (quotes_enclose_texts(head) if options.quotes is None else options.quotes):
            return _lines_table(file, head, options, notes)
        if options.quotes is None:
            notes.warn("The quotes round the texts were taken off. To keep them, read the file as one item a line.")
    if not own_export:
        dialect = detect_quoting(dialect, head)
    # Markdown, and tables drawn by a database's console, pad their cells on both sides.
    drawn = dialect.separator == "|" and bool(RULE_UNDER_HEADER.search(head[:5000]))
    if options.quotes is not None:
        dialect = replace(dialect, quotes=options.quotes)
    separator = {value: name for name, value in SEPARATORS.items()} | {ONE_COLUMN: "none"}
    notes.found("Format", "TSV" if dialect.separator == "\t" else "CSV", "it is text in columns")
    notes.found("Separator", separator.get(dialect.separator, dialect.separator), reason)
    if not dialect.quotes:
        notes.found("Quotes", "part of the text", "they do not enclose cells")
    # A file converted to Windows or old Mac line ends has them inside its cells too.
    converted = not own_export and (head.count("\r\n") == head.count("\n") == head.count("\r") > 0 or "\n" not in head)

    def grid() -> Iterator[Line]:
        with file.open(None if converted else "") as stream:
            rows = islice(split_lines(stream, dialect), 1 if hint else 0, None)
            yield from _undrawn(rows) if drawn else rows

    return grid_table(grid, options, notes)


def _undrawn(rows: Iterator[Line]) -> Iterator[Line]:
    for number, cells in rows:
        if not RULE.fullmatch("|".join(cast(list[str], cells))):
            yield number, [cast(str, cell).strip() for cell in cells]


def _lines_table(file: TextFile, head: str, options: Options, notes: Notes) -> Table:
    lines = [line for line in re.split("[\r\n]", head) if line.strip()]
    first = lines[0] if lines else ""
    tagged = sum(line.startswith("__label__") for line in lines)
    fasttext = (first.startswith("__label__") or tagged > len(lines) / 2) and options.format != "lines"
    has_header = names.fold(first) in names.SURE_TEXT if options.header_line is None else options.header_line > 0
    if fasttext:
        notes.found("Format", "fastText", "lines start with __label__")
    else:
        notes.found(
            "Format", "one item a line", "you chose it" if options.format else "no separator gives steady columns"
        )
    if has_header:
        notes.found("Header", f"line {options.header_line or 1}", "it names the column")

    def rows() -> Iterator[Line]:
        with file.open(None) as stream:
            filled = ((n, line.rstrip("\n\x1a")) for n, line in enumerate(physical_lines(stream), 1) if line.strip())
            for number, text in islice(filled, int(has_header and not options.header_line), None):
                if number > (options.header_line or 0):
                    yield (
                        number,
                        [FASTTEXT_LABEL.sub("", text), FASTTEXT_LABEL.findall(text) or ""] if fasttext else [text],
                    )

    return Table(["text", "label"] if fasttext else ["text"], rows)
