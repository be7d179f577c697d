import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from analysis.models.runs import CacheShard
from annotations.models.queues import Queue
from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.actions.accounts import create_token
from seal_platform.projects.actions.projects import create_project
from seal_runner.files import read_suite
from seal_runner.suite import Case, Test
from suites.actions import versions
from suites.actions.baselines import set_baseline
from suites.actions.cases import put_test, remove_cases
from suites.actions.runs import start_run
from suites.actions.suites import create_suite
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.queries.versions import load_baseline, load_version
from tests.support.runner import run_suite, write_lines, write_predictions
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import GOLD, KNOWN_FAILURES, TEXTS, make_run, make_suite, unpack


@pytest.fixture
def ci(live_server, owner, project, monkeypatch):
    monkeypatch.delenv("GITHUB_EVENT_PATH", raising=False)
    monkeypatch.setenv("SEAL_URL", live_server.url)
    monkeypatch.setenv("SEAL_TOKEN", create_token(owner, "CI", project)[1])


def test_three_pushed_builds_make_a_trend_and_the_new_failures_reach_a_queue(ci, owner, suite, tmp_path, monkeypatch):
    call_command("suite", "pull", str(tmp_path / "gate"), "--suite-id", str(freeze(owner, suite).suite_id))
    assert (tmp_path / "gate/run.pyz").exists()
    statuses = []
    for commit, wrong in [("aaa", KNOWN_FAILURES), ("bbb", [TEXTS[3]]), ("ccc", [*TEXTS[:2], TEXTS[3]])]:
        monkeypatch.setenv("GITHUB_SHA", commit)
        predictions = write_predictions(tmp_path / "p", GOLD, wrong)
        done = run_suite(tmp_path / "gate", "--predictions", predictions, "--push", "--update-baseline")
        assert "Pushed the result: http://" in done.err
        statuses.append(done.status)
    assert statuses == [0, 0, 1]

    api = api_for(owner)
    third, second, first = builds = api.get(f"/api/v1/suites/{suite.pk}/results/").json()["results"]
    trend = [(build["commit"], build["passed"], build["tests"][0]["failures"]) for build in reversed(builds)]
    assert trend == [("aaa", True, 1), ("bbb", True, 0), ("ccc", False, 2)]
    page = client_for(owner).get(f"/suites/{suite.pk}/history/").text
    assert "negation: 33%, 0%, 67%" in page

    compared = api.get(f"/api/v1/suite-results/{third['id']}/comparison/?against={first['id']}").json()
    assert [compared["details"][one]["inputs"] for one in compared["tests"][0]["newly_failing"]] == [TEXTS[:1]]
    queued = api.post(f"/api/v1/suite-results/{third['id']}/queue/", {"answers_per_item": 2}).json()
    assert [task.item.text for task in Queue.objects.get(pk=queued["id"]).tasks.order_by("priority")] == TEXTS[:2]
    assert api.post(f"/api/v1/queues/{queued['id']}/next/").json()["text"] == TEXTS[0]
    assert api.post(f"/api/v1/suite-results/{second['id']}/queue/").status_code == 400


def test_a_pull_requests_build_records_the_branchs_head(ci, owner, suite, tmp_path, monkeypatch):
    folder, event = unpack(freeze(owner, suite), tmp_path), tmp_path / "event.json"
    push = ["--predictions", write_predictions(tmp_path / "p", GOLD), "--push"]

    def recorded(*flags):
        run_suite(folder, *push, *flags)
        return SuiteResult.objects.latest("pk").commit

    monkeypatch.setenv("GITHUB_SHA", "merge")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(event))
    assert recorded() == "merge"  # As in a container that was given the variable and not the file.
    event.write_text('{"ref": "refs/heads/main"}')
    assert recorded() == "merge"
    event.write_text('{"pull_request": {"head": {"sha": "head"}}}')
    assert (recorded(), recorded("--commit", "given")) == ("head", "given")
    monkeypatch.delenv("GITHUB_SHA")
    monkeypatch.delenv("GITHUB_EVENT_PATH")
    monkeypatch.setenv("CI_COMMIT_SHA", "merge")
    monkeypatch.setenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "source")
    assert recorded() == "source"


def test_pulling_and_what_the_server_refuses(ci, owner, suite, tmp_path, monkeypatch):
    folder = unpack(freeze(owner, suite), tmp_path)
    remove_cases(owner, suite, [suite.cases.last()])
    freeze(owner, suite)
    flags = ["--predictions", write_predictions(tmp_path / "p", GOLD), "--push"]
    assert run_suite(folder, "--pull", *flags).status == 0
    assert (len(read_suite(folder).cases), SuiteResult.objects.get().version.number) == (5, 2)
    assert "no frozen version 9" in run_suite(folder, "--pull", "9").err
    assert run_suite(folder, "--pull", "--model", "").status == 2
    assert run_suite(folder, "--pull", "1").status == 0

    cases = folder / "cases.jsonl"
    cases.write_bytes(cases.read_bytes().split(b"\n", 1)[1])
    edited = run_suite(folder, *flags)
    assert (edited.status, "not a version of Reviews" in edited.err) == (0, True)
    monkeypatch.setenv("SEAL_TOKEN", create_token(owner, "Other", create_project(owner, "Other", "single", ["a"]))[1])
    refused = run_suite(folder, "--pull")
    assert (refused.status, "404" in refused.err, SuiteResult.objects.count()) == (2, True, 1)


