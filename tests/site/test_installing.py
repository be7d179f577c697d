"""The built wheel, away from the checkout, on a machine with neither the models extra nor a network."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import requests

from seal_overview.sample import REVIEWS
from tests.support.live_site import LiveSite
from tests.support.processes import CHECKOUT, site_environment
from tests.support.services import wait_until

EXTRAS = ("torch", "transformers", "huggingface_hub", "datasets", "diffusers", "psycopg", "storages", "seal_platform")


def install_wheel(folder):
    """Into a new venv that borrows this one's libraries, less the extras and the checkout."""
    build = [sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(folder / "venv")
    [libraries] = folder.glob("venv/lib/*/site-packages")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if not library.name.startswith(EXTRAS) and library.suffix != ".pth":
            (libraries / library.name).symlink_to(library)
    [wheel] = folder.glob("*.whl")
    install = [folder / "venv/bin/python", "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", wheel]
    subprocess.run(install, check=True, capture_output=True, env=site_environment(folder, PYTHONPATH=""))
    return folder / "venv/bin/seal"


@pytest.mark.long
def test_the_wheel_analyses_and_serves_the_demo_with_no_extra(tmp_path):
    seal = install_wheel(tmp_path)
    (tmp_path / "analysis.py").write_text("raise SystemExit('A file of the user’s shadowed the product.')")
    options = {
        "env": site_environment(tmp_path / "home", PYTHONPATH="", SEAL_HELPER_MODELS="1"),
        "cwd": tmp_path,
        "encoding": "utf-8",
    }
    analysed = subprocess.run([seal, "analyze", REVIEWS, "--quick", "--json"], capture_output=True, **options)
    assert json.loads(analysed.stdout)["rows"] == 352
    assert "TF-IDF" in analysed.stdout and "baseline" in analysed.stdout

    with LiveSite(tmp_path / "home") as site:
        demo = site.adopt([seal, "demo", "--port", str(site.port)], stdout=subprocess.PIPE, **options)
        link = next(line.strip() for line in demo.stdout if "/sign-in/link/" in line)
        browser = requests.Session()
        building = browser.get(link).url
        home = wait_until(lambda: "Working on it" not in (page := browser.get(building).text) and page, "the sample")
        assert "A linear model stands in for DistilBERT" in home
        files = re.findall(r'"(/static/[^"#]+)', home)
        assert len(files) > 3
        assert all(browser.get(site.address + file).ok for file in files)
