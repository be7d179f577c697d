"""This suite under pytest: one test for each of the suite's tests, with the same verdicts as run.pyz.

Give the model in SEAL_RUN_ARGS, with run.pyz's own flags:

    SEAL_RUN_ARGS="--predictions predictions.jsonl" pytest
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
NAMES = [test["name"] for test in json.loads((FOLDER / "manifest.json").read_bytes())["tests"]]


@pytest.fixture(scope="module")
def report():
    flags = shlex.split(os.environ.get("SEAL_RUN_ARGS", ""), posix=os.name != "nt")
    if not flags:
        pytest.fail('Set SEAL_RUN_ARGS to give the model, as in SEAL_RUN_ARGS="--predictions FILE".', pytrace=False)
    done = subprocess.run([sys.executable, str(FOLDER / "run.pyz"), *flags, "--json"], capture_output=True)
    if done.returncode not in (0, 1):
        pytest.fail(done.stderr.decode("utf-8", "replace"), pytrace=False)
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", NAMES)
def test_gate(report, name):
    test = next(test for test in report["tests"] if test["name"] == name)
    if not test["passed"]:
        lines = list(test["reasons"])
        for case_id in list(dict.fromkeys(test["newly_failing"] + test["pinned_failing"] or test["failing"]))[:50]:
            case = report["details"][case_id]
            texts = " -> ".join(map(repr, case["inputs"]))
            lines.append(f"  [{case_id}] {texts}: {case['finding']}")
        pytest.fail("\n".join(lines), pytrace=False)
