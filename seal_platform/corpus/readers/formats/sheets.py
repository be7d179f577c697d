"""Workbooks (xlsx, xls, ods) and Parquet, with every value turned back into the text that a person sees."""

import datetime
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.formats import tools
from seal_platform.corpus.readers.formats.archives import TOO_LARGE
from seal_platform.corpus.readers.formats.grids import grid_table
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Line, Notes, Table, Vector, excerpt, listing
from seal_platform.errors import BadInput, Refusal

CELL_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,10})["']""")


@contextmanager
def _refusing(kind: str) -> Iterator[None]:
    try:
        yield
    except (Refusal, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in calamine's Rust is not an Exception.
        raise BadInput(
            f"The {kind} is damaged or has a password ({excerpt(str(error))}). Save it again, or as CSV."
        ) from error


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return "" if value is None else str(value)


def workbook_table(path: Path, options: Options, notes: Notes) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _refusing("workbook"):
        _check_workbook_size(path)
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        about = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in about]
        if options.sheet and options.sheet not in titles:
            raise BadInput(f"There is no sheet “{options.sheet}”. The sheets are {listing(titles, 20)}.")
        visible = [sheet.name for sheet in about if sheet.visible == SheetVisibleEnum.Visible] or titles
        sheets = [workbook.get_sheet_by_name(title) for title in ([options.sheet] if options.sheet else visible)]
        sheets = [sheet for sheet in sheets if sheet.height]
        if not sheets:
            raise BadInput("The sheet is empty.")
        sheet = max(
            sheets, key=lambda sheet: (_names_a_text(sheet), sheet.height > 1, _names_a_text(sheet) or sheet.height)
        )
    notes.found("Format", "workbook", "the file is a spreadsheet")
    notes.found("Sheet", sheet.name, "you chose it" if options.sheet else "it is the first with a table of texts")
    if len(sheets) > 1:
        others = [other.name for other in sheets if other is not sheet]
        notes.warn(f"Only the sheet “{sheet.name}” was read, not {listing(others)}. Choose another (--sheet).")

    def grid() -> Iterator[Line]:
        with _refusing("workbook"):
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield number, [as_text(cell) for cell in cells]

    table = grid_table(grid, options, notes, unit="row")
    table.sheets = titles
    return table


def _names_a_text(sheet: Any) -> int:
    """Score from 0 to 2 how much a sheet's first rows look like a header with a text column.

    2 for a text's name beside another usual name; 1 for it alone, as on a sheet that explains the columns.
    """
    rows = [[names.fold(str(cell)) for cell in row if names.is_known(str(cell))] for row in sheet.to_python(nrows=30)]
    return max((min(len(row), 2) for row in rows if set(row) & set(names.TEXT_WORDS)), default=0)


def _check_workbook_size(path: Path) -> None:
    """Refuse a workbook that would not fit in memory.

    calamine holds a sheet as a full rectangle, so one cell in the far corner would take all memory.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise BadInput(f"The workbook unpacks to over {limits.megabytes(limits.WORKBOOK_BYTES)}. Save it as CSV.")
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            height = width = 0
            with archive.open(name) as stream:
                tail = b""
                while block := stream.read(limits.MB):
                    addresses = CELL_ADDRESS.findall(tail + block)
                    tail = block[-32:]
                    height = max([height, *map(int, {row for _, row in addresses})])
                    width = max([width, *map(_column_number, {column for column, _ in addresses})])
            if height * width > limits.WORKBOOK_CELLS:
                raise BadInput(
                    f"A sheet spans {height:,} rows and {width:,} columns, over {limits.WORKBOOK_CELLS:,} cells. "
                    "Delete the cells far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def parquet_table(path: Path, options: Options, notes: Notes) -> Table:
    import pyarrow.parquet

    with _refusing("Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        about, schema = file.metadata, file.schema_arrow
        limits.check(about.num_rows, limits.ROWS, "rows", "Split it.")
        if sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)) > limits.UNPACKED_BYTES:
            raise BadInput(TOO_LARGE)
        nested = options.records or any("struct" in str(field.type) for field in schema)
    classes = _class_names(schema.metadata or {})
    suggested = {c: {str(n): name for n, name in enumerate(classes[c])} for c in classes if c.endswith(".suggestion")}
    notes.found("Format", "Parquet", "the file says so")

    def objects() -> Iterator[tuple[int, Any]]:
        with (
            _refusing("Parquet file"),
            pyarrow.parquet.ParquetFile(path, buffer_size=limits.MB, pre_buffer=False) as file,
        ):
            batches = (
                zip(*map(_cells, batch.columns), strict=True) for batch in file.iter_batches(1024, use_threads=False)
            )
            rows = (dict(zip(schema.names, row, strict=True)) for batch in batches for row in batch)
            yield from enumerate((_named(row, suggested) for row in rows) if suggested else rows, 1)

    table = tools.records_table(objects, "row", options, notes, scanned=None if nested else 1)
    table.class_names = {column: found for column, found in classes.items() if column not in suggested}
    return table


def _cells(column: Any) -> list[Any]:
    """Turn an Arrow column into cells.

    Embeddings stay numbers: turning them into text and back would take most of an import's time.
    """
    import numpy as np
    import pyarrow

    inner = getattr(column.type, "value_type", None)
    if inner is not None and pyarrow.types.is_floating(inner) and hasattr(column, "flatten") and not column.null_count:
        numbers = column.flatten().to_numpy(zero_copy_only=False)
        if len(numbers) >= 32 * len(column) and (np.abs(numbers.astype(float)) < 1e30).all():
            return [Vector(vector.tolist()) for vector in column.to_numpy(zero_copy_only=False)]
    return [_as_json(value) for value in column.to_pylist()]


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    return [_as_json(inner) for inner in value] if isinstance(value, list | tuple) else as_text(value)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, tuple[str, ...]]:
    """Read the names of each column's ids from the schema, where Hugging Face datasets keep them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        inner = {key: own[0] if isinstance(own, list) else own.get("feature", own) for key, own in features.items()}
        return {column: tuple(map(str, feature["names"])) for column, feature in inner.items() if "names" in feature}
    except (LookupError, ValueError, TypeError, AttributeError):
        return {}


def _named(row: dict[str, Any], classes: dict[str, dict[str, str]]) -> dict[str, Any]:
    """Argilla keeps its suggestions as ids, and people's answers as names."""
    for column in classes.keys() & row.keys():
        ids = row[column] if isinstance(row[column], list) else [row[column]]
        row[column] = [classes[column][each] for each in map(str, ids) if each in classes[column]]
    return row
