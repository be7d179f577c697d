import json
import math
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.actions.runs import rename_run
from seal_platform.projects.actions.accounts import create_token
from seal_runner.reports.data import report_record
from suites.actions.baselines import add_build
from suites.actions.cases import drop_duplicates
from suites.actions.corrections import update_cases
from suites.actions.curating import add_random_rows, add_right_answers, add_sources
from suites.actions.results import push_result
from suites.actions.runs import start_run
from suites.actions.suites import create_suite, update_test
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.results import load_report
from suites.queries.sources import of_selection
from suites.queries.versions import load_baseline, load_version
from tests.support.runner import run_suite, write_lines
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import decide, make_run, make_suite, select, unpack

ROWS = [(f"Review {row}", ["negative", "positive"][row % 2]) for row in range(200)]


def retrained(seed, harm=0.0):
    """Each row's probabilities. ``harm`` is the share of rows that the model gets backwards."""
    ease, rng, scores = random.Random(0), random.Random(seed + 1), []
    for row in range(len(ROWS)):
        margin = (ease.gauss(1.5, 1.5) + rng.gauss(0, 0.5)) * (-1 if rng.random() < harm else 1)
        positive = 1 / (1 + math.exp(-margin if row % 2 else margin))
        scores.append([1 - positive, positive])
    return scores


def lines(scores):
    pairs = zip(ROWS, scores, strict=True)
    return [{"input": text, "scores": {"negative": no, "positive": yes}} for (text, _), (no, yes) in pairs]


def upload(seed):
    return SimpleUploadedFile(f"seed {seed}", "\n".join(map(json.dumps, lines(retrained(seed)))).encode())


def names(version):
    return [build.model for build in load_baseline(version).builds]


@pytest.fixture
def data(project):
    return make_version(project, ROWS)


@pytest.fixture
def suite(owner, project, data):
    make_run(data, retrained(0), "seed 0")
    suite = create_suite(owner, project, "Gate", gate_rule="noise")
    add_random_rows(owner, suite)
    return freeze(owner, suite).suite


def test_builds_come_from_runs_suite_runs_and_pushes_and_the_server_agrees_with_ci(
    live_server, owner, project, data, suite, tmp_path, monkeypatch
):
    monkeypatch.setenv("SEAL_URL", live_server.url)
    monkeypatch.setenv("SEAL_TOKEN", create_token(owner, "CI", project)[1])
    client, folder = client_for(owner), unpack(suite.versions.first(), tmp_path)

    def push(seed, harm=0.0, *flags):
        path = write_lines(tmp_path / f"seed {seed}", lines(retrained(seed, harm)))
        found = run_suite(folder, "--predictions", path, "--push", "--json", "--commit", "abc", *flags).json
        stored = SuiteResult.objects.first()
        assert json.loads(json.dumps(report_record(load_report(stored)))) == found and stored.passed == found["passed"]
        return stored

    assert "With 1 build it has to guess" in client.get(suite.get_absolute_url()).text
    add = f"/suites/{suite.pk}/baseline/add/"
    client.post(add, {"baseline": f"run:{make_run(data, retrained(1), 'seed 1').pk}"})
    start_run(owner, suite, predictions=upload(2), add_to_baseline=True)
    run_jobs()
    pushed = push(3)
    assert "Add to the baseline" in client.get(pushed.get_absolute_url()).text
    for _ in range(2):
        page = client.post(add, {"baseline": f"result:{pushed.pk}"}, follow=True).text
    assert "Version 4 has this baseline" in page and "4 times in 5" in page
    assert names(suite.versions.first()) == ["seed 0", "seed 1", "seed 2", "seed 3 at abc"]
    assert all(one.scores for build in load_baseline(suite.versions.first()).builds for one in build.readings.values())

    assert push(4, 0.0, "--pull").passed and not push(5, 0.2).passed
    # CI's own baseline, which the server has never seen, is the one that counts.
    run_suite(folder, "--predictions", tmp_path / "seed 4", "--add-baseline")
    assert len(load_report(push(6)).baseline.builds) == 5


