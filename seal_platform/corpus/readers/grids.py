"""Turns a grid of cells, from a text file or a sheet, into a table: finds the header, and drops what is not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import cast

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.formulas import unguard
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.profiles import NUMBER, Profile, word_count
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table, Unreadable, counted, excerpt
from seal_platform.errors import BadInput

Grid = Callable[[], Iterator[Line]]
TextLine = tuple[int, list[str]]

HEADER_SEARCH = 30
FOOTER = re.compile(
    r"(grand |sub)?totals?\b[\s:\d,.]*(rows|records|items)?|(sum|summe|gesamt)|\(?\d+ (rows?|records?)( \w+)?\)?"
    r"|(exported|generated|printed|created|downloaded) (on|by|at|from)\b.*|(source|notes?): .*|end of (report|file).*",
    re.IGNORECASE,
)


def grid_table(grid: Grid, options: Options, notes: Notes, unit: str = "line") -> Table:
    head = cast(list[TextLine], list(islice((row for row in grid() if _filled(row[1])), 300)))
    if not head:
        raise BadInput("The file has no rows.")
    if max(len(cells) for _, cells in head) > limits.COLUMNS:
        raise BadInput(f"The file has more than {limits.COLUMNS:,} columns. Remove those that you do not need.")
    position, reason = _header_position(head, options.header_line, unit)
    usual_size = Counter(len(cells) for _, cells in head).most_common(1)[0][0]
    if position is None:
        start, header, width = 0, list[str](), usual_size
        notes.found("Header", "none", reason)
        if options.header_line is None and (title := _title_length(head, width)):
            start = head[title - 1][0]
            notes.warn(f"Left out {counted(title, unit)} above the table, from “{_shown(head[0][1])}”.")
    else:
        start, header = head[position]
        width = len(header)
        notes.found("Header", f"{unit} {start}", reason)
        if position:
            notes.warn(f"Left out {counted(position, unit)} above the header, from “{_shown(head[0][1])}”.")
        body = [cells for _, cells in head[position + 1 :]]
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

    return Table(columns, rows, has_header=position is not None, unit=unit)


def column_names(header: list[str], width: int) -> list[str]:
    """A distinct, printable name for every column."""
    columns: dict[str, None] = {}
    for position in range(width):
        name = " ".join(excerpt(header[position], 150).split()) if position < len(header) else ""
        name = candidate = name or f"column {position + 1}"
        copies = 1
        while candidate in columns:
            copies += 1
            candidate = f"{name} ({copies})"
        columns[candidate] = None
    return list(columns)


def reads_as_names(cells: list[str]) -> bool:
    short = all(len(cell.split()) <= 5 and not cell.rstrip().endswith((".", "!")) for cell in cells)
    return short and any(names.is_known(cell) for cell in cells)


def _body(
    grid: Grid, start: int, header: list[str], width: int, usual_size: int, notes: Notes, unit: str
) -> Iterator[Line]:
    # Rows that may be a footer wait here, until the end of the file or a row of data shows what they are.
    waiting: list[Line] = []
    first_name = header[0].strip() if width > 1 and header else None
    short: list[int] = []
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
            # With its last cell empty, a row cut by a stray comma shows only by the space after the comma.
            if _filled(cells[width:]) or (size != usual_size and any(cell[:1] == " " for cell in row[1:width])):
                reason = (
                    f"has {size} cells where the others have {width}; put quotes round a text that holds the separator"
                )
                yield line, Unreadable(reason, " | ".join(row))
                continue
            del row[width:]
        elif size < width:
            if first.startswith("#") and size == 1 and first[1:2] in " #":
                yield line, Unreadable("is a comment", first)
                continue
            short.append(line)
            row += [""] * (width - size)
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
    if short:
        notes.warn(
            f"Cells are missing at the end of {counted(len(short), unit)}, first {unit} {short[0]:,}. "
            "They were read as empty."
        )


def _rejoin_list(cells: list[str], width: int) -> None:
    """Mends `text,[billing, refund]`, typed without quotes, if that alone makes the row too long."""
    extra = len(cells) - width
    for start, cell in enumerate(cells[1:width], 1):
        if cell.lstrip().startswith("[") and "]" not in cell and cells[start + extra].rstrip().endswith("]"):
            cells[start : start + extra + 1] = [",".join(cells[start : start + extra + 1])]
            return


def _is_footer(cells: list[str], first: str) -> bool:
    if not FOOTER.fullmatch(first):
        return False
    rest = [cell.strip() for cell in cells[1:] if cell.strip()]
    return all(NUMBER.fullmatch(cell) and cell not in ("0", "1") for cell in rest)


def _header_position(head: list[TextLine], chosen: int | None, unit: str) -> tuple[int | None, str]:
    if chosen == 0:
        return None, "you said so"
    if chosen is not None:
        for position, (line, _) in enumerate(head):
            if line == chosen:
                return position, "you chose it"
        raise BadInput(f"The header cannot be {unit} {chosen}: that {unit} is empty, or too far down.")
    sizes = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = Counter(reversed(sizes)).most_common(1)[0][0]
    full = [position for position, size in enumerate(sizes[:HEADER_SEARCH]) if size >= max(min(usual, 2), usual * 0.6)]
    known = {position: sum(map(names.is_known, head[position][1])) for position in full}
    # One usual name is weak evidence, since "question" may as well be a label, and it counts only above the data.
    for position in sorted(full, key=lambda position: known[position] < 2):
        cells, below = head[position][1], [cells for _, cells in head[position + 1 :]]
        votes = _header_votes(cells, below)
        if (known[position] > 1 and (position == full[0] or reads_as_names(cells))) or (known[position] and votes >= 0):
            return position, "it holds usual column names"
        is_data = sizes[position] >= usual and (votes < 0 or usual == 1) and not re.match(r"#|.*:$", cells[0].strip())
        if is_data and known[position] < 2:
            break
    if full and _header_votes(head[full[0]][1], [cells for _, cells in head[full[0] + 1 :]]) > 0 and usual > 1:
        return full[0], f"it is unlike the {unit}s below it"
    return None, f"the first {unit} looks like the others"


def _title_length(head: list[TextLine], width: int) -> int:
    """Above a table with no header: the first lines, if they have one cell each and are set apart from the rest."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    length = next((position for position, size in enumerate(filled) if size > 1), 0)
    if not 0 < length <= 5 or 1 in filled[length:]:
        return 0
    return length if head[length][0] > head[length - 1][0] + 1 or len(head[0][1]) < width else 0


