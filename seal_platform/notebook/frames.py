"""Gathers what `build_frame` needs for a DataFrame, running a model or an encoder where it has to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from seal_analysis.answers import read_answers
from seal_analysis.causes import Training
from seal_analysis.encoder_choice import ENCODER, TABLE, TFIDF, encoder_by_choice
from seal_analysis.encoders import Encoder, TfidfEncoder, unit_rows
from seal_analysis.frame import Frame, Input, build_frame
from seal_analysis.linear_model import predict_from_labels, predict_from_training
from seal_analysis.score_tables import ScoreTable
from seal_platform.corpus.readers.names import fold
from seal_platform.errors import BadInput
from seal_platform.notebook.asking import Asking, Model, ask
from seal_platform.notebook.reading import DataFrameRows, as_text, read_probabilities
from seal_platform.notebook.training import embed_training
from seal_runner import nli
from seal_runner.decision import DecisionRule
from seal_runner.mapping import LabelMapping, LabelsUnclear, map_answers, respelled


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a frame's probabilities and embedding came from, in words."""

    probabilities: str
    embedding: str
    embedded_by_classifier: bool
    # False for the linear model, which learns the data's own labels.
    is_mapped: bool
    # The answers that were no label and were not mapped to one, each with its number of rows.
    strays: dict[str, int]
    notes: Sequence[str] = ()
    training: Training | None = None


@dataclass(frozen=True)
class _Model:
    description: str
    scores: ScoreTable | None = None  # None until the linear model is fitted
    predictor: Any = None
    final_layer: np.ndarray | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Embedding:
    vectors: np.ndarray
    description: str
    is_tfidf: bool = False
    from_classifier: bool = False
    # Set if it can place other texts in the same space.
    encoder: Encoder | None = None


def frame_from(
    data: pd.DataFrame,
    rows: DataFrameRows,
    *,
    model: Model | pd.DataFrame | None,
    asking: Asking,
    predictions: str,
    mapping: LabelMapping,
    thresholds: Mapping[str, float],
    abstain_below: float | None,
    embedding: str | np.ndarray | None,
    training: DataFrameRows | None = None,
) -> tuple[Frame, Provenance]:
    """The arguments are `analyze`'s."""
    multi_label = rows.mode == "multi"
    if model is None or isinstance(model, pd.DataFrame):
        if asking.sample is not None:
            raise BadInput(
                "sample= chooses the rows that a model is asked about. For the data itself, use data.sample()."
            )
        chosen = _given(data, rows, model, predictions)
    else:
        answered = ask(model, rows, asking, kept=[as_text(answer) for answer in mapping])
        name = answered.predictor.info.name
        chosen = _Model(name, answered.scores, answered.predictor, answered.final_layer, answered.notes)
    embedded = _embed(data, rows.inputs, embedding, chosen, training.inputs if training else [])
    scores = chosen.scores
    if training:
        rows = replace(rows, labels=list(dict.fromkeys([*rows.labels, *training.labels])))
    beside = embed_training(training, rows, embedded.vectors, embedded.encoder) if training else None
    if scores is None and beside:
        if (beside.truth == beside.truth[0]).all():
            raise BadInput("With no model, train= needs rows of at least two different labels to fit the linear model.")
        both = (beside.frame_embeddings, beside.embeddings) if embedded.encoder else None
        fitted = predict_from_training(
            rows.inputs, beside.inputs, beside.truth, multi_label=multi_label, embeddings=both
        )
        scores, mapping = ScoreTable(rows.labels, fitted), {}
        chosen = _Model("a linear model fitted to the training rows")
    elif scores is None:
        vectors = None if embedded.is_tfidf else embedded.vectors
        fitted = predict_from_labels(
            rows.inputs, rows.label_sets, rows.labels, multi_label=multi_label, embeddings=vectors
        )
        scores, mapping = ScoreTable(rows.labels, fitted), {}
    strays = scores.strays(rows.labels)
    mapping = _mapping(scores, rows, mapping, strays)
    labels = list(dict.fromkeys([*rows.labels, *filter(None, mapping.values())]))
    rule = DecisionRule(labels, multi_label, {as_text(label): p for label, p in thresholds.items()}, abstain_below)
    rule.check()
    frame = build_frame(
        inputs=rows.inputs,
        label_sets=rows.label_sets,
        mode=rows.mode,
        answers=read_answers(scores.values, rule, model_labels=scores.labels, mapping=mapping, strays=strays),
        embed=lambda: embedded.vectors,
        metadata=rows.metadata,
    )
    origin = Provenance(
        probabilities=chosen.description,
        embedding=embedded.description,
        embedded_by_classifier=embedded.from_classifier,
        is_mapped=chosen.scores is not None,
        strays={answer: count for answer, count in strays.items() if mapping[answer] is None},
        notes=chosen.notes,
        # The model's further labels come last, and no training row has them.
        training=beside and replace(beside, truth=np.pad(beside.truth, [(0, 0), (0, len(labels) - len(rows.labels))])),
    )
    return frame, origin


