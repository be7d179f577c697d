"""The client's own wheel, with nothing beside it but what it asks for."""

import subprocess
import sys
import venv
from importlib.metadata import PathDistribution, distribution
from zipfile import Path as ZipPath

from packaging.requirements import Requirement

from tests.support.processes import CHECKOUT, site_environment

SCRIPT = """
import importlib.util, seal_client
assert not any(map(importlib.util.find_spec, ["django", "pandas", "numpy", "seal_platform"]))
project = seal_client.Client().project("Reviews", create=True)
dataset = project.upload([{"text": "fine", "label": "good"}, {"text": "dull", "label": "bad"}], name="test")
print([(row["text"], row["labels"]) for row in dataset.rows()])
print([row["text"] for row in dataset.add_run([[0.9, 0.1], [0.6, 0.4]], ["good", "bad"]).errors()])
"""


def needed_by(requirements):
    for requirement in map(Requirement, requirements or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield (needed := distribution(requirement.name))
            yield from needed_by(needed.requires)


def test_it_installs_small_and_typed_and_works_without_pandas(live_server, worker, token, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, CHECKOUT / "client"]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    assert ZipPath(wheel, "seal_client/py.typed").exists()

    venv.create(tmp_path / "venv")
    [libraries] = tmp_path.glob("venv/lib/*/site-packages")
    [metadata] = [PathDistribution(folder) for folder in ZipPath(wheel).iterdir() if folder.name.endswith("-info")]
    files = {str(file): file.locate() for each in needed_by(metadata.requires) for file in each.files}
    assert wheel.stat().st_size + sum(path.stat().st_size for path in files.values()) < 20e6
    for top in {name.partition("/")[0] for name in files} - {"..", "__pycache__"}:
        (libraries / top).symlink_to(distribution("requests").locate_file(top))

    variables = site_environment(tmp_path, PYTHONPATH=str(wheel), SEAL_URL=live_server.url, SEAL_TOKEN=token)
    python = tmp_path / "venv/bin/python"
    ran = subprocess.run([python, "-c", SCRIPT], env=variables, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert ran.stdout.splitlines() == ["[('fine', ['good']), ('dull', ['bad'])]", "['dull']"], ran.stderr
