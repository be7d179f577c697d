"""A DataFrame of the rows that a model was trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seal_analysis.causes import Training
from seal_analysis.encoders import Encoder, TfidfEncoder
from seal_analysis.outcomes import label_matrix
from seal_platform.errors import BadInput, reading_from
from seal_platform.notebook.reading import DataFrameRows, read_dataframe


def read_training(
    train: pd.DataFrame, tested: DataFrameRows, *, text: str | tuple[str, str], label: str
) -> DataFrameRows:
    if not isinstance(train, pd.DataFrame):
        raise BadInput("train= takes a DataFrame. For a file, give pd.read_csv(path).")
    with reading_from("train="):
        rows = read_dataframe(
            train, text=text, label=label, mode=tested.mode, vector_column=None, spellings=tested.labels
        )
    given = sorted({name for names in rows.label_sets for name in names or ()})
    if not given or (tested.labels and set(tested.labels).isdisjoint(given)):
        raise BadInput(f"train= has none of the data's labels. It has: {', '.join(given[:12]) or 'none'}.")
    return replace(rows, warnings=[f"In train=: {warning}" for warning in rows.warnings])


def embed_training(
    rows: DataFrameRows, tested: DataFrameRows, vectors: np.ndarray, encoder: Encoder | None
) -> Training:
    """Its labelled rows in one space with the `tested`: that of `encoder` and its `vectors`, or else TF-IDF."""
    kept = [row for row, labels in enumerate(rows.label_sets) if labels or (labels == [] and rows.mode == "multi")]
    inputs = [rows.inputs[row] for row in kept]
    if encoder is None:
        encoder = TfidfEncoder.fit([*tested.inputs, *inputs])
        vectors = encoder.encode(tested.inputs)
    return Training(
        inputs=inputs,
        truth=label_matrix([rows.label_sets[row] for row in kept], tested.labels),
        embeddings=encoder.encode(inputs),
        frame_embeddings=vectors,
    )