def _given(data: pd.DataFrame, rows: DataFrameRows, model: pd.DataFrame | None, predictions: str) -> _Model:
    if model is not None:
        return _Model("the given columns", read_probabilities(model, data.index, multi_label=rows.mode == "multi"))
    if predictions and predictions not in rows.models:
        raise BadInput(
            f"The data has no predictions named “{predictions}”. It has: {', '.join(rows.models) or 'none'}."
        )
    if rows.models:
        return _Model("the given columns", rows.models[predictions or next(iter(rows.models))])
    return _Model("a cross-validated linear baseline")


def _mapping(
    scores: ScoreTable, rows: DataFrameRows, given: LabelMapping, strays: Mapping[str, int]
) -> dict[str, str | None]:
    # The reader may have spelled a model's label as the data does.
    spelled = {fold(label): label for label in scores.labels} | {label: label for label in scores.labels}
    pairs = {}
    for theirs, ours in given.items():
        name = as_text(theirs)
        pairs[spelled.get(name) or spelled.get(fold(name), name)] = None if ours is None else as_text(ours)
    try:
        named = respelled(pairs, scores.labels)
        return map_answers(scores.labels, rows.labels, named, strays=strays, unused=scores.unused, may_add=True)
    except LabelsUnclear as unclear:
        if nli.wants_zero_shot(scores.labels, has_pairs=not isinstance(rows.inputs[0], str)):
            raise BadInput(f'{nli.ADVICE} Here that is model=ModelSpec(NAME, kind="zero_shot").') from None
        raise BadInput(f"{unclear} Say which is which with mapping={{model's label: data's label}}.") from None


def _embed(
    data: pd.DataFrame, inputs: list[Input], embedding: str | np.ndarray | None, model: _Model, training: list[Input]
) -> _Embedding:
    if embedding is not None and (not isinstance(embedding, str) or embedding in data.columns):
        given = data[embedding].tolist() if isinstance(embedding, str) else embedding
        try:
            vectors = np.asarray(given, dtype=np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(data) or not np.isfinite(vectors).all():
            raise BadInput(f"The embedding must hold one vector of numbers for each of the {len(data):,} rows.")
        return _Embedding(unit_rows(vectors), "the given vectors")
    if embedding is None or embedding in (ENCODER, TABLE, TFIDF):
        encoder = encoder_by_choice(inputs if embedding == TFIDF else [*inputs, *training], embedding)
        if type(encoder) is TfidfEncoder:
            return _Embedding(encoder.encode(inputs), encoder.description, is_tfidf=True)
        return _Embedding(encoder.encode(inputs), encoder.description, encoder=encoder)
    layer = embedding.removeprefix("layer:")
    if model.final_layer is not None and embedding == "final":
        return _Embedding(unit_rows(model.final_layer), "the final hidden layer", from_classifier=True)
    if model.final_layer is not None and layer.isdecimal():
        vectors = model.predictor.hidden_layer(inputs, int(layer))
        return _Embedding(unit_rows(vectors), f"layer {layer}", from_classifier=True)
    raise BadInput(
        f"“{embedding}” is not an embedding. Give encoder, table, tfidf, a column or an array; or, with a Hugging Face "
        "classifier and no sample, final or layer:N."
    )
