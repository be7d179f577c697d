"""Nothing is published by surprise: not an out-of-date case, not a contradiction, and not a trial."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from seal_platform.jobs.models import Artifact, Job
from seal_runner.suite import Case, Test
from suites.actions import versions
from suites.actions.behaviour.tests import add_starter
from suites.actions.cases import put_test, remove_cases
from suites.actions.curating import add_random_rows
from suites.actions.suites import create_suite, delete_suite, remove_test, update_test
from suites.actions.versions import freeze
from suites.methods.starter_suites import starters
from suites.models.results import SuiteResult
from suites.queries.versions import changes_in, load_version
from tests.support.runner import write_predictions
from tests.support.site import api_for, make_version, run_jobs
from tests.support.suites import GOLD, TEXTS, decide, make_data, make_suite, push, select


@pytest.fixture
def suite(owner, project):
    return freeze(owner, make_suite(project)).suite


@pytest.fixture
def predictions(tmp_path):
    content = write_predictions(tmp_path / "p", {**GOLD, "New.": "positive"}).read_bytes()
    return lambda: SimpleUploadedFile("new.jsonl", content)


def add_test(owner, suite, text, label, name="made"):
    return put_test(owner, suite, Test(name), [Case("", "", (text,), (label,))])


def follow(client, response):
    """The page that a person ends on, once any job is done."""
    run_jobs()
    return client.get(response.url, follow=True)


def contradictions(owner, suite):
    found = api_for(owner).get(f"/api/v1/suites/{suite.pk}/problems/").json()["contradictions"]
    return [[case["inputs"] for case in each["cases"]] for each in found]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("way", ["button", "add", "baseline", "run"])
def test_every_page_that_freezes_shows_what_is_wrong_first(
    client, owner, project, suite, predictions, monkeypatch, way, large
):
    monkeypatch.setattr(versions, "LARGE", 1 if large else 100)
    selection, build = select(make_version(project, [("New.", "positive")]), [0], "new"), push(owner, suite)
    decide(project, {TEXTS[0]: "positive", "New.": "positive"})
    here = suite.get_absolute_url()
    address, form = {
        "button": (f"{here}freeze/", {}),
        "add": (
            f"/projects/{project.pk}/suites/add/?selection={selection.pk}",
            {"suite": suite.pk, "test_name": "new", "freeze": ""},
        ),
        "baseline": (f"{here}baseline/", {"baseline": f"result:{build.pk}"}),
        "run": (f"{here}run/", {"way": "predictions", "predictions": predictions(), "as_baseline": "on"}),
    }[way]
    page = follow(client, client.post(address, form))
    assert (page.request["PATH_INFO"], TEXTS[0] in page.text, suite.versions.count()) == (f"{here}freeze/", True, 1)

    follow(client, client.post(f"{here}freeze/", {"update": ""}))
    frozen = suite.versions.get(number=2)
    assert (load_version(frozen).cases[0].expect, frozen.warnings) == (("positive",), [])
    assert frozen.baseline_model == {"baseline": "model", "run": "new.jsonl"}.get(way, "First model")


def test_a_person_can_freeze_what_they_were_shown_and_no_more(client, owner, project, suite):
    url = f"{suite.get_absolute_url()}freeze/"
    add_test(owner, suite, "New.", "positive")
    add_test(owner, suite, "New.", "negative", "other way")
    assert "1 input is expected to get two different answers" in client.get(suite.get_absolute_url()).text
    shown = client.post(url, {"note": "Mine"}, follow=True).context
    decide(project, {TEXTS[0]: "excluded"})
    again = client.post(url, {"shown": shown["problems"].fingerprint, "note": shown["note"]}, follow=True).context
    assert suite.versions.count() == 1
    client.post(url, {"shown": again["problems"].fingerprint, "note": again["note"]})
    frozen = suite.versions.get(number=2)
    assert (frozen.note, len(frozen.warnings)) == ("Mine", 2)
    assert "1 case is out of date" in client.get(frozen.get_absolute_url()).text


def test_corrections_are_shown_before_labels_that_were_only_confirmed(client, owner, project, monkeypatch):
    monkeypatch.setattr("suites.views.versions.PROBLEMS_LISTED", 1)
    make_data(project)
    suite = create_suite(owner, project, "Sampled")
    add_random_rows(owner, suite)
    decide(project, {**GOLD, TEXTS[-1]: "positive"})
    assert TEXTS[-1] in client.get(suite.freeze_url()).text


def test_adding_again_does_not_claim_to_have_frozen_anything(client, owner, project, suite):
    remove_cases(owner, suite, [suite.cases.first()])
    form = {"suite": suite.pk, "test_name": "All", "freeze": ""}
    pages = [client.post(f"/projects/{project.pk}/suites/add/", form, follow=True).text for _ in range(2)]
    assert ["froze version 2" in page for page in pages] == [True, False]


def test_a_program_is_told_and_can_ask_to_be_refused(owner, project, suite, predictions):
    api, url = api_for(owner), f"/api/v1/suites/{suite.pk}"
    decide(project, {TEXTS[0]: "positive"})
    told = ["1 case is out of date."]
    unchanged = api.post(f"{url}/versions/")
    assert (unchanged.status_code, unchanged.json()["warnings"]) == (200, told)
    [listed] = api.get(f"{url}/problems/").json()["out_of_date"]
    assert (listed["case"]["expect"], listed["expect"]) == (["negative"], ["positive"])

    add_test(owner, suite, "New.", "positive")
    assert api.post(f"{url}/versions/", {"strict": True}).status_code == 409
    job = api.post(f"{url}/runs/", {"predictions": predictions()}, format="multipart").json()["job"]
    run_jobs()
    assert (Job.objects.get(pk=job).result["warnings"], suite.versions.get(number=2).warnings) == (told, told)
    assert api.post(f"{url}/versions/", {"update": True, "strict": True}).json()["number"] == 3


def test_what_counts_as_expecting_two_things(owner, project):
    suite = create_suite(owner, project, "Mixed")
    put_test(owner, suite, Test("either"), [Case("", "", ("a",), ("negative", "positive"))])
    add_test(owner, suite, "a", "positive")
    add_test(owner, suite, "A", "negative", "capital")
    assert contradictions(owner, suite) == []
    same = put_test(owner, suite, Test("same", "inv"), [Case("", "", ("a", "A"))])
    assert contradictions(owner, suite) == [[["a"], ["a"], ["A"], ["a", "A"]]]
    remove_test(owner, same)
    put_test(owner, suite, Test("both", match="exact"), [Case("", "", ("b",), ("negative", "positive"))])
    put_test(owner, suite, Test("one", match="exact"), [Case("", "", ("b",), ("negative",))])
    assert contradictions(owner, suite) == [[["b"], ["b"]]]

    reading, asked = create_suite(owner, project, "Reading", task="question_answering"), ("The cat sang.", "Who?")
    for answer, count in [("The cat", 0), ("cat.", 0), ("dog", 1)]:
        add_test(owner, reading, asked, answer, answer)
        assert len(contradictions(owner, reading)) == count


@pytest.mark.parametrize("key", starters())
def test_no_starter_contradicts_itself(owner, project, key):
    assert contradictions(owner, add_starter(owner, project, key)) == []


def test_a_trial_is_judged_but_ci_and_history_never_meet_it(client, owner, project, suite, predictions):
    api, url, files = api_for(owner), f"/api/v1/suites/{suite.pk}", Artifact.objects.count()
    update_test(owner, add_test(owner, suite, "New.", "negative"), max_failure_rate=0.1)
    assert client.get(f"{suite.get_absolute_url()}run/").context["form"].initial["trial"]
    for _ in range(2):
        api.post(f"{url}/runs/", {"predictions": predictions(), "trial": True}, format="multipart")
    run_jobs()
    trial = SuiteResult.objects.first()
    assert "This was a trial" in client.get(trial.get_absolute_url()).text and not trial.passed
    assert api.get(f"/api/v1/suite-results/{trial.pk}/").json()["trial"]
    assert [api.get(f"{url}/{part}/").json()["count"] for part in ("versions", "results")] == [1, 0]
    assert api.get(f"{url}/versions/0/export/").status_code == 404
    assert api.get(f"{url}/matrix/").json()["results"] == [trial.pk]
    assert "version 0" not in client.get(f"{suite.get_absolute_url()}capabilities/").text
    assert trial.get_absolute_url() in client.get(f"{suite.get_absolute_url()}history/").text
    assert "no build yet" in client.get(f"/projects/{project.pk}/").text

    client.post(f"{suite.get_absolute_url()}baseline/", {"baseline": f"result:{trial.pk}"})
    assert suite.versions.count() == 1 and freeze(owner, suite).baseline_count == 7
    delete_suite(owner, suite)
    assert Artifact.objects.count() == files - 1


def test_a_pass_on_a_side_branch_does_not_hide_a_failure_on_the_suites_page(client, owner, suite):
    on_main = push(owner, suite, TEXTS, branch="main")
    assert push(owner, suite, branch="retrain").passed and not on_main.passed
    assert client.get(suite.get_absolute_url()).context["build"] == on_main


def test_a_renamed_test_keeps_its_trend(client, owner, suite):
    test, history = suite.tests.get(name="negation"), f"{suite.get_absolute_url()}history/"
    builds = [push(owner, suite, TEXTS[:count]) for count in range(3)]
    update_test(owner, test, name="Not")
    assert "Not: 0%, 33%, 67%" in client.get(history).text
    # The old name goes to another test, which must not take the old test's builds.
    update_test(owner, suite.tests.get(name="other"), name="negation")
    builds.append(push(owner, suite, TEXTS[:3]))
    page = client.get(history).text
    assert "Not: 0%, 33%, 67%, 100%" in page and "negation: 0%, 0%, 0%, 0%" in page
    assert changes_in(builds[-1].version).settings == ["Test renamed: negation → Not", "Test renamed: other → negation"]

    api, url, both = api_for(owner), f"/api/v1/suites/{suite.pk}", f"result={builds[1].pk}&result={builds[3].pk}"
    [cell] = api.get(f"{url}/matrix/?{both}").json()["cells"]
    assert {t["name"]: [r["failures"] for r in t["rates"]] for t in cell["tests"]} == {
        "Not": [1, 3],
        "negation": [0, 0],
    }
    assert [len(each["failing"]) for each in api.get(f"{url}/breakdown/?test=Not&{both}").json()] == [1, 3]
