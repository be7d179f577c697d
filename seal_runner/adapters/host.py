"""The child's side of ``process.run_hosted``: load the model, then answer the inputs in batches."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from seal_runner.adapters.pretrained import load_pretrained, truncation_notes
from seal_runner.errors import RunError
from seal_runner.suite import Input, count_of, parse_input, quote

CALLABLE = "callable"


def main(source: str, name: str, batch_size: str) -> None:
    inputs = [parse_input(json.loads(line)["input"], name) for line in sys.stdin.buffer]
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)  # Whatever the model prints goes to standard error.
        try:
            model = None if source == CALLABLE else load_pretrained(name, source)
            predict = model.scores if model else _load_callable(name)
            for answer in _answer(predict, inputs, int(batch_size), name):
                print(json.dumps(answer, default=_plain), file=answers)
            for note in truncation_notes(getattr(model, "truncated", 0)):
                print(note, file=sys.stderr)
        except RunError as error:
            print(json.dumps({"error": str(error)}), file=answers)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{name} crashed at {frame.filename}, line {frame.lineno}: {type(error).__name__}: {error}"
            print(json.dumps({"error": message}), file=answers)


def _load_callable(name: str) -> Callable[[list[Input]], Any]:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise RunError(f"--callable takes module:function, not {quote(name)}.")
    sys.path.insert(0, str(Path.cwd()))
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))  # type: ignore[return-value]
    except (ImportError, AttributeError) as error:
        raise RunError(f"Cannot load {name}: {error}.") from error


def _answer(predict: Callable[[list[Input]], Any], inputs: list[Input], size: int, name: str) -> Iterator[Any]:
    for start in range(0, len(inputs), size):
        batch = inputs[start : start + size]
        given = predict(list(batch))
        if given is None or isinstance(given, (str, Mapping)):
            raise RunError(f"{name} must take a list of inputs and return a list of predictions, not {quote(given)}.")
        given = list(given)
        # Checked for each batch: one short batch and one long would otherwise shift every answer between them.
        if len(given) != len(batch):
            raise RunError(f"{name} gave {count_of(len(given), 'answer')} for {count_of(len(batch), 'input')}.")
        yield from (_with_text_keys(answer) for answer in given)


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
