"""A DataFrame of the rows that a model was trained on."""

import numpy as np
import pandas as pd

from seal_analysis.causes import Training
from seal_analysis.encoders import Encoder, TfidfEncoder
from seal_analysis.outcomes import label_matrix
from seal_platform.errors import BadInput
from seal_platform.notebook.reading import DataFrameRows, read_dataframe


def read_training(
    train: pd.DataFrame, tested: DataFrameRows, *, text: str | tuple[str, str], label: str
) -> DataFrameRows:
    try:
        rows = read_dataframe(
            train, text=text, label=label, mode=tested.mode, vector_column=None, model_labels=tested.labels
        )
    except BadInput as problem:
        raise BadInput(f"In train=: {problem}") from None
    if not rows.labels or (tested.labels and not set(rows.labels) & set(tested.labels)):
        raise BadInput(f"train= has none of the data's labels. It has: {', '.join(rows.labels[:12]) or 'none'}.")
    return rows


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
