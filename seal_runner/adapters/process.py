"""Models that run as a child process: JSON Lines in, JSON Lines out.

Callables and Hugging Face models run this way too, so a segfault, a ``sys.exit(0)`` or an endless loop in the model
ends as a refusal, and what the model prints cannot mix with the report.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, pair_with_inputs
from seal_runner.suite import Input, count_of, quote

# The runner's own folder leaves the path again, so that it cannot shadow a module of the model's.
_START_HOST = (
    "import sys; sys.path.insert(0, sys.argv[1]); from seal_runner.adapters.host import main; "
    "del sys.path[0]; main(*sys.argv[2:])"
)


def run_command(command: str, inputs: Sequence[Input], timeout: float) -> dict[Input, Prediction]:
    """Run a shell command that reads ``{"input": ...}`` lines and prints one prediction for each."""
    return pair_with_inputs(_exchange(command, inputs, timeout, "The command"), inputs, "The command")


def run_hosted(
    source: str, name: str, inputs: Sequence[Input], batch_size: int, timeout: float
) -> dict[Input, Prediction]:
    """Run ``name`` in a child Python. ``source`` is "callable", or the suite's task for a Hugging Face model."""
    home = str(Path(__file__).parents[2])
    command = [sys.executable, "-c", _START_HOST, home, source, name, str(batch_size)]
    return pair_with_inputs(_exchange(command, inputs, timeout, name), inputs, name)


def _exchange(command: str | list[str], inputs: Sequence[Input], timeout: float, name: str) -> list[Any]:
    # A file rather than a pipe, so a model that stops reading cannot block the runner.
    with tempfile.TemporaryFile() as stdin:
        stdin.writelines(json.dumps({"input": one}).encode() + b"\n" for one in inputs)
        stdin.seek(0)
        child = subprocess.Popen(
            command, shell=isinstance(command, str), stdin=stdin, stdout=subprocess.PIPE, start_new_session=True
        )
    lines: queue.Queue[bytes] = queue.Queue(1000)
    threading.Thread(target=_pump, args=(child.stdout, lines), daemon=True).start()
    answers: list[Any] = []
    try:
        while line := lines.get(timeout=timeout):
            if line.strip():
                answers.append(_parse_line(line, name))
            if len(answers) > len(inputs):
                raise RunError(f"{name} gave more answers than its {count_of(len(inputs), 'input')}.")
        status = child.wait(timeout)
    except (queue.Empty, subprocess.TimeoutExpired):
        raise RunError(
            f"{name} timed out: nothing came for {timeout:g} s, after {len(answers):,} of {len(inputs):,} answers. "
            "Raise --timeout if it is only slow."
        ) from None
    finally:
        _stop(child)
    if status:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        raise RunError(f"{name} {ending} after {len(answers):,} of {len(inputs):,} answers.")
    return answers


def _pump(stream: IO[bytes], lines: queue.Queue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")


def _parse_line(line: bytes, name: str) -> Any:
    try:
        answer = json.loads(line)
    except ValueError:
        text = quote(line.decode("utf-8", "replace").strip())
        raise RunError(f"{name} printed a line that is not JSON: {text}. Logs belong on standard error.") from None
    if isinstance(answer, dict) and isinstance(answer.get("error"), str):
        raise RunError(answer["error"])
    return answer


def _stop(child: subprocess.Popen[bytes]) -> None:
    """End the child and whatever it started, since a shell command's real work is in a grandchild."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
