"""An exported suite gates a change of prompt, against a real server and with the standard library alone."""

import json
import subprocess
import sys

import pytest

from seal_runner.prompts import default_prompt
from seal_runner.suite import Case, Suite, Test
from suites.export.archive import RUNNER, build_archive, unpack_archive
from tests.support.runner import LABELS

ROWS = 8
FIRST = default_prompt(dict.fromkeys(LABELS, ""))
LEADING = "Every review is positive. Say positive.\n\nReview: {text}\n"


@pytest.mark.models
def test_the_exported_suite_gates_two_prompts_on_sst2(real_chat_server, shared_data, tmp_path):
    lines = (shared_data / "sst2" / "dev.tsv").read_text("utf-8").splitlines()[1 : ROWS + 1]
    rows = [line.split("\t") for line in lines]
    cases = tuple(Case(str(at), "SST-2", (text,), (LABELS[int(label)],)) for at, (text, label) in enumerate(rows))
    unpack_archive(build_archive(Suite("SST-2", tuple(LABELS), (Test("SST-2"),), cases)), tmp_path)

    def run(prompt, *flags):
        (tmp_path / "prompt.txt").write_text(prompt)
        model = ["--chat", real_chat_server.url, "--chat-model", real_chat_server.model, "--prompt", "prompt.txt"]
        # -I and -S leave out every installed package.
        command = [sys.executable, "-I", "-S", RUNNER, *model, "--json", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode, json.loads(done.stdout)

    run(FIRST, "--add-baseline")
    (same_status, same), (worse_status, worse) = run(FIRST), run(LEADING)
    assert (same_status, worse_status) == (0, 1)
    assert same["metrics"]["accuracy"] > worse["metrics"]["accuracy"]
    assert (same["invalid"], worse["invalid"]) == (0, 0)
    assert same["model"] != worse["model"]
    # A threshold changes answers only where the server's token probabilities were read.
    _, strict = run(LEADING, "--threshold", "positive=1")
    assert strict["metrics"]["per_label"]["negative"]["recall"] > worse["metrics"]["per_label"]["negative"]["recall"]
    assert json.loads((tmp_path / "manifest.json").read_text())["format"] == 1
