"""CSV, xlsx, JSON Lines, Parquet and Label Studio JSON."""

import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from seal_platform.corpus.readers.formats.grids import guard
from seal_platform.corpus.readers.labels.cells import is_plain
from seal_platform.corpus.readers.limits import MB
from seal_platform.corpus.readers.records import is_mark
from seal_platform.errors import BadInput

Fields = dict[str, Any]

CHUNK_ROWS = 2000
XLSX_ROWS = 1_048_575
XLSX_CELL_CHARACTERS = 32_767
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


@dataclass
class Sheet:
    """What to write. A row may lack columns. Label columns hold a list of names, or None."""

    columns: list[str]
    rows: Iterable[Fields]
    labels: list[str] = field(default_factory=list)
    several_labels: bool = False
    number_columns: frozenset[str] = frozenset()
    # In a table with one row an answer, the columns that describe the answer and not the item.
    answer_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ("label", "original_label")
    joiner: str = "|"
    separator: str = ","  # between the cells of a CSV file

    @property
    def plain_labels(self) -> bool:
        return all(map(is_plain, self.labels))

    def text_rows(self) -> Iterator[list[Any]]:
        """Rows for a spreadsheet: text and numbers only."""
        label_at = [position for position, column in enumerate(self.columns) if column in self.label_columns]
        plain = self.plain_labels
        for row in self.rows:
            cells: list[Any] = [row.get(column) for column in self.columns]
            for position in label_at:
                if cells[position] and (plain or is_mark(cells[position])):
                    cells[position] = self.joiner.join(cells[position])
            yield [cell if isinstance(cell, str | float) else "" if cell is None else to_json(cell) for cell in cells]

    @property
    def label_lists(self) -> bool:
        return self.several_labels or not self.plain_labels

    def typed_rows(self) -> Iterator[Fields]:
        """Rows in which a label is a name, unless the data needs lists."""
        single = [] if self.label_lists else [column for column in self.label_columns if column in self.columns]
        for row in self.rows:
            yield row | {column: (row[column] or [None])[0] for column in single}


def _chunks(rows: Iterator[Any], size: int = CHUNK_ROWS) -> Iterator[list[Any]]:
    while chunk := list(islice(rows, size)):
        yield chunk


def _csv_cell(cell: str | float, separator: str) -> str:
    # Several times faster on long texts than the csv module, which looks at one character at a time.
    if not isinstance(cell, str):
        return repr(cell)
    cell = guard(cell)
    needs_quotes = len(cell) > 60 or separator in cell or NEEDS_QUOTES.search(cell)
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell


def _csv(sheet: Sheet) -> Iterator[bytes]:
    def encoded(rows: list[list[Any]]) -> bytes:
        mark = sheet.separator
        return "".join(mark.join(map(_csv_cell, row, repeat(mark))) + "\r\n" for row in rows).encode()

    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    yield "\ufeff".encode() + encoded([sheet.columns])
    yield from map(encoded, _chunks(sheet.text_rows()))


def _json_lines(sheet: Sheet) -> Iterator[bytes]:
    for chunk in _chunks(sheet.typed_rows()):
        lines = "".join(to_json(row) + "\n" for row in chunk)
        # Some readers, Python's splitlines among them, end a line at these.
        yield lines.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


