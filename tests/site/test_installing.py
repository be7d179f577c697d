"""The base install, from a wheel and from a git URL, in an environment of its own outside the checkout."""

import json
import os
import re
import subprocess
import sys
import venv

import pytest
import requests

from scripts.install import installer, pip_sources
from seal_overview.sample import REVIEWS
from seal_platform.extras import MODULES
from tests.support.live_site import Api, LiveSite
from tests.support.processes import CHECKOUT, site_environment
from tests.support.services import wait_until

LABELS = ["negative", "positive"]


class Install:
    """A user's environment, and the folder that they work in."""

    def __init__(self, folder):
        self.folder, self.programs, self.home = folder, folder / "venv/bin", folder / "home"
        venv.create(folder / "venv", symlinks=True, with_pip="UV" not in os.environ)
        (folder / "analysis.py").write_text("raise SystemExit('A file of the user’s shadowed the product.')")
        self.variables = {"PYTHONPATH": "", "SEAL_HELPER_MODELS": "1"}

    def options(self, **variables):
        environment = site_environment(self.home, **self.variables | variables)
        return {"env": environment, "cwd": self.folder, "encoding": "utf-8"}

    def call(self, *command, status=0, **variables):
        done = subprocess.run(list(map(str, command)), capture_output=True, **self.options(**variables))
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, program, *arguments, **options):
        return self.call(self.programs / program, *arguments, **options)

    def add(self, requirement):
        command = installer(self.programs / "python", pip_sources(sys.executable))
        self.call(*command, "--constraint", CHECKOUT / "constraints.txt", requirement)

    def origin(self):
        [record] = self.folder.glob("venv/lib/*/site-packages/seal_platform-*.dist-info/direct_url.json")
        return json.loads(record.read_text())


def build_wheel(user):
    user.call(sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", user.folder, CHECKOUT)
    return next(user.folder.glob("*.whl"))


def commit_checkout(user):
    """To a repository of its own, so that changes which are not yet committed are tested too."""
    repository = user.folder / "seal.git"
    user.call("git", "init", "--bare", repository)
    git = ["git", "-C", CHECKOUT, "--git-dir", repository, "--work-tree", CHECKOUT]
    user.call(*git, "add", "--all")
    user.call(*git, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-m", "All")
    return f"git+{repository.as_uri()}"


def analyse(user):
    found = json.loads(said := user.run("seal", "analyze", REVIEWS, "--quick", "--json").stdout)
    assert found["rows"] == 352 and found["slices"]
    assert "TF-IDF" in said and "baseline" in said


def open_the_demo_and_gate_a_build(user):
    with LiveSite(user.home) as site:
        command = [user.programs / "seal", "demo", "--port", str(site.port)]
        demo = site.adopt(command, stdout=subprocess.PIPE, **user.options())
        link = next(line.strip() for line in demo.stdout if "/sign-in/link/" in line)
        browser = requests.Session()
        building = browser.get(link).url
        home = wait_until(
            lambda: "Working on it" not in (page := browser.get(building).text) and page, "the sample", pause=0.5
        )
        assert "A linear model stands in for DistilBERT" in home
        files = re.findall(r'"(/static/[^"#]+)', home)
        assert len(files) > 3
        assert all(browser.get(site.address + file).ok for file in files)

        api = Api(site.address, token := user.run("seal", "token", "admin@localhost").stdout.strip())
        [project] = [each["id"] for each in api.all("projects/") if each["name"].startswith("Sample")]
        [suite] = [each["id"] for each in api.all(f"projects/{project}/suites/") if each["name"].startswith("Reviewed")]
        wait_until(lambda: api.all(f"suites/{suite}/results/"), "the first build", pause=0.5)
        server = {"SEAL_URL": site.address, "SEAL_TOKEN": token}
        user.run("seal", "suite", "pull", folder := user.folder / f"suite-{site.port}", "--suite-id", suite, **server)
        cases = [json.loads(line) for line in (folder / "cases.jsonl").read_bytes().splitlines()]
        for status, is_right in [(0, True), (1, False)]:
            is_positive = {case["inputs"][0]: (case["expect"] == ["positive"]) == is_right for case in cases}
            lines = [json.dumps({"input": text, "label": LABELS[flag]}) for text, flag in is_positive.items()]
            (user.folder / "predictions.jsonl").write_text("\n".join(lines))
            flags = ["--predictions", "predictions.jsonl", "--push"]
            gated = user.run("python", folder / "run.pyz", *flags, status=status, **server)
            assert "Pushed the result" in gated.stderr


def name_the_missing_extras(user):
    assert "“postgres” extra" in user.run("seal", "serve", status=2, DATABASE_URL="postgres://127.0.0.1:1/seal").stderr
    assert "“s3” extra" in user.run("seal", "serve", status=2, SEAL_STORAGE="s3://bucket").stderr
    doctor = user.run("seal", "doctor", "--json")
    assert "Warning: Workers poll the database" in doctor.stderr
    said = {check["name"]: check["message"] for check in json.loads(doctor.stdout)["checks"]}
    assert "“models” extra" in said["models"] and "“redis” extra" in said["broker"]


@pytest.mark.long
def test_a_wheel_and_a_git_url_each_do_the_main_job_with_no_extra(tmp_path):
    """They share an environment, because compiling the libraries is most of the cost."""
    user = Install(tmp_path)
    user.add(build_wheel(user))
    modules = sorted({module for modules in MODULES.values() for module in modules} | {"openai"})
    found = f"import importlib.util, seal_client; print([*filter(importlib.util.find_spec, {modules})])"
    assert user.run("python", "-c", found).stdout == "[]\n"
    analyse(user)
    open_the_demo_and_gate_a_build(user)

    user.add(f"seal-platform @ {commit_checkout(user)}")
    assert user.origin()["vcs_info"]["vcs"] == "git"
    user.run("python", "-c", "import seal_client")
    user.home = tmp_path / "second home"
    # As on a site that used Redis, and whose environment was made again without it.
    user.variables["CELERY_BROKER_URL"] = "redis://127.0.0.1:1/0"
    analyse(user)
    open_the_demo_and_gate_a_build(user)
    name_the_missing_extras(user)