def _header_votes(cells: list[str], below: list[list[str]]) -> int:
    """Above zero when the cells look like names for the rows below, and under zero when they look like one of them."""
    votes = 0
    for position, cell in enumerate(cell.strip() for cell in cells[:100]):
        column = Profile(row[position] for row in below if position < len(row) and row != cells)
        if not cell or not column.values:
            continue
        if column.numeric:
            votes += -2 if NUMBER.fullmatch(cell) else 1
        elif column.prose and _counts_columns(cells):
            return 1
        elif column.prose:
            sentence = word_count(cell) > 4 or (word_count(cell) > 1 and cell[-1] in ".!")
            votes += -2 if sentence else word_count(cell) < column.words / 2
        elif column.categorical:
            repeats = cell.casefold() in column.distinct or set(Profile([cell]).parts) & set(column.parts)
            votes += -2 if repeats else len(column.values) >= 3 * len(column.distinct)
    if not votes and len(cells) > 2:
        # People's names above columns that share their labels.
        columns = Counter(value for column in zip(*below, strict=False) for value in set(column) if value)
        return int(max(columns.values(), default=0) > 1 and not set(cells) & set(columns))
    return votes


def _counts_columns(cells: list[str]) -> bool:
    """pandas writes 0, 1, 2 over a frame that has no names."""
    numbers = cells if cells[0] else cells[1:]
    return len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R writes row names with no cell above them."""
    return len(body) > 1 and all(len(cells) == len(header) + 1 and cells[0].isdigit() and cells[-1] for cells in body)


def _mostly_empty(body: list[list[str]], position: int) -> bool:
    reaching = [cells for cells in body if len(cells) > position]
    return len(reaching) < len(body) / 2 or not any(cells[position].strip() for cells in reaching)


def _filled(cells: list[Cell]) -> bool:
    return any(cast(str, cell).strip() for cell in cells)


def _shown(cells: list[str]) -> str:
    return excerpt(" ".join(cell for cell in cells if cell), 60)
