"""Asks any kind of model about a DataFrame's rows."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from seal_analysis.sampling import sample_rows
from seal_analysis.score_tables import ScoreTable, tabulate
from seal_platform.errors import BadInput
from seal_platform.notebook.reading import DataFrameRows, as_text
from seal_runner.adapters.function import FunctionPredictor, is_model
from seal_runner.adapters.interface import Cost, ModelOutput, ModelSpec, Predictor, RemotePredictor
from seal_runner.adapters.kinds import load_predictor
from seal_runner.predictions import Prediction
from seal_runner.resuming import AnswerCache, PaidRun
from seal_runner.suite import CLASSIFICATION, PAIRS, Input

Model = str | Path | ModelSpec | Callable[[list[Any]], Any] | Any
"""A Hugging Face name or folder, a `ModelSpec`, a function, or a scikit-learn classifier."""


@dataclass(frozen=True, kw_only=True)
class Asking:
    """Which rows to ask about, and where paid answers are kept. The fields are arguments of `analyze`."""

    sample: int | None = None
    seed: int = 0
    cache: str | Path | None = None
    ignore_cache: bool = False


@dataclass(frozen=True)
class Answered:
    predictor: Predictor
    scores: ScoreTable
    # Only where the model has one, and was asked about every row.
    final_layer: np.ndarray | None
    notes: list[str]


def ask(model: Model, rows: DataFrameRows, asking: Asking, kept: Sequence[str] = ()) -> Answered:
    """`kept` are the answers that the user has mapped to labels."""
    predictor, chosen, notes = _predictor(model, rows), _chosen_rows(rows, asking), []
    inputs = _distinct_inputs(rows, chosen)
    if isinstance(predictor, RemotePredictor):
        paid = _paid_run(predictor, inputs, asking)
        _say(paid.describe())
        output = ModelOutput(list(paid.finish(_say).values()))
        if paid.cached:
            notes.append(f"Answers from an earlier run: {paid.cached:,}. ignore_cache=True asks again.")
    else:
        output = predictor.predict(inputs)
    place = {one: index for index, one in enumerate(inputs)}
    predictions: list[Prediction | None] = [None] * len(rows.inputs)
    for row in chosen:
        predictions[row] = output.predictions[place[rows.inputs[row]]]
    is_whole = len(chosen) == len(rows.inputs)
    if not is_whole:
        notes.append(f"The figures are for a sample of {len(chosen):,} of the {len(rows.inputs):,} rows.")
    scores = tabulate(predictions, rows.labels, predictor.info.labels, kept, multi_label=rows.mode == "multi")
    has_layer = is_whole and output.vectors is not None
    return Answered(
        predictor, scores, output.vectors[[place[one] for one in rows.inputs]] if has_layer else None, notes
    )


def cost_of(model: Model, rows: DataFrameRows, asking: Asking) -> Cost:
    predictor = _predictor(model, rows)
    if not isinstance(predictor, RemotePredictor):
        raise BadInput('Only a model at an address is paid by the call: a ModelSpec of the kind "chat" or "url".')
    return _paid_run(predictor, _distinct_inputs(rows, _chosen_rows(rows, asking)), asking).cost


def _predictor(model: Model, rows: DataFrameRows) -> Predictor:
    if isinstance(model, str | Path):
        model = ModelSpec(str(model))
    if isinstance(model, ModelSpec):
        return load_predictor(completed(model, rows))
    if not is_model(model):
        raise BadInput(
            f"This {type(model).__name__} is no model. Give a name, a ModelSpec, a function, a fitted classifier or a "
            "DataFrame of probabilities."
        )
    return FunctionPredictor(ModelSpec(getattr(model, "__name__", type(model).__name__)), model)


def completed(spec: ModelSpec, rows: DataFrameRows) -> ModelSpec:
    """The data says what the task is. The spec's own labels describe the data's, or add to them."""
    own = spec.labels if isinstance(spec.labels, dict) else dict.fromkeys(spec.labels, "")
    has_pairs = not isinstance(rows.inputs[0], str)
    return replace(
        spec,
        labels=dict.fromkeys(rows.labels, "") | {as_text(label): text for label, text in own.items()},
        multi_label=spec.multi_label or rows.mode == "multi",
        task=PAIRS if has_pairs and spec.task == CLASSIFICATION else spec.task,
    )


def _chosen_rows(rows: DataFrameRows, asking: Asking) -> list[int]:
    return sorted(sample_rows(len(rows.inputs), asking.sample, asking.seed))


def _distinct_inputs(rows: DataFrameRows, chosen: Sequence[int]) -> list[Input]:
    return list(dict.fromkeys(rows.inputs[row] for row in chosen))


def _paid_run(predictor: RemotePredictor, inputs: Sequence[Input], asking: Asking) -> PaidRun:
    # A service with no revision may be another model by the next call, so its answers are kept only on request.
    folder = asking.cache or (user_cache_path("seal") / "answers" if predictor.info.revision else None)
    cache = AnswerCache(Path(folder), predictor.fingerprint, afresh=asking.ignore_cache) if folder else None
    return PaidRun(predictor, inputs, cache)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
