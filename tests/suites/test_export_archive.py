import io
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
import yaml

from analysis.chosen_model import ChosenModel
from seal_runner.baseline import Baseline
from seal_runner.exports import read_archive
from seal_runner.suite import Case, Suite, Test
from suites.export.archive import build_archive, build_runner, folder_name
from suites.export.model_flags import model_flags
from tests.support.runner import LABELS, TEXTS, write_predictions

VOTES = [{"labels": ["negative"], "count": 2}, {"labels": ["positive"], "count": 1}]
SOURCE = {"from": "Slice “negation”", "decision": "labelled", "votes": VOTES}
CASES = [Case(t, "negation" if "not" in t else "plain", (t,), (k,), source=SOURCE) for t, k in TEXTS.items()]
SUITE = Suite("Café reviews", tuple(LABELS), (Test("negation"), Test("plain")), tuple(CASES))
BASELINE = Baseline.of_statuses("first", {text: "fail" if text == "not bad" else "pass" for text in TEXTS})


def unpack(tmp_path, hub_model=""):
    model = model_flags("reviews", ChosenModel(name=hub_model), {})
    zipfile.ZipFile(io.BytesIO(build_archive(SUITE, BASELINE, model))).extractall(tmp_path)
    return tmp_path / "cafe-reviews"


def test_an_export_gates_a_model_in_an_empty_venv_and_pytest_agrees(tmp_path):
    folder = unpack(tmp_path)
    venv.create(tmp_path / "venv", symlinks=True)
    same = write_predictions(tmp_path / "same", wrong=["not bad"])
    worse = write_predictions(tmp_path / "worse", wrong=["not bad", "not good"])

    def run(*command, **variables):
        return subprocess.run(command, cwd=tmp_path, env={"LC_ALL": "C", **variables}, capture_output=True, text=True)

    python = tmp_path / "venv/bin/python"
    assert run(python, "-c", "import seal_runner").returncode == 1
    assert run(python, folder / "run.pyz", "--predictions", same, "--html", "r.html").returncode == 0
    assert "color-scheme" in (tmp_path / "r.html").read_text()
    red = run(python, folder / "run.pyz", "--predictions", worse)
    assert red.returncode == 1
    assert "[not good] not good" in red.stdout
    (tmp_path / "model.py").write_text("def predict(texts): return ['positive'] * len(texts)")
    assert run(python, folder / "run.pyz", "--callable", "model:predict").returncode == 1
    unequipped = run(python, folder / "run.pyz", "--model", "some/model")
    assert unequipped.returncode == 2
    assert "pip install" in unequipped.stderr

    for predictions, summary in [(same, "2 passed"), (worse, "1 failed, 1 passed")]:
        flags = shlex.join(["--predictions", str(predictions)])
        done = run(sys.executable, "-m", "pytest", folder, SEAL_RUN_ARGS=flags, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        assert summary in done.stdout
    assert "[not good]" in done.stdout


def test_the_pytest_file_splits_flags_as_each_system_writes_them(tmp_path):
    split = runpy.run_path(unpack(tmp_path) / "test_cafe_reviews.py")["split_flags"]
    windows = r'--command "python models\x.py" --html out\#1.html --name="My model"'
    assert split(windows, True) == ["--command", r"python models\x.py", "--html", r"out\#1.html", "--name=My model"]
    assert split(r"--command 'python x.py' --name My\ model", False) == [
        "--command",
        "python x.py",
        "--name",
        "My model",
    ]


def test_the_runner_works_on_python_3_9(tmp_path):
    python = shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip("python3.9 is not on PATH.")
    (tmp_path / "model.py").write_text("def predict(texts): return ['positive'] * len(texts)")
    command = [python, "-I", unpack(tmp_path) / "run.pyz", "--callable", "model:predict", "--junit", "j.xml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_two_exports_are_the_same_bytes_and_read_back():
    first = build_archive(SUITE, BASELINE)
    build_runner.cache_clear()
    assert build_archive(SUITE, BASELINE) == first
    assert {entry.date_time for entry in zipfile.ZipFile(io.BytesIO(first)).infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert read_archive(first) == (SUITE, BASELINE)


def test_the_card_states_labels_sources_agreement_and_limits(tmp_path):
    card = (unpack(tmp_path) / "README.md").read_text("utf-8")
    assert "| negative | 2 |" in card
    assert "| negation | Slice “negation” | 2 of 2 | 33% on 2 cases |" in card
    assert "Tests with fewer than 30 cases, whose rates are rough: 2." in card


@pytest.mark.parametrize("hub_model", ["", "some/model"])
def test_the_github_snippet_passes_actionlint(tmp_path, hub_model):
    if not shutil.which("actionlint"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("actionlint is not on PATH.")
    workflow = unpack(tmp_path, hub_model) / "ci/github-actions.yml"
    done = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("system", ["github-actions", "gitlab-ci"])
def test_the_snippets_commands_run(tmp_path, system):
    workflow = yaml.safe_load((unpack(tmp_path) / f"ci/{system}.yml").read_text())
    if system == "gitlab-ci":
        script = workflow["model-gate-cafe-reviews"]["script"]
    else:
        script = [step["run"] for step in workflow["jobs"]["gate"]["steps"] if "run" in step]
    write_predictions(tmp_path / "predictions.jsonl", wrong=TEXTS)
    variables = {"PATH": str(Path(sys.executable).parent), "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(["/bin/sh", "-ec", "\n".join(script)], cwd=tmp_path, env=variables, capture_output=True)
    assert done.returncode == 1
    assert (tmp_path / "inputs.jsonl").exists()
    assert (tmp_path / "seal-report/junit.xml").exists()


def test_names_cannot_reach_the_shell(tmp_path):
    assert folder_name("../$(reboot) 好") == "reboot"
    assert folder_name("好") == "suite"
    assert "reboot" not in (unpack(tmp_path, "x; reboot") / "ci/gitlab-ci.yml").read_text()
