"""CSV, TSV and other text in columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.formats import dialects
from seal_platform.corpus.readers.formats.decoding import HEAD_CHARACTERS, TextFile
from seal_platform.corpus.readers.formats.dialects import ONE_COLUMN, TABLE_SUFFIXES, Dialect
from seal_platform.corpus.readers.formats.grids import grid_table
from seal_platform.corpus.readers.formats.lines import lines_table
from seal_platform.corpus.readers.options import SEPARATORS, SIDES, Options
from seal_platform.corpus.readers.records import Line, Notes, Table

EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
OWN_HEADER = re.compile(rf"{names.OWN_EXPORT}(,)|[^\r\n]*([^\w\r\n]){names.OWN_EXPORT}\r?\n")
RULE = re.compile(r"[ |:+]*+-[ |:+-]*+")
RULE_UNDER_HEADER = re.compile(rf"(?m)^[^|\n]*+\|.*+\n{RULE.pattern}\r?\n")


def delimited_table(file: TextFile, suffix: str, options: Options, notes: Notes) -> Table:
    head = file.head()
    if len(head) == HEAD_CHARACTERS:
        head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1] or head
    own_export, hint = OWN_HEADER.match(head), EXCEL_HINT.match(head)
    declared = hint[1] if hint else own_export and (own_export[1] or own_export[2])
    dialect, reason = dialects.choose_dialect(head, suffix, options, declared)
    is_open = options.format is None and options.separator is None and not own_export
    if is_open and options.label_at is None and _is_fasttext(head, dialect):
        return lines_table(file, head, options, notes, fasttext=True)
    has_bars = dialect.separator == "|" and " ||| " in head.partition("\n")[0]
    has_edge = has_bars or options.label_at in SIDES[:2] or options.id_at in SIDES[:2]
    if options.format == "lines" or (is_open and has_edge and suffix not in TABLE_SUFFIXES):
        return lines_table(file, head, options, notes)
    if dialect.separator == ONE_COLUMN and suffix not in TABLE_SUFFIXES:
        if not (dialects.quotes_enclose_texts(head) if options.quotes is None else options.quotes):
            return lines_table(file, head, options, notes)
        if options.quotes is None:
            notes.warn("The quotes round the texts were taken off. To keep them, read the file as one item a line.")
    if not own_export:
        dialect = dialects.detect_quoting(dialect, head)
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
    returns, feeds, both = map(head.count, ("\r", "\n", "\r\n"))
    converted = not own_export and (both == feeds == returns > 0 or not feeds)
    dialect = replace(dialect, converted=converted, stray_returns=returns - both < feeds)

    def grid() -> Iterator[Line]:
        with file.open() as stream:
            rows = islice(dialects.split_lines(stream, dialect), 1 if hint else 0, None)
            yield from _undrawn(rows) if drawn else rows

    return replace(grid_table(grid, options, notes), separator=dialect.separator.strip(ONE_COLUMN) or ",")


def _is_fasttext(head: str, dialect: Dialect) -> bool:
    """Whether lines hold fastText's labels and a text, and no further columns."""
    lines = [line for line in re.split("[\r\n]", head) if line.strip()]
    tagged = [line for line in lines if line.startswith("__label__") or "__label__" in line.rpartition(" ")[2][:9]]
    is_most = 2 * len(tagged) > len(lines) or tagged[:1] == lines[:1]
    is_table = dialect.width > 1 and not re.match(r"(?:__label__[^\s,;|]++\s++)++[^\t]*+$", lines[0])
    return is_most and not is_table


def _undrawn(rows: Iterator[Line]) -> Iterator[Line]:
    for number, cells in rows:
        if not RULE.fullmatch("|".join(cast(list[str], cells))):
            yield number, [cast(str, cell).strip() for cell in cells]
