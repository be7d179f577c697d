"""Rows on their way to the site, and tables on their way back. pandas is used if it is there, and never needed."""

from __future__ import annotations

import io
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from seal_client.errors import SealError

if TYPE_CHECKING:
    from pandas import DataFrame

Record = dict[str, Any]
# A DataFrame where pandas is installed, and otherwise a list of dicts. With `Any`, callers need not narrow it.
Table = Union["DataFrame", Any]
Rows = Union["DataFrame", Iterable[Union[Mapping[str, Any], str]], str, "os.PathLike[str]"]
File = tuple[str, bytes]


def is_data_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_json")


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, float) and math.isnan(value))
    )


def as_list(values: Any) -> list[Any]:
    if is_data_frame(values):
        return list(values.to_dict("records"))
    return list(values.tolist() if hasattr(values, "tolist") else values)


def data_frame(records: Sequence[Record], columns: Sequence[str]) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(records, columns=list(columns))


def plain(value: Any) -> Any:
    """For `json.dumps`: arrays and tensors become lists, and dates and the like become text."""
    if is_missing(value):
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, (set, frozenset)) else str(value)


def json_lines(records: Iterable[Any]) -> bytes:
    return "".join(json.dumps(record, default=plain) + "\n" for record in records).encode()


def file_of(rows: Rows) -> File:
    """A name and content that the site reads as these rows."""
    if isinstance(rows, (str, os.PathLike)):
        return Path(rows).name, Path(rows).read_bytes()
    if hasattr(type(rows), "flatten_indices") and not isinstance(rows, Mapping):
        return "rows.parquet", _parquet(rows)
    content = _frame_lines(rows) if is_data_frame(rows) else json_lines(_records(rows))
    if not content.strip():
        raise SealError("There are no rows to send.")
    return "rows.jsonl", content


def _parquet(dataset: Any) -> bytes:
    """A Hugging Face dataset's labels are numbers, and their names are only in its schema."""
    from pyarrow import parquet

    parquet.write_table(dataset.with_format("arrow")[:], file := io.BytesIO())
    return file.getvalue()


def _frame_lines(frame: Any) -> bytes:
    # An index with a name, such as an id, is data. One with none only numbers the rows.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise SealError(f"Two columns are named “{repeated[0]}”. Rename one.")
    text: str = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=15, default_handler=str)
    return text.encode()


def _records(rows: Any) -> Iterable[Mapping[str, Any]]:
    if isinstance(rows, Mapping):
        raise SealError(
            "Give a list with one dict for each row. Of a dict of columns make a DataFrame; of splits, choose one."
        )
    for number, row in enumerate(rows):
        if not (isinstance(row, (str, Mapping)) or is_missing(row)):
            raise SealError(f"Row {number} is of the type {type(row).__name__}. Give a dict or a text for each row.")
        yield dict(row) if isinstance(row, Mapping) else {"text": row}