def test_a_push_is_checked_and_stored_once(owner, suite, member, project):
    version = freeze(owner, suite)
    outcomes = {case.id: ["fail", [["negative", 0.5]], [0]] for case in load_version(version).cases}
    body, url = {"digest": version.digest, "model": "m", "key": "k"}, f"/api/v1/suites/{suite.pk}/results/"
    api, first = api_for(owner), next(iter(outcomes))
    for wrong in [None, "pass", ["fail", [], []], ["fail", [["a", 1]], [3]], ["maybe", [["a", 1]], []]]:
        assert first in api.post(url, {**body, "outcomes": {**outcomes, first: wrong}}).json()["detail"]
    assert api_for(member(project, "viewer")).post(url, {**body, "outcomes": outcomes}).status_code == 403
    answers = [api.post(url, {**body, "outcomes": outcomes}).json() for _ in range(2)]
    assert (answers[0], answers[0]["passed"], SuiteResult.objects.count()) == (answers[1], False, 1)
    report = api.get(f"/api/v1/suite-results/{answers[0]['id']}/report/?format=junit")
    assert b'failures="2"' in b"".join(report.streaming_content)


def test_the_server_runs_a_file_and_can_make_it_the_baseline(owner, suite, tmp_path):
    content = write_predictions(tmp_path / "p", GOLD).read_bytes()
    body = {"predictions": SimpleUploadedFile("new.jsonl", content), "as_baseline": True}
    job = api_for(owner).post(f"/api/v1/suites/{suite.pk}/runs/", body, format="multipart").json()["job"]
    run_jobs()
    result = SuiteResult.objects.get(pk=Job.objects.get(pk=job).result["result"])
    assert (result.passed, result.totals["newly_fixed"]) == (True, 2)
    assert [(v.baseline_model, v.known_failures) for v in suite.versions.all()] == [("new.jsonl", 0)]
    suite.refresh_from_db()
    assert not suite.has_changes

    start_run(owner, suite, run=suite.project.runs.get())
    run_jobs()
    assert SuiteResult.objects.first().totals["newly_failing"] == 2


def test_a_run_on_other_texts_cannot_replace_the_baseline(owner, project, suite):
    first = suite.baseline_run
    elsewhere = make_run(make_version(project, [("Unseen.", "positive")]), [[0.1, 0.9]], "Second model")
    api, url = api_for(owner), f"/api/v1/suites/{suite.pk}/baseline/"
    assert "none of this suite's cases" in api.post(url, {"run": elsewhere.pk}).json()["detail"]
    client_for(owner).post(f"/suites/{suite.pk}/baseline/", {"baseline": f"run:{elsewhere.pk}"})
    assert freeze(owner, suite).baseline_run == first
    assert api.post(url, {"run": first.pk}).status_code == 200


def test_a_run_that_cannot_be_judged_leaves_nothing(owner, suite):
    put_test(owner, suite, Test("made"), [Case("", "", ("Unseen.",), ("positive",))])
    short = start_run(owner, suite, predictions=SimpleUploadedFile("short.jsonl", b""))
    elsewhere = start_run(owner, suite, run=suite.project.runs.get())
    run_jobs(may_fail=True)
    assert "missing a prediction for 7 of 7" in Job.objects.get(pk=short.pk).error
    assert "no prediction for 1 of the suite's 7" in Job.objects.get(pk=elsewhere.pk).error
    assert not SuiteResult.objects.exists() and not suite.versions.exists()
    assert not Artifact.objects.filter(name="short.jsonl").exists()