def test_builds_through_the_api(owner, data, suite):
    api, url = api_for(owner), f"/api/v1/suites/{suite.pk}/baseline/builds/"
    [first] = api.get(url).json()["results"]
    assert api.delete(f"/api/v1/baseline-builds/{first['id']}/").status_code == 409
    repeat = api.post(url, {"run": make_run(data, retrained(0), "again").pk})
    assert repeat.status_code == 409 and "very answers of seed 0" in repeat.text
    assert api.post(url, {}).status_code == 400
    for seed in range(1, 11):
        assert api.post(url, {"run": make_run(data, retrained(seed), f"seed {seed}").pk}).status_code == 201
    *_, before, newest = listed = api.get(url).json()["results"]
    assert [one["name"] for one in listed] == [f"seed {seed}" for seed in range(1, 11)]
    assert api.delete(f"/api/v1/baseline-builds/{newest['id']}/").status_code == 204
    assert api.get(f"/api/v1/suites/{suite.pk}/").json()["baseline_run"] == before["run"]

    freeze(owner, suite)
    lone, nine = (api.get(f"/api/v1/suites/{suite.pk}/versions/{n}/sensitivity/").json()["can_detect"] for n in (1, 2))
    assert (lone["builds"], nine["builds"], nine["cases"]) == (1, 9, 200) and 0 < nine["drop"] < 0.15
    api.post(f"/api/v1/suites/{suite.pk}/baseline/", {"run": before["run"]})
    assert names(freeze(owner, suite)) == ["seed 9"]


def test_builds_outlive_their_runs_and_follow_a_corrected_label(owner, project, data, suite):
    start_run(owner, suite, predictions=upload(1), add_to_baseline=True)
    run_jobs()
    before = load_baseline(suite.versions.first())
    old_key = suite.cases.first().key
    project.runs.all().delete()
    decide(project, {"Review 0": "positive"})
    suite.refresh_from_db()
    update_cases(owner, suite)
    version = freeze(owner, suite)
    [key] = [case.id for case in load_version(version).cases if case.inputs == ("Review 0",)]
    assert names(version) == ["seed 0", "seed 1"]
    for old, new in zip(before.builds, load_baseline(version).builds, strict=True):
        assert new.readings[key].scores == old.readings[old_key].scores
        assert new.readings[key].status != old.readings[old_key].status

    add_build(owner, suite, run=make_run(data, retrained(2), "seed 2"))
    client = client_for(owner)
    assert "Its run is gone" in client.get(f"/suites/{suite.pk}/settings/").text
    client.post(f"/baseline-builds/{suite.baseline_builds.first().pk}/remove/")
    assert names(suite.versions.first()) == ["seed 1", "seed 2"]


def test_a_random_sample_keeps_the_rows_that_other_tests_hold_and_grows(owner, project, data):
    make_run(data, retrained(0), "seed 0")
    suite, api = create_suite(owner, project, "Gate"), api_for(owner)
    add_sources(owner, suite, [of_selection(select(data, range(100)))], include=["unreviewed"])
    url = f"/api/v1/suites/{suite.pk}/sample/"
    assert [api.post(url, {"size": 120}).json()["added"] for _ in range(2)] == [120, 80]
    assert "has no labelled row that" in api.post(url).text
    drop_duplicates(owner, suite)
    assert [(test.cases.count(), test.chosen_by) for test in suite.tests.all()] == [(100, ""), (200, "")]


def test_a_test_remembers_the_model_that_chose_its_cases(owner, project, data):
    run, api = make_run(data, retrained(0), "seed 0"), api_for(owner)
    suite = create_suite(owner, project, "Gate", gate_rule="noise")
    api.post(f"/api/v1/suites/{suite.pk}/baseline/", {"run": run.pk})
    assert api.post(f"/api/v1/suites/{suite.pk}/right-answers/", {"size": 50}).json()["added"] == 50
    assert load_version(freeze(owner, suite)).tests[0].chosen_by == "seed 0"
    page = client_for(owner).get(suite.get_absolute_url()).text
    assert "chosen by seed 0" in page and "Add a random sample of rows, or another" in page


def test_builds_of_one_name_stay_apart_when_their_runs_are_gone(owner, project, data, suite):
    for seed in (1, 2):
        add_build(owner, suite, run=make_run(data, retrained(seed), "seed 0"))
    before = freeze(owner, suite)
    project.runs.all().delete()
    assert freeze(owner, suite) == before
    assert names(before) == ["seed 0", "seed 0 (2)", "seed 0 (3)"]


def test_the_model_that_chose_a_test_is_known_whatever_it_is_called(owner, data, suite):
    run = make_run(data, retrained(1), "seed 0")
    add_build(owner, suite, run=run)
    suite.cases.delete()
    add_right_answers(owner, suite, 50)
    version = freeze(owner, suite)
    assert load_version(version).tests[0].chosen_by == names(version)[1] != names(version)[0]
    rename_run(owner, run, "Shipped")
    api_for(owner).post(f"/api/v1/suites/{suite.pk}/baseline/", {"run": run.pk})
    assert load_version(freeze(owner, suite)).tests[0].chosen_by == "Shipped"


