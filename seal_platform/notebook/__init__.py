"""SEAL for notebooks: DataFrames in, DataFrames out, with no server and no database.

from seal_platform.notebook import analyze
result = analyze(reviews)
result.slices
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from seal_platform.notebook.asking import Asking, Model, cost_of
from seal_platform.notebook.frames import frame_from
from seal_platform.notebook.reading import read_dataframe
from seal_platform.notebook.result import Result
from seal_platform.notebook.training import read_training
from seal_runner.adapters.interface import Cost, ModelSpec

__all__ = ["ModelSpec", "Result", "analyze", "estimate"]


def analyze(
    data: pd.DataFrame,
    *,
    text: str | tuple[str, str] = "text",
    label: str | None = "label",
    model: Model | pd.DataFrame | None = None,
    mapping: Mapping[str, str | None] | None = None,
    embedding: str | np.ndarray | None = "encoder",
    mode: str = "single",
    predictions: str = "",
    thresholds: Mapping[str, float] | None = None,
    abstain_below: float | None = None,
    sample: int | None = None,
    seed: int = 0,
    cache: str | Path | None = None,
    ignore_cache: bool = False,
    train: pd.DataFrame | None = None,
) -> Result:
    """Analyse a classifier's errors on `data`.

    text: a column, or two for sentence pairs.
    label: a column of labels or of lists of them; None if there are none.
    model: a Hugging Face classifier's name or folder; a function from a list of texts to their predictions; a fitted
        scikit-learn pipeline; probabilities with a column for each label; or a `ModelSpec` of the kind "zero_shot",
        "chat", "url", "command", "callable" or "predictions", whose `labels` may describe the data's. By default the
        predictions among the columns, found as in an imported file, and failing those a linear model.
    mapping: from the model's labels to the data's, where their names do not settle it. None leaves one out.
    embedding: "encoder", "table", "tfidf", a column of vectors or an array; with a model's name, also "final" or
        "layer:N". None chooses as the site does: the word table where the encoder would take over about a minute.
    mode: "single", "multi" (all the labels that apply) or "any" (any of a row's labels is a right answer).
    predictions: which model's predictions to use, where the columns hold several. By default the first.
    thresholds: the probability from which a label is the answer, by label.
    abstain_below: the model abstains where even its likeliest label is less likely than this.
    sample, seed: ask the model about only this many rows. With one seed, a larger sample holds a smaller one's rows.
    cache: the folder that keeps the answers of a "chat" or "url" model. Those of "chat" go by default to your own
        cache folder, and those of "url" nowhere.
    ignore_cache: ask again for the answers that are kept.
    train: the rows that the model was trained on, with the same `text` and `label` columns. The slices then get their
        causes from it, and with no model the linear model is fitted to it.
    """
    vector_column = embedding if isinstance(embedding, str) else None
    model_labels = [*(model.columns if isinstance(model, pd.DataFrame) else ()), *(mapping or {}).values()]
    rows = read_dataframe(
        data, text=text, label=label, mode=mode, vector_column=vector_column, model_labels=model_labels
    )
    training = None if train is None else read_training(train, rows, text=text, label=label or "label")
    frame, origin = frame_from(
        data,
        rows,
        model=model,
        asking=Asking(sample=sample, seed=seed, cache=cache, ignore_cache=ignore_cache),
        predictions=predictions,
        mapping=mapping or {},
        thresholds=thresholds or {},
        abstain_below=abstain_below,
        embedding=embedding,
        training=training,
    )
    return Result(data, frame, origin, warnings=[*rows.warnings, *(training.warnings if training else ())])


def estimate(
    data: pd.DataFrame,
    *,
    model: ModelSpec,
    text: str | tuple[str, str] = "text",
    label: str | None = "label",
    mode: str = "single",
    sample: int | None = None,
    seed: int = 0,
    cache: str | Path | None = None,
    ignore_cache: bool = False,
) -> Cost:
    """The `calls` and `tokens` that `analyze` would take with these arguments. It makes no call."""
    rows = read_dataframe(data, text=text, label=label, mode=mode, vector_column=None)
    return cost_of(model, rows, Asking(sample=sample, seed=seed, cache=cache, ignore_cache=ignore_cache))
