"""Running a downloaded suite as a stranger's CI would."""

import json
import subprocess
import sys
import zipfile


def unpack(archive, folder):
    zipfile.ZipFile(archive).extractall(folder)
    [runner] = folder.glob("*/run.pyz")
    return runner.parent


def gate(suite, *arguments, bare=True):
    """With `bare`, Python sees the standard library and nothing else."""
    isolation = ["-I", "-S"] if bare else ["-I"]
    return subprocess.run(
        [sys.executable, *isolation, "run.pyz", *map(str, arguments)], cwd=suite, capture_output=True, encoding="utf-8"
    )


def write_worse_model(suite, path):
    """Predictions of a sentiment model that has everything backwards."""
    opposite = {"negative": "positive", "positive": "negative"}
    cases = map(json.loads, (suite / "cases.jsonl").read_text(encoding="utf-8").splitlines())
    lines = (json.dumps({"input": case["inputs"][0], "label": opposite[case["expect"][0]]}) for case in cases)
    path.write_text("\n".join(lines))
    return path
