"""The shape of the code's own imports. The layers are checked by import-linter."""

import re
import subprocess
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

from seal_platform.jobs.process import child_environment

ROOT = Path(__file__).parents[2]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]


def test_no_module_imports_itself_in_a_circle():
    """Imports inside functions count, and so do those that are only for type checking."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as circle:
        pytest.fail(" imports ".join(reversed(circle.args[1])))


def test_no_module_of_the_site_is_imported_by_a_string():
    site = "|".join(package for package in PACKAGES if package != "seal_runner")
    by_string = re.compile(rf"\bimport_string\b|(import_module|__import__)\(f?[\"']({site})\b")
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert [file for file in files if by_string.search(file.read_text())] == []


def test_starting_the_site_loads_no_heavy_library():
    code = "import django, sys; django.setup(); import annotations.api.work; print(*sys.modules)"
    started = subprocess.run(
        [sys.executable, "-P", "-c", code], env=child_environment(), capture_output=True, text=True
    )
    loaded = set(started.stdout.split())
    assert "annotations.apps" in loaded, started.stderr
    assert not loaded & {"torch", "transformers", "sklearn", "scipy", "pandas", "celery", "PIL"}


def test_a_job_starts_without_the_libraries_of_other_jobs():
    code = (
        "import django, sys; django.setup(); import seal_platform.urls, seal_platform.jobs.registry as registry; "
        "registry.job_kinds(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], env=child_environment(), text=True).split()
    assert not set(loaded) & {"torch", "transformers", "sklearn", "scipy.stats", "pandas"}
