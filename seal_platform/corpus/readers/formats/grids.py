"""Turns a grid of cells, from a text file or a sheet, into a table: finds the header, and drops what is not data."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.columns.profiles import NUMBER
from seal_platform.corpus.readers.formats import headers
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table, Unreadable, counted, excerpt, places
from seal_platform.errors import BadInput

Grid = Callable[[], Iterator[Line]]

ROW_COUNT = r"\(?\d++ (rows?|records?)( \w+)?\)?"
TOTAL = re.compile(rf"(?i)(grand |sub)?totals?\b[\s:\d,.]*+(rows|records|items)?|sum|summe|gesamt|{ROW_COUNT}")
MADE = "exported|generated|printed|created|downloaded"
SIGN_OFF = re.compile(rf"(?i)({MADE}) (on|by|at|from)\b.*|(source|notes?): .*|end of (report|file).*")


def grid_table(grid: Grid, options: Options, notes: Notes, unit: str = "line") -> Table:
    head = cast(list[headers.TextLine], list(islice((row for row in grid() if _filled(row[1])), 300)))
    if not head:
        raise BadInput("The file has no rows.")
    limits.check(max(len(cells) for _, cells in head), limits.COLUMNS, "columns", "Remove those that you do not need.")
    if options.separator is None and (separator := _separator_inside(head)):
        notes.warn(f"Each {unit} was one cell that held all its columns. It was split at “{separator}”.")
        return grid_table(lambda: _split_again(grid, separator), replace(options, separator=separator), notes, unit)
    position, reason = headers.header_position(head, options.header_line, unit)
    start, roles = 0, dict[str, str]()
    if options.header_line is None and (facts := headers.facts_length(head)) > (position or 0):
        notes.warn(f"Left out {counted(facts, unit)} above the table, from “{_shown(head[0][1])}”.")
        start, head = head[facts - 1][0], head[facts:]
        position, reason = headers.header_position(head, None, unit)
    usual_size = Counter(len(cells) for _, cells in head).most_common(1)[0][0]
    if position is None:
        header, width = list[str](), usual_size
        notes.found("Header", "none", reason)
        if options.header_line is None and (title := headers.title_length(head, width)):
            start = head[title - 1][0]
            notes.warn(f"Left out {counted(title, unit)} above the table, from “{_shown(head[0][1])}”.")
        elif options.header_line is None and headers.starts_oddly(head, width):
            notes.warn(
                f"“{_shown(head[0][1])}” was read as a text. If it is a title or header, say so (--header-line)."
            )
    else:
        start, header = head[position]
        width = len(header)
        notes.found("Header", f"{unit} {start}", reason)
        if position:
            notes.warn(f"Left out {counted(position, unit)} above the header, from “{_shown(head[0][1])}”.")
        elif options.header_line is None and headers.stands_apart(head):
            notes.warn(f"“{_shown(header)}” was read as the header. If it is a row, say so (--header-line 0).")
        body = [cells for _, cells in head[position + 1 :]]
        if described := headers.describing_length(body):
            notes.warn(f"Left out {counted(described, unit)} describing the columns, below the header.")
            if marked := [name for name, role in zip(header, body[described - 1], strict=False) if role == "class"]:
                roles = {"label_column": marked[0]}
            start, body = head[position + described][0], body[described:]
        if _has_row_names(header, body):
            header, width = ["", *header], width + 1
        while width > 1 and not header[width - 1].strip() and _mostly_empty(body, width - 1):
            width -= 1
    own_export = names.OWN_EXPORT in header
    columns = column_names([unguard(name) for name in header[:width]] if own_export else header[:width], width)

    def rows() -> Iterator[Line]:
        body = _body(grid, start, header, width, usual_size, notes, unit)
        if not own_export or unit != "line":
            return body
        return ((line, cells and [unguard(cast(str, cell)) for cell in cells]) for line, cells in body)

    return Table(columns, rows, has_header=position is not None, unit=unit, roles=roles)


def column_names(header: list[str], width: int) -> list[str]:
    """A distinct, printable name for every column."""
    columns: dict[str, None] = {}
    copies = Counter[str]()
    for position in range(width):
        name = " ".join(excerpt(header[position], 150).split()) if position < len(header) else ""
        name = candidate = name or f"column {position + 1}"
        while candidate in columns:
            copies[name] += 1
            candidate = f"{name} ({copies[name] + 1})"
        columns[candidate] = None
    return list(columns)


def _separator_inside(head: list[headers.TextLine]) -> str | None:
    """A spreadsheet that expects another separator puts each whole line of a CSV into its first column."""
    if any(cell.strip() for _, cells in head for cell in cells[1:]):
        return None
    return next((mark for mark in ",;" if sum(map(names.is_known, head[0][1][0].split(mark))) > 1), None)


def _split_again(grid: Grid, separator: str) -> Iterator[Line]:
    for line, cells in grid():
        whole = separator.join(cast(list[str], cells)).rstrip(separator)
        try:
            yield line, cast(list[Cell], next(csv.reader([whole], delimiter=separator), []))
        except csv.Error:
            yield line, cells


def _body(grid: Grid, start: int, header: list[str], width: int, usual: int, notes: Notes, unit: str) -> Iterator[Line]:
    # Rows that may be a footer wait here, until the end of the file or a row of data shows what they are.
    waiting: list[Line] = []
    first_name = header[0].strip() if width > 1 and header else None
    short: list[int] = []
    merged: list[int] = []
    last_is_blank = False
    for line, cells in grid():
        if line <= start:
            continue
        if isinstance(cells, Unreadable):
            yield line, cells
            continue
        row = cast(list[str], cells)
        first = row[0].strip() if row else ""
        if not first and not _filled(cells):
            continue
        if first.lstrip("\ufeff") == first_name and [c.strip() for c in row[1:]] == [c.strip() for c in header[1:]]:
            notes.warn(f"The header is repeated further down. Those {unit}s are left out.")
            continue
        if len(row) > width:
            _rejoin_list(row, width)
        size = len(row)
        if size > width:
            # With its last cell empty, a row cut by a stray comma shows only by the space after the comma,
            # or by a value pushed into a column that is blank on the row above.
            shifted = any(cell[:1] == " " for cell in row[1:width]) or (last_is_blank and width > 2 and row[width - 1])
            if _filled(cells[width:]) or (size != usual and shifted):
                reason = f"has {size} cells where the others have {width}; put quotes round a text with the separator"
                yield line, Unreadable(reason, " | ".join(row))
                continue
            del row[width:]
        elif size < width:
            if first.startswith("#") and size == 1 and first[1:2] in " #":
                yield line, Unreadable("is a comment", first)
                continue
            short.append(line)
            row += [""] * (width - size)
        last_is_blank = not row[-1]
        if "\n" in first and width > 1 and row[-1] and f",{row[-1]}\n" in first:
            merged.append(line)
        if width > 1 and len(first) < 100 and len(waiting) < 5 and _is_footer(row, first):
            waiting.append((line, cells))
            continue
        if waiting:
            yield from waiting
            waiting.clear()
        yield line, cells
    for line, cells in waiting:
        short = [number for number in short if number != line]
        yield line, Unreadable("is a footer, not a row of data", _shown(cast(list[str], cells)))
    if merged:
        notes.warn(f"A text on {places(unit, merged)} seems to hold other rows. Look for a stray quote there.")
    if short:
        where = f"{counted(len(short), unit)}, first {unit} {short[0]:,}"
        notes.warn(f"Cells are missing at the end of {where}. They were read as empty.")


def _rejoin_list(cells: list[str], width: int) -> None:
    """Mends `text,[billing, refund]`, typed without quotes, if that alone makes the row too long."""
    extra = len(cells) - width
    for start, cell in enumerate(cells[1:width], 1):
        if cell.lstrip().startswith("[") and "]" not in cell and cells[start + extra].rstrip().endswith("]"):
            cells[start : start + extra + 1] = [",".join(cells[start : start + extra + 1])]
            return


def _is_footer(cells: list[str], first: str) -> bool:
    if SIGN_OFF.fullmatch(first):
        # With a rating beside it, "Downloaded on my phone" is a review.
        return not any(cell.strip() for cell in cells[1:])
    if not TOTAL.fullmatch(first):
        return False
    rest = [cell.strip() for cell in cells[1:] if cell.strip()]
    return all(NUMBER.fullmatch(cell) and cell not in ("0", "1") for cell in rest)


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """Whether each row starts with a row number that has no header cell above it, as R writes."""
    return len(body) > 1 and all(len(cells) == len(header) + 1 and cells[0].isdigit() and cells[-1] for cells in body)


def _mostly_empty(body: list[list[str]], position: int) -> bool:
    reaching = [cells for cells in body if len(cells) > position]
    return len(reaching) < len(body) / 2 or not any(cells[position].strip() for cells in reaching)


def _filled(cells: list[Cell]) -> bool:
    return any(cast(str, cell).strip() for cell in cells)


def _shown(cells: list[str]) -> str:
    return excerpt(" ".join(cell for cell in cells if cell), 60)


# Apostrophes that are already there count, so that `'=x` and `=x` stay different.
RISKY = re.compile(r"'*+(\s*+[=+\-@＝＋－＠]|[\t\r\n])")
PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][+-]?\d+)?")


def guard(cell: str) -> str:
    return "'" + cell if RISKY.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and RISKY.match(cell) else cell
