"""A Python function that takes a list of inputs and returns a list of predictions, or a scikit-learn classifier."""

from __future__ import annotations

import importlib
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput, ModelSpec, OnProgress
from seal_runner.errors import RunError
from seal_runner.predictions import in_input_order
from seal_runner.suite import Input, quote


class FunctionPredictor:
    """``model`` is the thing itself, where the caller has it. Otherwise ``spec.name`` says what to import."""

    def __init__(self, spec: ModelSpec, model: Any = None) -> None:
        self.info = ModelInfo(spec.name)
        self._function = _as_function(_load_callable(spec.name) if model is None else model, spec.name)

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        name, given = self.info.name, self._function(list(inputs))
        if given is None or isinstance(given, (str, Mapping)):
            raise RunError(f"{name} must take a list of inputs and return a list of predictions, not {quote(given)}.")
        if hasattr(given, "columns") and hasattr(
            given, "to_dict"
        ):  # Looping over a DataFrame gives its columns' names.
            given = given.to_dict("records")
        answers = json.loads(json.dumps([_with_text_keys(answer) for answer in given], default=_plain))
        # A classifier that was fitted on a column of booleans answers with them.
        answers = [str(answer) if isinstance(answer, bool) else answer for answer in answers]
        return ModelOutput(in_input_order(answers, inputs, name))


def is_model(thing: Any) -> bool:
    return callable(thing) or hasattr(thing, "classes_")


def _as_function(model: Any, name: str) -> Callable[[list[Input]], Any]:
    """A scikit-learn classifier's probabilities have no names, which only its ``classes_`` holds."""
    owner = getattr(model, "__self__", None)
    if hasattr(owner, "classes_") and getattr(model, "__name__", "") == "predict_proba":
        return lambda inputs: [_named(row, owner) for row in model(inputs)]
    if callable(model):
        return model
    if not hasattr(model, "classes_"):
        raise RunError(f"{name} is neither a function nor a fitted classifier.")
    return _as_function(getattr(model, "predict_proba", None) or model.predict, name)


def _named(row: Any, classifier: Any) -> Any:
    return row if isinstance(row, Mapping) else dict(zip(classifier.classes_, row))


def _load_callable(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise RunError(f"--callable takes module:function, not {quote(name)}.")
    sys.path.insert(0, str(Path.cwd()))
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise RunError(f"Cannot load {name}: {error}.") from error


def _with_text_keys(answer: Any) -> Any:
    """JSON refuses NumPy integers as keys, and they are what scikit-learn's ``classes_`` often holds."""
    return (
        {str(key): _with_text_keys(value) for key, value in answer.items()} if isinstance(answer, Mapping) else answer
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's and torch's numbers and arrays.
        return value.tolist()
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    raise RunError(f"A prediction is a label, a list of labels or {{label: probability}}, not {type(value).__name__}.")


KIND = ModelKind(
    name="callable",
    title="Python function",
    flag="--callable",
    metavar="MODULE:FUNCTION",
    help="takes a list of inputs, returns predictions",
    load=FunctionPredictor,
    child_batch_size=32,
)
