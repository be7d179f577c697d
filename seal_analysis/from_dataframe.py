"""Turns a pandas DataFrame into a Frame, running a model or an encoder where it has to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from seal_analysis.encoders import DEFAULT_ENCODER, TfidfEncoder, choose_encoder, unit_rows
from seal_analysis.frame import Frame, Input
from seal_analysis.linear_model import cross_validated
from seal_analysis.outcomes import compute_outcomes, label_matrix
from seal_platform.errors import BadInput
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.labels import match_labels


@dataclass(frozen=True)
class Columns:
    text: str | tuple[str, str] = "text"
    label: str | None = "label"


@dataclass
class _Predictions:
    description: str
    scores: dict[str, np.ndarray] = field(default_factory=dict)  # by the model's own label
    classifier: HuggingFaceClassifier | None = None
    final_layer: np.ndarray | None = None


def frame_from(
    data: pd.DataFrame,
    columns: Columns,
    model: str | pd.DataFrame | None,
    mapping: Mapping[str, str | None],
    embedding: str | np.ndarray,
    mode: str,
) -> tuple[Frame, dict[str, str]]:
    """The frame, and where its "probabilities" and its "embedding" came from."""
    if mode not in ("single", "multi", "any"):
        raise BadInput(f"“{mode}” is not a label mode. Choose from: single, multi, any.")
    text_columns = [columns.text] if isinstance(columns.text, str) else list(columns.text)
    inputs = _inputs(data, text_columns)
    label_sets = [_label_set(cell) for cell in _column(data, columns.label)] if columns.label else [None] * len(data)
    labels = sorted({name for names in label_sets for name in names or ()})
    predictions = _predict(data, inputs, model)
    vectors, embedded_by = _embed(data, inputs, embedding, predictions)
    if predictions.scores:
        labels, probabilities = _in_label_order(predictions.scores, labels, mapping, mode)
    else:
        probabilities = cross_validated(
            inputs,
            label_matrix(label_sets, labels),
            labelled=np.array([names is not None and (mode == "multi" or bool(names)) for names in label_sets]),
            multi_label=mode == "multi",
            embeddings=None if embedded_by.startswith("TF-IDF") else vectors,
        )
    used = {*text_columns, columns.label, embedding if isinstance(embedding, str) else None}
    others = data[[name for name in data.columns if name not in used and not str(name).startswith("p_")]]
    metadata = others.astype(str).where(others.notna(), "").rename(columns=str).to_dict("records")
    frame = Frame(inputs, probabilities, compute_outcomes(probabilities, label_sets, labels, mode), vectors, metadata)
    return frame, {"probabilities": predictions.description, "embedding": embedded_by}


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


def _label_set(cell: Any) -> list[str] | None:
    if pd.api.types.is_list_like(cell):
        return [_label(each) for each in cell]
    return None if pd.isna(cell) or cell == "" else [_label(cell)]


def _label(value: Any) -> str:
    # One missing value turns a column of whole numbers into floats.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _predict(data: pd.DataFrame, inputs: list[Input], model: str | pd.DataFrame | None) -> _Predictions:
    if isinstance(model, str):
        classifier = HuggingFaceClassifier(model)
        predicted = classifier.predict(inputs)
        scores = dict(zip(classifier.labels, predicted.probabilities.T, strict=True))
        return _Predictions(classifier.name, scores, classifier, predicted.final_layer)
    given = data[[name for name in data.columns if str(name).startswith("p_")]] if model is None else model
    if not given.index.equals(data.index):
        raise BadInput("The probabilities must have the same index as the data.")
    numbers = given.apply(pd.to_numeric, errors="coerce")
    scores = {_label(name).removeprefix("p_"): numbers[name].to_numpy(float) for name in numbers.columns}
    return _Predictions("the given columns" if scores else "a cross-validated baseline", scores)


def _in_label_order(
    scores: Mapping[str, np.ndarray], labels: list[str], mapping: Mapping[str, str | None], mode: str
) -> tuple[list[str], np.ndarray]:
    """The data's labels, then those that only the model has, and a column of probabilities for each."""
    match = match_labels(list(scores), labels)
    targets = {name: mapping.get(name, match.mapping[name] or name) for name in scores}
    in_doubt = match.guessed or not set(labels) <= set(targets.values())
    if labels and not match.certain and in_doubt and not set(scores) <= set(mapping):
        raise BadInput(f"{match.explain()} Say which is which with mapping={{model's label: data's label}}.")
    labels = list(dict.fromkeys([*labels, *filter(None, targets.values())]))
    probabilities = np.zeros((len(next(iter(scores.values()))), len(labels)))
    for name, target in targets.items():
        if target:
            column = probabilities[:, labels.index(target)]
            column[:] = np.maximum(column, scores[name]) if mode == "multi" else column + scores[name]
    if mode != "multi" and None in targets.values():
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1e-12)
    return labels, probabilities


def _embed(
    data: pd.DataFrame, inputs: list[Input], embedding: str | np.ndarray, predictions: _Predictions
) -> tuple[np.ndarray, str]:
    if not isinstance(embedding, str) or embedding in data.columns:
        given = data[embedding].tolist() if isinstance(embedding, str) else embedding
        try:
            vectors = np.asarray(given, dtype=np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(data) or not np.isfinite(vectors).all():
            raise BadInput(f"The embedding must hold one vector of numbers for each of the {len(data):,} rows.")
        return unit_rows(vectors), "the given vectors"
    if embedding in ("encoder", "tfidf"):
        encoder = choose_encoder(inputs, DEFAULT_ENCODER) if embedding == "encoder" else TfidfEncoder.fit(inputs)
        return encoder.encode(inputs), encoder.description
    layer = embedding.removeprefix("layer:")
    if predictions.classifier and predictions.final_layer is not None and embedding == "final":
        return unit_rows(predictions.final_layer), "the final hidden layer"
    if predictions.classifier and layer.isdecimal():
        return unit_rows(predictions.classifier.hidden_layer(inputs, int(layer))), f"layer {layer}"
    raise BadInput(
        f"“{embedding}” is not an embedding. Give encoder, tfidf, a column or an array; with a model, final or layer:N."
    )
