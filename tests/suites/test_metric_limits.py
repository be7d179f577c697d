"""Limits on metrics, from the suite's page to CI and back to History."""

import pytest
from django.urls import reverse

from analysis.actions.thresholds import change_thresholds
from seal_platform.projects.actions.accounts import create_token
from suites.actions.curating import start_suite
from suites.actions.runs import start_run
from suites.actions.suites import remove_test, update_test
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.queries.limits import limits_of
from suites.queries.sources import of_selection
from suites.queries.versions import load_baseline, load_version
from tests.support.markup import words_of
from tests.support.runner import run_suite, write_predictions
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import make_run, select, unpack

TEXTS = {f"review number {row}": "positive" if row < 25 else "negative" for row in range(100)}
POSITIVE, NEGATIVE = list(TEXTS)[:25], list(TEXTS)[25:]


@pytest.fixture
def suite(owner, project):
    """Unbalanced, with a baseline that finds every positive row and raises 20 false alarms."""
    version = make_version(project, TEXTS.items())
    run = make_run(version, [[0.1, 0.9] if row < 45 else [0.9, 0.1] for row in range(100)])
    source = of_selection(select(version, range(100), "all"))
    return start_suite(owner, project, "Reviews", [source], run, include=["unreviewed"]).suite


def test_a_proposal_is_accepted_gates_ci_and_is_charted(live_server, owner, suite, tmp_path, monkeypatch):
    browser, address = client_for(owner), reverse("suites:limits", args=[suite.pk])
    assert "Recall of “positive”: at most 30 points under" in words_of(browser.get(suite.get_absolute_url()))
    browser.post(address, {"proposal": ""})
    assert "The classes are unbalanced" not in browser.get(suite.get_absolute_url()).text
    suite.refresh_from_db()
    folder = unpack(freeze(owner, suite), tmp_path)
    assert "Recall of “positive”" in (folder / "README.md").read_text()

    monkeypatch.setenv("SEAL_URL", live_server.url)
    monkeypatch.setenv("SEAL_TOKEN", create_token(owner, "CI", suite.project)[1])
    for wrong, status in [(NEGATIVE[:20], 0), (POSITIVE[:15], 1)]:
        done = run_suite(folder, "--predictions", write_predictions(tmp_path / "p", TEXTS, wrong), "--push")
        assert (done.status, "Pushed the result" in done.err) == (status, True)
    red, green = api_for(owner).get(f"/api/v1/suites/{suite.pk}/results/").json()["results"]
    assert (red["passed"], green["passed"], red["metrics"]["per_label"]["positive"]["recall"]) == (False, True, 0.4)
    assert "Recall of “positive”: 100%, 40%" in browser.get(reverse("suites:history", args=[suite.pk])).text
    assert "fell by 60.0 points" in browser.get(reverse("suites:result", args=[red["id"]])).text
    assert "40.0%" in browser.get(suite.get_absolute_url()).text


def test_a_limit_is_replaced_follows_its_test_and_goes_with_it(owner, suite):
    browser, address = client_for(owner), reverse("suites:limits", args=[suite.pk])
    for floor in (50, 60):
        browser.post(address, {"metric": "accuracy", "label": "negative", "test": "all", "min": floor})
    browser.post(address, {"metric": "f1", "label": "positive", "max_drop": 5})
    update_test(owner, suite.tests.get(), name="every")
    suite.refresh_from_db()
    assert [limit.describe() for limit in load_version(freeze(owner, suite)).gate.metrics] == [
        "Accuracy in “every”: at least 60.0%",
        "F1 of “positive”: at most 5 points under the baseline",
    ]
    remove_test(owner, suite.tests.get())
    for _ in range(2):
        assert (
            browser.post(address, {"remove": suite.limits.values_list("pk", flat=True).first() or 2}).status_code == 302
        )
    assert limits_of(suite) == []


def test_the_api_replaces_the_limits_and_a_bad_one_changes_nothing(owner, suite, member):
    api, address = api_for(owner), f"/api/v1/suites/{suite.pk}/metrics/"
    proposed = api.get(address).json()["proposed"]
    assert api.put(address, {"metrics": proposed}).json() == {"metrics": proposed, "proposed": []}
    refused = api.put(address, {"metrics": [{"metric": "recall", "label": "neutral", "min": 0.5}]})
    assert (refused.status_code, api.get(address).json()["metrics"]) == (400, proposed)
    assert api_for(member(suite.project, "viewer")).put(address, {"metrics": []}).status_code == 403
    assert api.put(address, {"metrics": []}).json()["metrics"] == []


def test_a_limit_keeps_its_history_when_its_test_is_renamed(owner, suite):
    browser = client_for(owner)
    browser.post(reverse("suites:limits", args=[suite.pk]), {"metric": "accuracy", "test": "all", "min": 90})
    for name in ("every", "whole"):
        start_run(owner, suite, run=suite.baseline_run)
        run_jobs()
        update_test(owner, suite.tests.get(), name=name)
    assert "Accuracy in “whole”: 80%, 80%" in browser.get(reverse("suites:history", args=[suite.pk])).text
    card = words_of(browser.get(suite.get_absolute_url())).partition('id="limits"')[2]
    assert "80.0%" in card and "Failed" in card


@pytest.mark.parametrize(
    ("sent", "message"),
    [({"min": 0.85}, "For a floor of 0.85, type 85."), ({}, "Give a floor, an allowed drop, or both.")],
)
def test_a_floor_typed_as_a_share_or_no_bound_at_all_is_refused(owner, suite, sent, message):
    address, back = reverse("suites:limits", args=[suite.pk]), {"Referer": suite.get_absolute_url()}
    page = client_for(owner).post(address, {"metric": "macro_f1", **sent}, headers=back, follow=True).text
    assert message in page and "__all__" not in page and limits_of(suite) == []


def test_a_run_that_becomes_the_baseline_keeps_its_own_thresholds_and_not_the_old_ones(owner, suite):
    strict = suite.baseline_run
    change_thresholds(owner, strict, thresholds={"positive": 0.95}, abstain_below=0.85)
    plain = make_run(strict.version, [[0.2, 0.8] if row < 25 else [0.8, 0.2] for row in range(100)])
    for as_baseline, accuracy in [(False, 0), (True, 1)]:
        start_run(owner, suite, run=plain, as_baseline=as_baseline)
        run_jobs()
        assert SuiteResult.objects.first().metrics["accuracy"] == accuracy
    baseline = load_baseline(suite.versions.first())
    assert (baseline.thresholds, baseline.abstain_below) == ({}, None)
