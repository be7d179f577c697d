"""How the runner's time grows with a suite."""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from seal_runner.files import render_suite
from seal_runner.suite import Case, Gate, Suite, Test
from seal_runner.textio import json_line
from suites.export.archive import RUNNER, build_runner

TESTS = 20
LABELS = ("negative", "positive")


def make_suite(cases: int, gate: Gate) -> Suite:
    tests = tuple(Test(f"test {number}") for number in range(TESTS))
    text = "Order {} came late, but the soup was not bad at all and the staff were kind about it."
    made = (Case(str(n), tests[n % TESTS].name, (text.format(n),), (LABELS[n % 2],)) for n in range(cases))
    return Suite("benchmark", LABELS, tests, tuple(made), gate=gate)


def scoring_seconds(cases: int) -> float:
    """Median CPU time of ``python run.pyz`` from a shuffled predictions file, with a baseline and a JSON report."""
    suite, rng = make_suite(cases, Gate()), random.Random(0)
    lines = []
    for case in rng.sample(suite.cases, cases):
        positive = rng.random()
        lines.append(json_line({"input": case.inputs[0], "scores": {"negative": 1 - positive, "positive": positive}}))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in {**render_suite(suite), "predictions.jsonl": "".join(lines)}.items():
            (folder / file).write_text(text, "utf-8")
        (folder / RUNNER).write_bytes(build_runner())
        command = [sys.executable, "-I", RUNNER, "--predictions", "predictions.jsonl", "--json"]
        subprocess.run([*command, "--update-baseline"], cwd=folder, capture_output=True, check=True)
        times = []
        for _ in range(3):
            before = _children_seconds()
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
            times.append(_children_seconds() - before)
    return statistics.median(times)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    small, large = scoring_seconds(10_000), scoring_seconds(100_000)
    print(f"10,000 cases: {small:.2f} s; 100,000 cases: {large:.2f} s; ratio {large / small:.1f}")


if __name__ == "__main__":
    main()
