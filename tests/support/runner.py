"""Small suites on disk, and ways to run them."""

import contextlib
import io
import json
from pathlib import Path
from types import SimpleNamespace

from seal_runner.arguments import build_parser
from seal_runner.cli import run

LABELS = ["negative", "positive"]
TEXTS = {"not good": "negative", "not bad": "positive", "great": "positive", "awful": "negative"}


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def write_suite(folder, cases=None, tests=None, **manifest):
    """By default one test, "main", with a case for each of TEXTS whose id is its text."""
    folder.mkdir(parents=True, exist_ok=True)
    tests = tests or [{"name": "main", "kind": "mft"}]
    record = {"format": 1, "name": "Soup", "labels": LABELS, "tests": tests, **manifest}
    (folder / "manifest.json").write_text(json.dumps(record))
    if cases is None:
        cases = [{"id": text, "inputs": [text], "expect": [label]} for text, label in TEXTS.items()]
    write_lines(folder / "cases.jsonl", [{"test": "main", **case} for case in cases])
    return folder


def write_predictions(path, labels=TEXTS, wrong=()):
    """Confident scores for each text's label, flipped for the texts in ``wrong``."""
    positive = {text: 0.9 if (label == "positive") != (text in wrong) else 0.1 for text, label in labels.items()}
    return write_lines(path, [{"input": t, "scores": {"negative": 1 - p, "positive": p}} for t, p in positive.items()])


def run_suite(folder, *flags):
    """The runner's command line, in this process."""
    options = build_parser(folder).parse_args([str(flag) for flag in flags])
    out, err = (io.TextIOWrapper(io.BytesIO(), "ascii") for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run(folder, options)
    out, err = (stream.buffer.getvalue().decode() for stream in (out, err))
    return SimpleNamespace(status=status, out=out, err=err, json=json.loads(out) if "--json" in flags else None)
