"""Talking to a model that runs as a child process: JSON Lines in, JSON Lines out."""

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
from typing import IO, Any

from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, in_input_order
from seal_runner.suite import Input, count_of, quote


def exchange(command: str | list[str], inputs: Sequence[Input], timeout: float, name: str) -> list[Prediction]:
    """A prediction for each input, in order. A string is a shell command. ``timeout`` is for each answer."""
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
    return in_input_order(answers, inputs, name)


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
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
