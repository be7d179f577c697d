"""The exported folder, as a zip file whose bytes depend only on its content."""

import io
import re
import stat
import textwrap
import unicodedata
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import seal_runner
from seal_runner.baseline import Baseline, render_baseline
from seal_runner.files import BASELINE, CARD, render_suite
from seal_runner.suite import Suite
from seal_runner.textio import encode
from suites.export.card import render_card
from suites.export.model_flags import ModelFlags

RUNNER, GITHUB, GITLAB = "run.pyz", "ci/github-actions.yml", "ci/gitlab-ci.yml"
_FILES = Path(__file__).parent / "files"
_RUNNER_MAIN = """import sys
from pathlib import Path

if sys.version_info < (3, 9):
    sys.stderr.write("run.pyz needs Python 3.9 or later.\\n")
    sys.exit(2)

from seal_runner.cli import main

sys.exit(main(home=Path(__file__).parents[1]))
"""


def folder_name(suite_name: str) -> str:
    """A name that is safe unquoted in a shell, in YAML and in a header."""
    plain = unicodedata.normalize("NFKD", suite_name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:60] or "suite"


def _ci_snippet(system: str, folder: str, model: ModelFlags) -> str:
    if model.is_remote:
        prepare = 'echo "Nothing to install. If the endpoint needs a key, it is read from SEAL_MODEL_TOKEN."'
    elif model.flags.startswith("--predictions"):
        prepare = f"python {folder}/{RUNNER} --write-inputs inputs.jsonl # Then score these into predictions.jsonl."
    else:
        prepare = (_FILES / "install_torch.sh").read_text("utf-8").strip()
    lines = (_FILES / f"{system}.yml").read_text("utf-8").splitlines(keepends=True)
    text = "".join(line for line in lines if model.is_remote or "SEAL_MODEL_TOKEN" not in line)
    text = re.sub(r"( +)@PREPARE@", lambda place: textwrap.indent(prepare, place[1]), text)
    return text.replace("@FOLDER@", folder).replace("@MODEL@", model.flags)


def build_archive(suite: Suite, baseline: Baseline | None = None, model: ModelFlags | None = None) -> bytes:
    """`model` is the baseline's, so that the snippets run it as they are."""
    folder, model = folder_name(suite.name), model or ModelFlags()
    texts = {
        **render_suite(suite),
        **model.files,
        CARD: render_card(suite, baseline, folder, model.flags),
        # Named after the suite, since pytest refuses two test files with one name.
        f"test_{folder.replace('-', '_')}.py": (_FILES / "pytest_file.txt").read_text("utf-8"),
        GITHUB: _ci_snippet("github-actions", folder, model),
        GITLAB: _ci_snippet("gitlab-ci", folder, model),
    }
    if baseline:
        texts[BASELINE] = render_baseline(baseline, multi_label=suite.multi_label)
    files = {RUNNER: build_runner(), **{name: encode(text) for name, text in texts.items()}}
    return zip_files({f"{folder}/{name}": content for name, content in files.items()})


def unpack_archive(content: bytes, folder: Path) -> None:
    """Write the files of the archive's one folder into `folder`, whatever that is called."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for entry in archive.infolist():
            # `extract` drops any ".." and leading slash, so nothing lands outside the folder.
            entry.filename = entry.filename.partition("/")[2]
            if entry.filename:
                archive.extract(entry, folder)


@cache
def build_runner() -> bytes:
    """``seal_runner`` as a zipapp."""
    package = Path(seal_runner.__file__).parent
    sources = [path for path in package.rglob("*") if path.suffix in (".py", ".css")]
    files = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in sources}
    return zip_files({"__main__.py": _RUNNER_MAIN.encode(), **files})


def zip_files(files: Mapping[str, bytes]) -> bytes:
    """A zip with a fixed order, date, mode and system."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
