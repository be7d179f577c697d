"""The scripts that install, with real pip, against indexes on loopback that hold tiny packages.

The checkout is a stand-in too: its `seal` prints its arguments.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import yaml

from scripts.install import CPU_INDEX
from suites.export.archive import build_archive
from suites.export.model_flags import ModelFlags
from tests.suites.test_export_archive import SUITE
from tests.support.processes import CHECKOUT
from tests.support.stand_ins import serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux is PyPI's torch a CUDA build.")

PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "site"
version = "1"
optional-dependencies = {models = ["torch"], dev = ["torch"]}
"""
BACKEND = """
import os, shutil
def build_editable(folder, *args, **options):
    return os.path.basename(shutil.copy("site-1-py3-none-any.whl", folder))
"""


def wheel(name, version, *needs, tag="py3-none-any", files=None):
    info = f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *needs]
    files = {
        **(files or {f"{name}.py": ""}),
        f"{info}/METADATA": "\n".join(headers),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {f"{name}-{version}-{tag}.whl": content.getvalue()}


class Machine:
    """One with no GPU and no settings for pip, whose PyPI and PyTorch index are `self.indexes`."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.indexes = {
            "pypi": wheel("torch", "2.13.0", "Requires-Dist: cuda")
            | wheel("cuda", "1")
            | wheel("small", "1")
            | wheel("small", "2")
            | wheel("transformers", "5.0"),
            "cpu": wheel("torch", "2.13.0+cpu"),
        }
        shutil.copytree(CHECKOUT / "scripts", folder / "scripts")
        script = folder / "scripts/install.py"
        script.write_text(self.on_loopback(script.read_text()))
        (folder / "pyproject.toml").write_text(PROJECT)
        (folder / "backend.py").write_text(BACKEND)
        (folder / "constraints.txt").write_text("small==1\ntorch==2.13.0\n")
        needs = ["Provides-Extra: models", "Requires-Dist: small", "Requires-Dist: torch; extra == 'models'"]
        files = {
            "command.py": "import small, sys\ndef main(): print('seal', *sys.argv[1:])",
            "site-1.dist-info/entry_points.txt": "[console_scripts]\nseal = command:main",
        }
        [(name, content)] = wheel("site", "1", *needs, files=files).items()
        (folder / name).write_bytes(content)
        self.add_program("nvidia-smi", "exit 9")  # As with the driver's tools and no card.
        self.add_program("pip", f'exec "{folder}/.venv/bin/python" -m pip "$@"')

    def on_loopback(self, text):
        assert CPU_INDEX in text
        return text.replace(CPU_INDEX, f"{self.url}/cpu")

    def add_program(self, name, line):
        program = self.folder / "programs" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{line}\n")
        program.chmod(0o755)

    def add_venv(self):
        """With the tests' own pip, since installing one takes seconds."""
        venv.create(self.folder / ".venv", symlinks=True)
        for part in Path(sysconfig.get_path("purelib")).glob("pip*"):
            (self.libraries / part.name).symlink_to(part)

    @property
    def libraries(self):
        return next(self.folder.glob(".venv/lib/*/site-packages"))

    def answer(self, request):
        index, name = request.path.strip("/").replace("%2B", "+").split("/")[-2:]
        if index not in self.indexes:
            return 503, b""
        links = [f'<a href="/{index}/{file}">{file}</a>' for file in self.indexes[index] if file.startswith(f"{name}-")]
        return self.indexes[index].get(name) or "".join(["<!DOCTYPE html>", *links]).encode()

    def run(self, *command, status=0, **variables):
        environment = {
            "PATH": f"{self.folder}/programs:{os.defpath}",
            "PYTHON": sys.executable,
            "PIP_CONFIG_FILE": os.devnull,
            # An old name for --index-url, which lets this pass for the default. Anything else would meet the proxy.
            "PIP_PYPI_URL": f"{self.url}/pypi",
            "https_proxy": self.url,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_RETRIES": "0",
        }
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(command, cwd=self.folder, env=environment | variables, **options)
        assert done.returncode == status, done.stdout
        return done.stdout

    def installed(self):
        names = {path.name.removesuffix(".dist-info") for path in self.libraries.glob("*.dist-info")}
        return {name for name in names if not name.startswith(("pip-", "setuptools-", "site-"))}


@pytest.fixture
def machine(tmp_path):
    with serving(lambda request: made.answer(request)) as service:
        made = Machine(tmp_path / "a checkout", service.url)
        made.requests = service.requests
        yield made


def test_the_demo_mends_interrupted_installs_shows_progress_and_takes_no_cuda(machine):
    (machine.folder / ".venv/bin").mkdir(parents=True)
    (machine.folder / ".venv/bin/python").symlink_to(sys.executable)
    said = machine.run("scripts/demo", "--port", "1")
    assert said.endswith("seal demo --port 1\n")
    assert re.search("Making the virtual.*Adding pip.*no NVIDIA GPU.*Downloading.*Installing SEAL", said, re.DOTALL)
    assert machine.installed() == {"small-1", "torch-2.13.0+cpu"}

    machine.requests.clear()
    assert "==>" not in machine.run("scripts/demo")
    assert not machine.requests

    # pip was killed while it unpacked `small`, and would take it for installed.
    (machine.libraries / "small-1.dist-info/INSTALLER").unlink()
    (machine.libraries / "small.py").unlink()
    assert machine.run("scripts/demo").endswith("seal demo\n")
    assert not [request for request in machine.requests if "torch" in request.path]


@pytest.mark.parametrize("reason", ["gpu", "index", "links"])
def test_a_gpu_or_pips_own_settings_decide_where_torch_comes_from(machine, reason):
    machine.add_venv()
    variables, expected = {}, {"small-1", "torch-2.13.0", "cuda-1"}
    if reason == "gpu":
        machine.add_program("nvidia-smi", "echo GPU 0")
    elif reason == "index":
        (machine.folder / "pip.conf").write_text(f"[install]\nindex-url = {machine.url}/pypi")
        variables = {"PIP_CONFIG_FILE": "pip.conf"}
    else:
        [(name, content)] = wheel("torch", "2.13.0+own").items()
        (machine.folder / name).write_bytes(content)
        variables, expected = {"PIP_FIND_LINKS": "."}, {"small-1", "torch-2.13.0+own"}
    machine.run("scripts/setup", **variables)
    assert machine.installed() == expected
    assert not [request for request in machine.requests if request.path.startswith("/cpu")]


def test_the_demo_opens_where_neither_torch_nor_another_pin_has_a_wheel(machine):
    machine.add_venv()
    machine.indexes["cpu"] = wheel("torch", "2.13.0+cpu", tag="py3-none-win_amd64")
    del machine.indexes["pypi"]["small-1-py3-none-any.whl"]
    said = machine.run("scripts/demo")
    assert "SEAL is installed without PyTorch" in said and said.endswith("seal demo\n")
    assert machine.installed() == {"small-2"}
    assert "The tests need it" in machine.run("scripts/setup", "dev", status=1)


def test_an_index_that_was_away_is_asked_again(machine):
    machine.add_venv()
    away, machine.indexes = machine.indexes, {}
    assert "Run this again" in machine.run("scripts/demo", status=1)
    machine.indexes["pypi"] = away["pypi"]
    assert "SEAL is installed without PyTorch" in machine.run("scripts/demo")
    assert machine.installed() == {"small-1"}
    machine.indexes["cpu"] = away["cpu"]
    assert "without PyTorch" not in machine.run("scripts/demo")
    assert machine.installed() == {"small-1", "torch-2.13.0+cpu"}


@pytest.mark.parametrize("folder", ["lib/python3.10/site-packages", "Lib/site-packages"])
def test_an_environment_that_cannot_be_used_is_never_emptied(machine, folder):
    """Such as one of an older Python, or one of Windows that is seen from WSL."""
    (own := machine.folder / "own" / folder / "mine-1.dist-info").mkdir(parents=True)
    (machine.folder / ".venv").symlink_to("own")
    assert "Move it away or delete it" in machine.run("scripts/setup", status=1)
    assert own.exists()


def test_a_users_own_packages_and_build_of_torch_stay(machine):
    machine.add_venv()
    # As in conda's environments, which have no such script.
    (machine.folder / ".venv/bin/activate").unlink()
    (machine.folder / ".venv/conda-meta").mkdir()
    for content in (wheel("mine", "1") | wheel("torch", "2.13.0+cu130")).values():
        zipfile.ZipFile(io.BytesIO(content)).extractall(machine.libraries)
    (machine.libraries / "torch-2.13.0+cu130.dist-info/INSTALLER").touch()
    machine.run("scripts/setup")
    assert machine.installed() == {"mine-1", "small-1", "torch-2.13.0+cu130"}


def test_an_old_python_is_told_the_version_that_it_needs(machine):
    python = shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip("python3.9 is not on PATH.")
    done = subprocess.run([python, machine.folder / "scripts/install.py"], capture_output=True, text=True)
    assert done.stderr == "SEAL needs Python 3.11 or later.\n"


def test_a_wrong_extra_or_python_is_named(machine):
    machine.add_program("my python", f'exec "{sys.executable}" "$@"')
    assert "usage:" in machine.run("scripts/setup", "--help", PYTHON=f"{machine.folder}/programs/my python")
    assert "no extra modles. Choose from: base, dev, models" in machine.run("scripts/setup", "modles", status=2)
    assert "Python 3.11 or later" in machine.run("scripts/setup", status=2, PYTHON="false")


@pytest.mark.parametrize("reason", ["", "gpu", "index"])
def test_a_suites_ci_snippets_choose_torch_in_the_same_way(machine, reason):
    archive = zipfile.ZipFile(io.BytesIO(build_archive(SUITE, model=ModelFlags("--model some/model"))))
    github, gitlab = (yaml.safe_load(archive.read(name)) for name in archive.namelist() if name.endswith(".yml"))
    [prepare, _] = [step["run"] for step in github["jobs"]["gate"]["steps"] if "run" in step]
    assert gitlab["model-gate-cafe-reviews"]["script"][0] == prepare
    machine.add_venv()
    if reason == "gpu":
        machine.add_program("nvidia-smi", "echo GPU 0")
    variables = {"PIP_INDEX_URL": f"{machine.url}/pypi"} if reason == "index" else {}
    machine.run("bash", "-eo", "pipefail", "-c", machine.on_loopback(prepare), **variables)
    assert machine.installed() == {
        "transformers-5.0",
        *(["torch-2.13.0", "cuda-1"] if reason else ["torch-2.13.0+cpu"]),
    }


def test_the_images_first_step_takes_the_cpu_build(machine):
    dockerfile = machine.on_loopback((CHECKOUT / "Dockerfile").read_text())
    [argument], [first, _] = (re.findall(rf"^{word} (.+)", dockerfile, re.MULTILINE) for word in ("ARG", "RUN"))
    machine.add_venv()
    machine.run("sh", "-ec", f"{argument}\n{first}")
    assert machine.installed() == {"torch-2.13.0+cpu"}


def test_compose_passes_on_every_setting():
    services = yaml.safe_load((CHECKOUT / "compose.yaml").read_text())["services"]
    read = set(re.findall(r'env\.\w+\("(\w+)"', (CHECKOUT / "seal_platform/settings.py").read_text()))
    for name in ("web", "worker"):
        assert {"HF_TOKEN", *read} - set(services[name]["environment"]) == {"SEAL_DEBUG"}
