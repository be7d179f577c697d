"""What each release really printed and answered: the keys of --json, free-form API fields, and run.pyz's exit codes."""

import io
import json
import shutil
from collections import defaultdict

import pandas as pd
import pytest

from seal_overview.sample import REVIEWS
from seal_platform.operations.restoring import restore
from seal_platform.projects.models import User
from seal_runner.files import read_suite
from tests.release import observed
from tests.release.pieces import breaks
from tests.release.stored import RELEASES
from tests.release.surroundings import Api, surroundings
from tests.support.gating import gate, unpack
from tests.support.live_site import Api as LiveApi
from tests.support.live_site import LiveSite
from tests.support.runner import write_lines

each_release = pytest.mark.parametrize("release", RELEASES, ids=str)


@each_release
@pytest.mark.models
def test_answers_and_commands_keep_their_keys(release, transactional_db, tmp_path):
    restore(release.site)
    api = Api(User.objects.get(is_admin=True))
    answered = observed.responses(api, release.read("api"))
    with surroundings(release.surroundings, tmp_path, api):
        printed = observed.json_keys(release.suite, pd.read_csv(REVIEWS), tmp_path)
    assert breaks(release.read("responses"), answered) + breaks(release.read("json_keys"), printed) == []


@each_release
def test_every_command_with_json_is_held(release):
    with_json = {f"{name} --json" for name, flags in release.read("commands").items() if "--json" in flags}
    assert with_json - set(release.read("json_keys")) == {"run.pyz --json"}


def test_a_lost_key_is_reported_at_any_depth():
    def keys(answer):
        observed.add_keys(surface := defaultdict(set), "answer", answer)
        return surface

    released = keys({"tests": [{"name": "a", "cases": 3}], "details": {"0123abcd": {"finding": ""}}})
    today = keys({"tests": [{"name": "b", "size": 3}], "details": {"4567cdef": {"note": ""}}, "new": 1})
    assert breaks(released, today) == ["answer.tests[] has lost cases", "answer.details.* has lost finding"]


def exit_codes(folder, release, worse):
    """For the model of the baseline, a worse one, one with predictions missing, and a flag that does not exist."""
    write_lines(worse, [{"input": each, "label": "negative"} for each in read_suite(folder).inputs()])
    short = write_lines(worse.with_name("short.jsonl"), [{"input": "Another text.", "label": "negative"}])
    runs = [["--predictions", path] for path in (release.suite / "predictions.jsonl", worse, short)]
    return [gate(folder, *flags).returncode for flags in [*runs, ["--no-such-flag"]]]


@each_release
def test_an_old_runner_and_a_new_one_work_with_todays_site(release, tmp_path, monkeypatch):
    old = shutil.copytree(release.suite, tmp_path / "old")
    worse, runner = tmp_path / "worse.jsonl", (old / "run.pyz").read_bytes()
    assert exit_codes(old, release, worse) == [0, 1, 2, 2]
    origin = read_suite(old).origin
    suite = f"suites/{origin['suite']}"
    with LiveSite(tmp_path / "home") as site:
        site.run("restore", release.site)
        site.serve("web")
        api = LiveApi(site.address, site.run("token", "admin@localhost"))
        monkeypatch.setenv("SEAL_URL", site.address)
        monkeypatch.setenv("SEAL_TOKEN", api("POST", "projects/1/tokens/", {"name": "Old CI"})["token"])

        def push(folder, path, commit):
            done = gate(folder, "--predictions", path, "--push", "--commit", commit, "--json")
            assert "Pushed the result" in done.stderr, done.stderr
            [build] = [each for each in api.all(f"{suite}/results/") if each["commit"] == commit]
            report = json.loads(done.stdout)
            assert build["passed"] == report["passed"] == (done.returncode == 0)
            assert [test["failures"] for test in build["tests"]] == [test["failures"] for test in report["tests"]]
            return build

        assert push(old, old / "predictions.jsonl", "aaa")["passed"]
        failed = push(old, worse, "bbb")
        assert not failed["passed"]

        # A version, and then a baseline, that today's code writes.
        api("PATCH", f"{suite}/", {"gate_rule": "any-new"})
        number = api("POST", f"{suite}/versions/", {"note": "Frozen today"})["number"]
        assert number > origin["version"]
        assert (pulled := gate(old, "--pull")).returncode == 0, pulled.stderr
        assert push(old, old / "predictions.jsonl", "ccc")["version"] == number
        assert exit_codes(old, release, worse) == [0, 1, 2, 2]

        new = unpack(io.BytesIO(api.send("GET", f"{suite}/versions/latest/export/").content), tmp_path / "new")
        assert exit_codes(new, release, worse) == [0, 1, 2, 2]

        api("POST", f"{suite}/baseline/", {"result": push(new, worse, "ddd")["id"]})
        api("POST", f"{suite}/versions/", {"note": "A new baseline"})
        report = json.loads(gate(old, "--pull", "--predictions", worse, "--json").stdout)
        assert [test["newly_failing"] for test in report["tests"]] == [[]] * len(report["tests"])
    assert (old / "run.pyz").read_bytes() == runner
