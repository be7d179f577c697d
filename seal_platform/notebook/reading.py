"""Reads a DataFrame with the file reader, so that labels and predictions mean what they would in an import."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seal_analysis.cell_numbers import are_percentages, parse_score
from seal_analysis.frame import Input
from seal_analysis.score_tables import ScoreTable, table_of_file
from seal_platform.corpus.readers import Options, Reading
from seal_platform.corpus.readers.labels.cells import in_order
from seal_platform.corpus.readers.records import Cell, Line, Notes, Table
from seal_platform.errors import BadInput

MODES = ("single", "multi", "any")


@dataclass(frozen=True, kw_only=True)
class DataFrameRows:
    """The lists have an entry for each row of the DataFrame."""

    inputs: list[Input]
    label_sets: list[list[str] | None]
    metadata: list[dict[str, Cell]]
    labels: list[str]
    mode: str
    models: dict[str, ScoreTable]
    warnings: list[str]


def read_dataframe(
    data: pd.DataFrame,
    *,
    text: str | tuple[str, str],
    label: str | None,
    mode: str,
    vector_column: str | None,
    model_labels: Iterable[Any] = (),
    spellings: Iterable[str] = (),
) -> DataFrameRows:
    """`model_labels` are those of a model that is not among the columns, as far as they are known.

    A label that differs from one of `spellings` only in how it is written is read as that one.
    """
    if mode not in MODES:
        raise BadInput(f"“{mode}” is not a label mode. Choose from: {', '.join(MODES)}.")
    text_columns = [text] if isinstance(text, str) else list(text)
    inputs = _inputs(data, text_columns)
    others = data[[name for name in data.columns if name not in (*text_columns, vector_column)]]
    probability_columns = tuple(name for name in map(str, others.columns) if name.startswith("p_"))
    flags = [name for name in others.select_dtypes(["bool", "boolean"]) if name in probability_columns]
    others = others.astype({name: float for name in flags if name != label})
    named = {as_text(name).removeprefix("p_") for name in (*probability_columns, *model_labels)}
    options = Options(
        text_column=str(text_columns[0]),
        pair_column="",
        label_column=str(label) if label else "",
        # Every row stays a row: none is an answer to be gathered with others.
        annotator_column="",
        answer_columns=(),
        prediction_columns=probability_columns if len(probability_columns) > 1 else None,
        label_separator="" if mode == "single" else None,
        known_labels=tuple(spellings) or (_labels_to_keep(_column(data, label), named) if label else ()),
        multi_label=mode == "multi",
    )
    reading = Reading(_table(others, str(text_columns[0])), options, Notes())
    records = list(reading.records())
    models = {}
    labels_only = {model.name for model in reading.layout.models if model.labels_only}
    for name, labels in reading.models.items():
        blank = [np.nan] * len(labels)
        values = np.array([record.scores.get(name, blank) for record in records])
        models[name] = table_of_file(labels, values, labels_only=name in labels_only)
    return DataFrameRows(
        inputs=inputs,
        label_sets=[record.labels for record in records],
        metadata=[record.metadata for record in records],
        labels=reading.labels,
        mode=mode,
        models=models,
        warnings=reading.warnings,
    )


def read_probabilities(probabilities: pd.DataFrame, index: pd.Index, *, multi_label: bool) -> ScoreTable:
    """A table with a column for each of a model's labels."""
    if not probabilities.index.equals(index):
        raise BadInput("The probabilities must have the same index as the data.")
    numbers = probabilities.map(parse_score).to_numpy(float)
    given = numbers[~np.isnan(numbers).any(axis=1)]
    if given.size:
        row_sum = None if multi_label else given.sum(axis=1).mean()
        if are_percentages(lowest=given.min(), highest=given.max(), mean_row_sum=row_sum):
            numbers = numbers / 100
    return ScoreTable([as_text(name).removeprefix("p_") for name in probabilities.columns], numbers)


def as_text(value: Any) -> str:
    # One missing value turns a column of whole numbers into floats.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _labels_to_keep(cells: pd.Series, model_labels: set[str]) -> tuple[str, ...]:
    """The data's labels if the model spells every one alike. Then none is a list, a slip or a word for "missing"."""
    labels = set(map(as_text, cells.explode().dropna())) - {""}
    return tuple(in_order(labels)) if labels <= model_labels else ()


def _table(others: pd.DataFrame, text_column: str) -> Table:
    def rows() -> Iterator[Line]:
        # A number stands in for each text, since the reader would leave out a row whose text is blank.
        for position, (_, *values) in enumerate(others.itertuples(name=None)):
            yield position, [str(position), *map(_cell, values)]

    cells = list(rows())
    return Table([text_column, *map(str, others.columns)], lambda: iter(cells), unit="row")


def _cell(value: Any) -> Cell:
    if isinstance(value, dict):
        return json.dumps({str(key): inner for key, inner in value.items()}, default=str)
    if pd.api.types.is_list_like(value):
        return [member if isinstance(member, dict) else as_text(member) for member in value]
    return "" if pd.isna(value) else as_text(value)


def _column(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data.columns:
        raise BadInput(
            f"There is no column “{name}”. Set text= and label= (None for no labels) from: "
            f"{', '.join(map(str, data.columns))}."
        )
    return data[name]


def _inputs(data: pd.DataFrame, names: Sequence[str]) -> list[Input]:
    texts = [_column(data, name) for name in names]
    if data.empty or len(texts) not in (1, 2):
        raise BadInput("Give at least one row, and one text column or a pair of them.")
    for column in texts:
        if column.isna().any():
            raise BadInput(f"“{column.name}” is missing at index {column.index[column.isna()][0]}. Drop that row.")
    strings = [column.astype(str).tolist() for column in texts]
    return strings[0] if len(strings) == 1 else list(zip(strings[0], strings[1], strict=True))