def _xlsx(sheet: Sheet) -> Iterator[bytes]:
    """A workbook is a zip that ends with its index, so it is built on disk, in constant memory, and then sent."""
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="seal-") as folder:
        path = Path(folder, "export.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            page = workbook.add_worksheet("Data")
            page.freeze_panes(1, 0)
            bold = workbook.add_format({"bold": True})
            for position, column in enumerate(sheet.columns):
                page.set_column(position, position, 80 if column in ("text", "text_pair") else 16)
                _write_text(page, 0, position, column, bold)
            for number, cells in enumerate(sheet.text_rows(), 1):
                if number > XLSX_ROWS:
                    raise BadInput(f"An xlsx sheet holds {XLSX_ROWS:,} rows at most. Export CSV or Parquet instead.")
                for position, cell in enumerate(cells):
                    if isinstance(cell, float):
                        page.write_number(number, position, cell)
                    elif cell:
                        _write_text(page, number, position, cell)
        with path.open("rb") as stream:
            while block := stream.read(MB):
                yield block


def _write_text(page: Any, row: int, column: int, text: str, *style: Any) -> None:
    if len(text) > XLSX_CELL_CHARACTERS:
        raise BadInput(
            f"Row {row - 1:,} of the export has {len(text):,} characters in one cell, and xlsx holds "
            f"{XLSX_CELL_CHARACTERS:,}. Export CSV or Parquet instead."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and put it into the workbook's XML as it is.
        page.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        page.write_string(row, column, text, *style)


class _Tap(io.RawIOBase):
    """A file whose content can be taken away while it is written."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._written = 0

    def writable(self) -> bool:
        return True

    def write(self, block: Any) -> int:
        self._blocks.append(bytes(block))
        self._written += len(block)
        return len(block)

    def tell(self) -> int:
        return self._written

    def drain(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def _parquet(sheet: Sheet) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    types = dict.fromkeys(sheet.columns, pyarrow.string()) | dict.fromkeys(sheet.number_columns, pyarrow.float64())
    if sheet.label_lists:
        types |= {column: pyarrow.list_(pyarrow.string()) for column in sheet.label_columns if column in types}
    schema = pyarrow.schema(types)

    def values(rows: list[Fields], column: str) -> list[Any]:
        cells = [row.get(column) for row in rows]
        if types[column] != pyarrow.string():
            return cells
        return [cell if cell is None or isinstance(cell, str) else to_json(cell) for cell in cells]

    tap = _Tap()
    with pyarrow.parquet.ParquetWriter(tap, schema) as writer:
        for rows in _chunks(sheet.typed_rows(), 10 * CHUNK_ROWS):
            writer.write_table(pyarrow.table({column: values(rows, column) for column in types}, schema))
            yield tap.drain()
    yield tap.drain()


def _label_studio(sheet: Sheet) -> Iterator[bytes]:
    """For a labelling setup with <Text name="text" value="$text"/> and <Choices name="label" toName="text">."""

    def annotation(row: Fields) -> Fields:
        skipped = is_mark(row["label"])
        result = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": row["label"]}}
        # Label Studio refuses a `completed_by` that is not one of its accounts.
        signature = {"seal_annotator": row["annotator"]} if sheet.answer_columns else {"seal_label": True}
        if sheet.answer_columns and row["verdict"]:
            signature["seal_verdict"] = row["verdict"]
        return {"result": [] if skipped or not row["label"] else [result], "was_cancelled": skipped, **signature}

    def task(number: int, rows: list[Fields]) -> str:
        data = {key: value for key, value in rows[0].items() if key not in ("label", *sheet.answer_columns)}
        annotations = [annotation(row) for row in rows if row["label"] is not None]
        return to_json({"id": number, "data": data, "annotations": annotations})

    by_item = (list(rows) for _, rows in groupby(sheet.rows, lambda row: row["seal_item"]))
    items = by_item if sheet.answer_columns else ([row] for row in sheet.rows)
    yield b"["
    for chunk in _chunks(enumerate(items, 1)):
        yield "".join(("\n" if number == 1 else ",\n") + task(number, rows) for number, rows in chunk).encode()
    yield b"\n]\n"


class Format(NamedTuple):
    title: str
    purpose: str
    suffix: str
    content_type: str
    write: Callable[[Sheet], Iterator[bytes]]


XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "csv": Format("CSV", "Opens anywhere.", ".csv", "text/csv; charset=utf-8", _csv),
    "xlsx": Format("Excel", "For spreadsheets. Every text stays text.", ".xlsx", XLSX_TYPE, _xlsx),
    "jsonl": Format("JSON Lines", "For scripts and training.", ".jsonl", "application/x-ndjson", _json_lines),
    "parquet": Format(
        "Parquet", "Compact, for pandas and Spark.", ".parquet", "application/vnd.apache.parquet", _parquet
    ),
    "label-studio": Format("Label Studio", "Tasks with their annotations.", ".json", "application/json", _label_studio),
}
