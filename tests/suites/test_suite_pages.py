from django.core.files.uploadedfile import SimpleUploadedFile

from annotations.actions.queues import create_queue
from seal_runner.suite import Case, Test
from suites.actions.cases import put_test
from suites.actions.curating import start_suite
from suites.actions.runs import start_run
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.sources import of_reviewed
from tests.support.runner import write_predictions
from tests.support.site import run_jobs
from tests.support.suites import GOLD, KNOWN_FAILURES, TEXTS, decide, make_data, select

MARKUP = "<img src=x onerror=alert(1)>"


def test_each_queue_becomes_a_test_in_one_step(client, owner, project):
    version, url = make_data(project), f"/projects/{project.pk}/suites/add/"
    assert "Nothing has a gold label yet" in client.get(url).text
    create_queue(owner, project, "Broad", selection=select(version, range(4)))
    create_queue(owner, project, "Narrow", selection=select(version, range(2)))
    decide(project, GOLD)
    defaults = {name: value for name, value in client.get(url).context["form"].initial.items() if value}
    page = client.post(url, {**defaults, "freeze": ""}, follow=True).text
    assert "Added 6 cases and froze version 1. Left out: 2 already in the suite." in page
    assert [(test.name, test.cases.count()) for test in Suite.objects.get().tests.all()] == [
        ("Narrow", 2),
        ("Broad", 2),
        ("Other reviewed items", 2),
    ]


def test_unreviewed_rows_are_refused_until_asked_for(client, project):
    url = f"/projects/{project.pk}/suites/add/?selection={select(make_data(project), range(2)).pk}"
    form = {"name": "Mine", "test_name": "Typed", "draft": ""}
    refused = client.post(url, form).text
    assert ("2 unreviewed" in refused, 'value="Typed"' in refused, Suite.objects.count()) == (True, True, 0)
    assert "Freeze version 1" in client.post(url, {**form, "include": "unreviewed"}, follow=True).text


def test_a_suite_of_only_errors_is_offered_something_to_break(client, owner, project):
    make_data(project)
    decide(project, {**{text: GOLD[text] for text in KNOWN_FAILURES}, TEXTS[5]: "excluded"})
    suite = freeze(owner, start_suite(owner, project, "Errors", [of_reviewed(project)]).suite).suite
    assert "No model can do worse" in client.get(suite.get_absolute_url()).text
    client.post(f"/suites/{suite.pk}/sample/")
    assert [case.inputs[0] for case in suite.tests.last().cases.all()] == TEXTS[:5]
    assert "No model can do worse" not in client.post(f"/suites/{suite.pk}/freeze/", follow=True).text


def test_editing_cases_and_settings(client, suite):
    test, change = suite.tests.first(), f"/suites/{suite.pk}/cases/change/"
    client.post(change, {"action": "pin", "test": test.pk, "all": "on"})
    client.post(change, {"action": "remove", "case": suite.cases.last().key})
    assert [case.pinned for case in suite.cases] == [True] * 3 + [False] * 2
    client.post(f"/suite-tests/{test.pk}/save/", {"name": "Not", "max_failure_rate": "29"})
    assert 'value="29"' in client.get(test.get_absolute_url()).text
    settings = {"name": "Reviews", "gate_rule": "margin", "gate_margin": "1.5", "gate_alpha": "5"}
    client.post(f"/suites/{suite.pk}/settings/", settings)
    page = client.post(f"/suites/{suite.pk}/freeze/", follow=True).text
    assert "more than 1.5 percentage points" in page
    assert "Not: 1 pinned case failed; Not: 33.3% of cases failed, over the ceiling of 29%" in page


def test_a_gold_change_shows_on_every_level(client, owner, project, suite):
    freeze(owner, suite)
    decide(project, {TEXTS[0]: "positive"})
    assert "1 case out of date" in client.get(f"/projects/{project.pk}/suites/").text
    assert "This suite is out of date" in client.get(suite.get_absolute_url()).text
    assert len(client.get(f"/suites/{suite.pk}/cases/?show=out-of-date").context["page"]) == 1
    page = client.post(f"/suites/{suite.pk}/cases/change/", {"action": "update"}, follow=True).text
    assert ("out of date" in page, "Freeze version 2" in page) == (False, True)


def test_pages_keep_to_their_budgets_and_show_text_as_text(
    client, owner, project, suite, tmp_path, django_assert_max_num_queries
):
    for number in range(7):
        put_test(owner, suite, Test(f"{MARKUP} {number}", "inv"), [Case("", "", (TEXTS[0], MARKUP))])
        start_suite(owner, project, MARKUP, [of_reviewed(project)])
    content = write_predictions(tmp_path / "p", {**GOLD, MARKUP: "positive"}).read_bytes()
    for _ in range(7):
        start_run(owner, suite, predictions=SimpleUploadedFile("new.jsonl", content))
    run_jobs()
    here = suite.get_absolute_url()
    showing_markup = [
        f"/projects/{project.pk}/suites/",
        *(here + part for part in ("", "cases/", "history/", "compare/")),
        suite.tests.last().get_absolute_url(),
        suite.versions.get().get_absolute_url(),
        SuiteResult.objects.first().get_absolute_url(),
    ]
    for url in [*showing_markup, *(here + part for part in ("versions/", "ci/", "run/", "settings/"))]:
        with django_assert_max_num_queries(17):
            page = client.get(url).text
        assert MARKUP not in page
        assert ("&lt;img src=x" in page) == (url in showing_markup), url
