"""Asking a model in a child process of the runner.

A segfault, a ``sys.exit(0)`` or an endless loop in the model then ends as a refusal, and what the model prints cannot
mix with the report.
"""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seal_runner.adapters.interface import ModelSpec, truncation_notes
from seal_runner.adapters.kinds import KINDS, load_predictor
from seal_runner.adapters.process import exchange
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import Input, parse_input

# The runner's own folder leaves the path again, so that it cannot shadow a module of the model's.
_START_CHILD = (
    "import sys; sys.path.insert(0, sys.argv[1]); from seal_runner.adapters.host import serve; "
    "del sys.path[0]; serve(sys.argv[2])"
)


def ask(spec: ModelSpec, inputs: Sequence[Input]) -> tuple[str, dict[Input, Prediction]]:
    """A name for the model that is safe to publish, and its predictions. Its kind says in which process it runs."""
    if not (batch_size := KINDS[spec.kind].child_batch_size):
        predictor = load_predictor(spec)
        return predictor.info.name, dict(zip(inputs, predictor.predict(inputs).predictions))
    # Texts of like length share a batch, so little of it is padding.
    inputs = sorted(inputs, key=lambda one: len("".join(one)))
    spec = replace(spec, batch_size=spec.batch_size or batch_size)
    command = [sys.executable, "-c", _START_CHILD, str(Path(__file__).parents[2]), spec.to_json()]
    return spec.name, dict(zip(inputs, exchange(command, inputs, spec.timeout, spec.name)))


def serve(spec_json: str) -> None:
    """The child's side: load the model, then answer the inputs on standard input in batches."""
    spec = ModelSpec.from_json(spec_json)
    inputs = [parse_input(json.loads(line)["input"], spec.name) for line in sys.stdin.buffer]
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)  # Whatever the model prints goes to standard error.
        try:
            predictor, size, cut = load_predictor(spec), spec.batch_size or 1, 0
            for start in range(0, len(inputs), size):
                output = predictor.predict(inputs[start : start + size])
                cut += sum(output.truncated)
                for prediction in output.predictions:
                    print(json.dumps(prediction.as_record()), file=answers)
            for note in truncation_notes(cut):
                print(note, file=sys.stderr)
        except RunError as error:
            print(json.dumps({"error": str(error)}), file=answers)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}, line {frame.lineno}"
            message = f"{spec.name} crashed at {place}: {type(error).__name__}: {error}"
            print(json.dumps({"error": message}), file=answers)
