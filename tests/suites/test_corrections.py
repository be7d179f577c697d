"""What people decide about a text, and what they take out of a suite, reaches the next version and stays there."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, finish_version
from seal_platform.corpus.actions.gold import revert
from suites.actions.curating import add_sources, start_suite
from suites.actions.suites import create_suite
from suites.actions.training import start_overlap_check
from suites.actions.versions import freeze
from suites.queries.sources import of_selection
from suites.queries.versions import load_version
from tests.support.behaviour import draft
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import GOLD, TEXTS, decide, expectations, make_data, make_suite, push, select

WORDS = {"word": "good, bad, tall"}


@pytest.fixture
def api(owner):
    return api_for(owner)


@pytest.fixture
def written(api, owner, project):
    """A suite with one behavioural test, and that test as the API gave it."""

    def write(body):
        suite = create_suite(owner, project, "Written")
        return suite, api.post(f"/api/v1/suites/{suite.pk}/behaviour-tests/", body).json()

    return write


def out_of_date(api, suite):
    return api.get(f"/api/v1/suites/{suite.pk}/").json()["out_of_date"]


def change(api, suite, action, cases=()):
    return api.post(f"/api/v1/suites/{suite.pk}/cases/", {"action": action, "cases": [c.pk for c in cases]}).json()


def save(api, test):
    assert api.put(f"/api/v1/behaviour-tests/{test['id']}/", test).status_code == 200


def review_failures(api, owner, suite, failing):
    """Push a build that newly fails these texts, and return the id of the queue that reviews them."""
    build = push(owner, suite, failing)
    return api.post(f"/api/v1/suite-results/{build.pk}/queue/", {"against": push(owner, suite).pk}).json()["id"]


def undo(owner, project, text):
    revert(owner, project.items.get(text=text).decisions.first())


def import_again(version, rows):
    again = begin_version(version.created_by, version.project, "", version.dataset)
    append_rows(again, 0, [NewRow(text, label and [label]) for text, label in rows])
    finish_version(again)


def test_a_corrected_behavioural_case_reaches_the_next_version(api, owner, project, written):
    suite, test = written(draft("Not {word}.", words=WORDS))
    as_written = expectations(suite)
    review_failures(api, owner, suite, ["Not bad.", "Not tall.", "Not good."])
    decide(project, {"Not bad.": "positive", "Not tall.": "excluded", "Not good.": "negative"})
    assert out_of_date(api, suite) == 2
    assert change(api, suite, "update") == {"changed": 1, "removed": 1}
    corrected = {"Not good.": ["negative"], "Not bad.": ["positive"]}
    assert {case.inputs[0]: list(case.expect) for case in load_version(freeze(owner, suite)).cases} == corrected
    save(api, test)
    assert (expectations(suite), out_of_date(api, suite)) == (corrected, 0)

    undo(owner, project, "Not bad.")
    undo(owner, project, "Not tall.")
    assert api.get(f"/api/v1/suites/{suite.pk}/cases/?show=out-of-date").json()["count"] == 2
    change(api, suite, "update")
    assert (expectations(suite), out_of_date(api, suite)) == (as_written, 0)


def test_under_the_noise_rule_the_baseline_still_covers_a_corrected_case(api, owner, project, written):
    suite, _ = written(draft("Not {word}.", words=WORDS))
    api.patch(f"/api/v1/suites/{suite.pk}/", {"gate_rule": "noise"})
    build = push(owner, suite, ["Not bad."])
    api.post(f"/api/v1/suites/{suite.pk}/baseline/", {"result": build.pk})
    api.post(f"/api/v1/suite-results/{build.pk}/queue/", {"against": push(owner, suite).pk})
    decide(project, {"Not bad.": "positive"})
    frozen = api.post(f"/api/v1/suites/{suite.pk}/versions/", {"update": True}).json()
    assert (frozen["case_count"], frozen["baseline_count"], frozen["warnings"]) == (3, 3, [])


def test_a_changed_text_is_reviewed_beside_its_original(api, owner, project, written):
    suite, _ = written(draft("It is good.", kind="inv", perturbations=["negation"]))
    queue = project.queues.get(pk=review_failures(api, owner, suite, ["It is not good."]))
    assert {task.item.text for task in queue.tasks.all()} == {"It is good.", "It is not good."}
    decide(project, {"It is not good.": "negative"})
    assert out_of_date(api, suite) == 0
    decide(project, {"It is good.": "positive"})
    assert change(api, suite, "update") == {"changed": 0, "removed": 1}


def test_a_mistyped_row_follows_the_label_of_its_row(api, project, written):
    version = make_version(project, [("Lovely staff", "negative"), ("Greasy chips", "positive")])
    suite, _ = written({**draft(expect=[], perturbations=["typos"]), "version": version.pk})
    decide(project, {"Lovely staff": "positive"})
    import_again(version, [("Lovely staff", "negative"), ("Greasy chips", "negative")])
    assert change(api, suite, "update")["changed"] == 2
    labels = {case.source["changed_from"][0]: case.expect for case in suite.cases}
    assert (labels, out_of_date(api, suite)) == ({"Lovely staff": ["positive"], "Greasy chips": ["negative"]}, 0)


def test_gold_labels_of_another_scheme_say_nothing_about_a_case(api, owner, project):
    make_data(project)
    decide(project, GOLD)
    suite = create_suite(owner, project, "Topics", labels=["food", "service"])
    api.post(f"/api/v1/suites/{suite.pk}/behaviour-tests/", draft("Lovely staff.", expect=["service"]))
    assert (expectations(suite), out_of_date(api, suite)) == ({"Lovely staff.": ["service"]}, 0)


@pytest.mark.parametrize("generated", [False, True])
def test_a_builds_reviewed_failures_update_its_own_suite(api, owner, project, written, generated):
    if generated:
        suite, _ = written(draft("{word}", words={"word": f"{TEXTS[0]}\n{TEXTS[5]}\nOther."}))
    else:
        suite = make_suite(project)
    queue = review_failures(api, owner, suite, [TEXTS[0], TEXTS[5]])
    expected = {**expectations(suite), TEXTS[0]: ["positive"]}
    del expected[TEXTS[5]]
    newer = make_version(project, [("Newer.", "positive")])
    start_suite(owner, project, "Newer", [of_selection(select(newer, [0]))], include=["unreviewed"])
    decide(project, {TEXTS[0]: "positive", TEXTS[5]: "excluded"})

    client, url = client_for(owner), f"/projects/{project.pk}/suites/add/?queue={queue}"
    form = {name: value for name, value in client.get(url).context["form"].initial.items() if value}
    assert form["suite"] == suite.pk
    assert "Updated 1 case and removed 1" in client.post(url, {**form, "freeze": ""}, follow=True).text
    frozen = load_version(suite.versions.first())
    assert sorted((case.inputs[0], list(case.expect)) for case in frozen.cases) == sorted(expected.items())
    client.post(url, {**form, "freeze": ""})
    assert suite.versions.count() == 2


def test_a_removed_item_stays_out_until_it_is_put_back(api, owner, project):
    suite = make_suite(project)
    gone = suite.cases.first()
    change(api, suite, "remove", [gone])
    decide(project, {TEXTS[0]: "positive"})
    assert out_of_date(api, suite) == 0
    for source in ({"selection": project.selections.get(name="negation").pk}, {}):
        again = api.post(f"/api/v1/suites/{suite.pk}/tests/", source)
        assert (again.status_code, again.json()["added"], again.json()["left_out"]["removed earlier"]) == (201, 0, 1)
    assert [case["id"] for case in api.get(f"/api/v1/suites/{suite.pk}/cases/?show=removed").json()["results"]] == [
        gone.pk
    ]
    assert change(api, suite, "restore", [gone])["changed"] == 1
    assert expectations(suite)[TEXTS[0]] == ["positive"]


def test_removed_generated_cases_stay_out_through_any_edit(api, owner, written):
    suite, test = written(draft("Not {word}.", words=WORDS))
    start_overlap_check(owner, suite, file=SimpleUploadedFile("train.csv", b"text,label\nnot good,0\nOther,1\n"))
    run_jobs()
    page, url = client_for(owner), f"/suites/{suite.pk}/cases/change/"
    page.post(url, {"action": "remove", "show": "in-training", "all": ""})
    change(api, suite, "remove", [case for case in suite.cases if case.inputs == ["Not bad."]])
    for edit in ({}, {"words": {"word": "tall"}}, {"words": WORDS, "seed": 3}, {"expect": ["positive"]}):
        test["recipe"] |= edit
        save(api, test)
        assert list(expectations(suite)) == ["Not tall."]
    assert api.get(f"/api/v1/suites/{suite.pk}/behaviour-tests/").json()[0]["cases"] == 1

    page.post(url, {"action": "restore", "show": "removed", "all": ""})
    save(api, test)
    assert list(expectations(suite).values()) == [["positive"]] * 3


def test_an_unreviewed_case_follows_its_file(api, owner, project):
    version = make_version(project, [("Fine.", "negative"), ("Bad.", "negative"), ("Gone.", "positive")])
    suite = start_suite(owner, project, "Raw", [of_selection(select(version, range(3)))], include=["unreviewed"]).suite
    make_version(project, [("Bad.", "positive")], "Another file")
    assert out_of_date(api, suite) == 0
    for label in ("positive", "negative", "positive"):
        import_again(version, [("Fine.", label), ("Bad.", None)])
        assert out_of_date(api, suite) == 1
        change(api, suite, "update")
        assert expectations(suite) == {"Fine.": [label], "Bad.": ["negative"], "Gone.": ["positive"]}

    decide(project, {"Fine.": "negative"})
    change(api, suite, "update")
    undo(owner, project, "Fine.")
    change(api, suite, "update")
    assert (expectations(suite)["Fine."], out_of_date(api, suite)) == (["positive"], 0)


def test_an_excluded_item_can_still_be_asked_for(api, owner, project):
    suite = make_suite(project)
    decide(project, {TEXTS[0]: "excluded"})
    change(api, suite, "update")
    add_sources(owner, suite, [of_selection(project.selections.get(name="negation"))], include=["excluded"])
    assert (expectations(suite)[TEXTS[0]], out_of_date(api, suite)) == (["negative"], 0)