@pytest.mark.models
def test_the_page_and_ci_agree_on_a_real_model(owner, suite, tmp_path):
    start_run(owner, suite, "distilbert/distilbert-base-uncased-finetuned-sst-2-english", as_baseline=True)
    run_jobs()
    result = SuiteResult.objects.get()
    done = run_suite(
        unpack(suite.versions.first(), tmp_path), "--model", result.hub_model, "--rule", "any-new", "--json"
    )
    assert done.status == 0
    assert [test["failures"] for test in done.json["tests"]] == [test["failures"] for test in result.tests]
    assert "Labels: NEGATIVE → negative, POSITIVE → positive." in done.json["notes"]

    put_test(owner, suite, Test("made"), [Case("", "", ("Unseen.",), ("positive",))])
    start_run(owner, suite, result.hub_model)
    run_jobs()
    # Only the new text was put to the model, and the baseline's own model extends the baseline.
    assert [len(shard.keys) // 16 for shard in CacheShard.objects.order_by("pk")] == [6, 1]
    assert [version.baseline_count for version in suite.versions.all()] == [7, 6]

    # Also when no case that it has seen is left.
    suite.cases.delete()
    put_test(owner, suite, Test("anew"), [Case("", "", ("Unseen.",), ("positive",))])
    start_run(owner, suite, result.hub_model)
    run_jobs()
    assert suite.versions.first().baseline_count == 1


def test_a_baseline_carries_its_threshold_into_ci_and_back(ci, owner, project, tmp_path):
    suite = create_suite(owner, project, "Exact")
    put_test(owner, suite, Test("made", match="exact"), [Case("", "", ("Fine.",), ("positive",))])
    file = write_lines(tmp_path / "p", [{"input": "Fine.", "scores": {"negative": 0.1, "positive": 0.4}}])
    start_run(owner, suite, predictions=SimpleUploadedFile("p", file.read_bytes()), threshold=0.3, as_baseline=True)
    run_jobs()
    folder = unpack(suite.versions.get(), tmp_path)
    same = run_suite(folder, "--predictions", file)
    assert (same.status, "Thresholds are the baseline's (0.3)" in same.out) == (0, True)
    assert run_suite(folder, "--predictions", file, "--threshold", "positive=0.5", "--push").status == 1
    set_baseline(owner, suite, result=SuiteResult.objects.first())
    assert load_baseline(freeze(owner, suite)).thresholds == {"negative": 0.3, "positive": 0.5}


def test_a_large_suite_is_filled_and_frozen_by_jobs(owner, project, suite, monkeypatch):
    monkeypatch.setattr(versions, "LARGE", 5)
    api, form = api_for(owner), {"name": "Large", "test_name": "All", "freeze": ""}
    client_for(owner).post(f"/projects/{project.pk}/suites/add/", form)
    frozen = api.post(f"/api/v1/suites/{suite.pk}/versions/")
    assert (frozen.status_code, project.suites.count(), suite.versions.count()) == (202, 1, 0)
    run_jobs()
    assert Job.objects.get(pk=frozen.json()["job"]).result["version"] == 1
    # As after a crash between storing the cases and finishing.
    Job.objects.filter(kind="suite_add").update(state="queued")
    run_jobs()
    assert project.suites.get(name="Large").versions.get().case_count == 6
    assert Job.objects.get(kind="suite_add").result["added"] == 6


def test_building_a_suite_through_the_api(owner, project, suite, django_assert_max_num_queries):
    api = api_for(owner)
    made = api.post(f"/api/v1/projects/{project.pk}/suites/", {"name": "Second"}).json()
    url = f"/api/v1/suites/{made['id']}"
    assert api.post(f"{url}/versions/").status_code == 400
    test = api.post(f"{url}/tests/", {"selection": project.selections.last().pk, "name": "Not"}).json()
    assert api.post(f"{url}/tests/").json()["left_out"] == {"already in the suite": 3}
    assert api.patch(f"/api/v1/suite-tests/{test['id']}/", {"max_failure_rate": 2}).status_code == 400
    assert api.patch(f"/api/v1/suite-tests/{test['id']}/", {"max_failure_rate": 0.5}).json()["case_count"] == 3
    assert api.patch(f"{url}/", {"gate_rule": "significant"}).json()["has_changes"]
    case = api.get(f"{url}/cases/?test={test['id']}").json()["results"][0]
    assert api.post(f"{url}/cases/", {"action": "pin", "cases": [case["id"]]}).json()["changed"] == 1
    assert api.post(f"{url}/cases/", {"action": "remove", "cases": [suite.cases.first().pk]}).status_code == 404
    assert api.get(f"{url}/cases/?show=pinned").json()["count"] == 1
    assert len(api.get(f"{url}/diff/").json()["added"]) == 6
    assert [api.post(f"{url}/versions/").status_code for _ in range(2)] == [201, 200]
    with django_assert_max_num_queries(6):
        listed = api.get(f"/api/v1/projects/{project.pk}/suites/").json()["results"]
    assert [(one["case_count"], one["latest_version"]) for one in listed] == [(6, 1), (6, None)]


def test_a_run_that_is_cancelled_while_it_freezes_moves_no_baseline(owner, project, monkeypatch):
    suite = make_suite(project)
    first = freeze(owner, suite)
    worse = make_run(project.runs.get().version, [[0.9, 0.1]] * len(TEXTS), name="Worse")
    job, build_archive = start_run(owner, suite, run=worse, as_baseline=True), versions.build_archive

    def cancel_meanwhile(*arguments):
        cancel_job(owner, job)
        return build_archive(*arguments)

    monkeypatch.setattr(versions, "build_archive", cancel_meanwhile)
    run_jobs()
    job.refresh_from_db()
    assert (job.state, list(suite.versions.all()), SuiteResult.objects.count()) == ("cancelled", [first], 0)