@pytest.mark.parametrize("changed", [False, True])
def test_the_run_page_adds_a_build(owner, suite, changed):
    if changed:
        update_test(owner, suite.tests.first(), capability="Everything")
    # As a browser sends it: `trial` is hidden or ticked on either page.
    form = {"way": "predictions", "add_to_baseline": "on", "trial": "on"}
    client = client_for(owner)
    for _ in range(2):
        started = client.post(f"/suites/{suite.pk}/run/", {**form, "predictions": upload(1)})
        assert started.status_code == 302
        run_jobs()
    assert names(suite.versions.first()) == ["seed 0", "seed 1"]
    assert "very answers of seed 1" in client.get(started.url, follow=True).text


def test_changing_the_baseline_does_not_publish_someone_elses_draft(owner, data, suite):
    update_test(owner, suite.tests.first(), max_failure_rate=0)
    form = {"baseline": f"run:{make_run(data, retrained(1), 'seed 1').pk}"}
    page = client_for(owner).post(f"/suites/{suite.pk}/baseline/add/", form, follow=True).text
    assert (suite.versions.count(), suite.baseline_builds.count()) == (1, 2)
    assert "other changes" in page and "Not frozen yet" in page


def test_pages_make_suites_with_noise_and_the_api_only_when_asked(owner, project):
    make_suite(project)
    client, api, url = client_for(owner), api_for(owner), f"/api/v1/projects/{project.pk}/suites/"
    client.post(f"/projects/{project.pk}/suites/new/", {"name": "Written", "task": "classification"})
    client.post(f"/projects/{project.pk}/suites/add/", {"name": "Added", "test_name": "All"})
    api.post(url, {"name": "Plain"})
    api.post(url, {"name": "Asked", "gate_rule": "noise"})
    rules = dict(Suite.objects.exclude(name="Reviews").values_list("name", "gate_rule"))
    assert rules == {"Written": "noise", "Added": "noise", "Plain": "more-failures", "Asked": "noise"}


def test_a_proposed_test_starts_a_noise_suite_or_joins_one_of_any_rule(owner, project, data):
    older, client = create_suite(owner, project, "Older"), client_for(owner)
    page = f"/projects/{project.pk}/suites/propose/?selection={select(data, range(20)).pk}"
    assert client.post(page, {"suite": older.pk}).url.startswith(f"/suites/{older.pk}/behaviour/new/")
    client.post(page, {})
    assert dict(Suite.objects.values_list("name", "gate_rule")) == {
        "Older": "more-failures",
        "Behavioural tests": "noise",
    }


def test_a_push_whose_probabilities_are_of_another_run_is_refused(owner, suite):
    version = suite.versions.first()
    cases = load_version(version).cases
    outcomes = {case.id: ["pass", [[case.expect[0], 0.9]], []] for case in cases}
    body = {"digest": version.digest, "model": "m", "outcomes": outcomes}
    for readings, said in [({}, "disagree on the case"), ({cases[0].id: ["pass", "x"]}, "must be [status")]:
        sent = {**body, "build": {"model": "m", "cases": readings}}
        refused = api_for(owner).post(f"/api/v1/suites/{suite.pk}/results/", sent, format="json")
        assert refused.status_code == 400 and said in refused.text


def test_the_build_that_became_the_baseline_need_not_run_again(owner, project, suite, data):
    for seed in (1, 2, 3):
        add_build(owner, suite, run=make_run(data, retrained(seed), f"seed {seed}"))
    version = freeze(owner, suite)
    outcomes = {case.id: ["pass", [[case.expect[0], 0.9]], []] for case in load_version(version).cases}
    other, best = (push_result(owner, suite, digest=version.digest, model=name, outcomes=outcomes) for name in "ab")
    client = client_for(owner)
    page = client.get(best.get_absolute_url()).text
    assert ("clearly better" in page, page.count("Use as the baseline")) == (True, 1)

    client.post(f"/suites/{suite.pk}/baseline/", {"baseline": f"result:{best.pk}"})
    pages = (best.get_absolute_url(), suite.get_absolute_url(), other.get_absolute_url())
    assert ["earlier version" in client.get(page).text for page in pages] == [False, False, True]
    update_test(owner, suite.tests.get(), max_failure_rate=0.5)
    freeze(owner, suite)
    assert "earlier version" in client.get(best.get_absolute_url()).text
