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


def write_constant_model(suite, label, path):
    """Predictions of a model that always says the same."""
    cases = map(json.loads, (suite / "cases.jsonl").read_text(encoding="utf-8").splitlines())
    path.write_text("\n".join(json.dumps({"input": case["inputs"][0], "label": label}) for case in cases))
    return path
