"""The editor loses nobody's work, and takes nothing that the person did not choose."""

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.projects.models import SiteSettings
from suites.actions.behaviour.tests import add_starter
from suites.actions.suites import create_suite
from suites.actions.versions import freeze
from suites.methods.built_in_words import built_in_lists
from suites.methods.word_lists import for_typing, from_typed, read_list, write_list
from tests.support.behaviour import SENTIMENT, draft, result_of
from tests.support.site import api_for, client_for, make_version
from tests.support.suites import make_data


@pytest.fixture
def suite(owner, project):
    return create_suite(owner, project, "Release")


@pytest.fixture
def add(owner, suite):
    return lambda body: api_for(owner).post(f"/api/v1/suites/{suite.pk}/behaviour-tests/", body).json()


def filled(form):
    return {field.name: field.value() for field in form if field.value() not in (None, False)}


def test_a_save_over_someone_elses_is_refused_once(add, owner, project, member, suite):
    opened = add(draft("Not {positive}."))
    url, mine = f"/api/v1/behaviour-tests/{opened['id']}/", {"if_revision": opened["revision"]}
    theirs = api_for(member(project, "reviewer")).put(url, {**draft("Never {positive}."), **mine}).json()
    api = api_for(owner)
    refused = api.put(url, {**draft("Hardly {positive}."), **mine})
    assert (refused.status_code, suite.cases.first().inputs[0][:5]) == (409, "Never")
    assert api.put(url, {**draft("Never {positive}."), **mine}).status_code == 200, "the same edit loses nothing"

    api.patch(f"/api/v1/suite-tests/{opened['id']}/", {"max_failure_rate": 0.5})
    assert api.put(url, {**theirs, "if_revision": theirs["revision"]}).status_code == 409
    assert api.put(url, draft("Hardly {positive}.")).status_code == 200


@pytest.mark.parametrize("page", ["test", "suite", "words"])
def test_a_form_that_someone_else_saved_meanwhile_says_so_and_keeps_what_was_typed(add, owner, project, suite, page):
    test, client = add(draft("Fine."))["id"], client_for(owner)
    shown_at, field = {
        "test": (f"/suite-tests/{test}/", "description"),
        "suite": (f"/suites/{suite.pk}/settings/", "description"),
        "words": (f"/projects/{project.pk}/word-lists/edit/?name=city", "about"),
    }[page]
    saved_at = f"{shown_at}save/" if page == "test" else shown_at
    assert 'name="opened"' in client.get(shown_at).text
    opened = filled(client.get(shown_at).context["form"])
    assert client.post(saved_at, {**opened, field: "Theirs"}).status_code == 302
    refused = client.post(saved_at, {**opened, field: "Mine"})
    assert "Someone else" in refused.text and "Theirs" in refused.text
    assert client.post(saved_at, filled(refused.context["form"])).status_code == 302
    assert client.get(shown_at).context["form"][field].value() == "Mine"


def test_settings_save_whatever_a_hidden_field_holds(owner, suite):
    client, url = client_for(owner), f"/suites/{suite.pk}/settings/"
    form = filled(client.get(url).context["form"])
    for hidden in ("", "200"):
        sent = {**form, "gate_rule": "any-new", "gate_margin": hidden, "gate_alpha": hidden}
        assert client.post(url, sent).status_code == 302
        form = filled(client.get(url).context["form"])
    assert (form["gate_rule"], form["gate_margin"], form["gate_alpha"]) == ("any-new", "2", "5")
    assert list(client.post(url, {**form, "gate_rule": "margin", "gate_margin": ""}).context["form"].errors) == [
        "gate_margin"
    ]


def test_running_from_the_editor_is_a_trial(add, owner, project):
    client, url = client_for(owner), reverse("suites:behaviour-saved", args=[add(draft("Fine."))["id"]])
    form = client.post(url, {"then": "run"}, follow=True).context["form"]
    assert (form["trial"].value(), form["as_baseline"].value()) == (True, False)
    client.post(url, {"then": "run", "model": SENTIMENT})
    assert project.jobs.get().params["trial"]


def test_a_test_whose_rows_are_gone_says_so(add, owner, project, suite):
    version, client = (
        make_version(project, [("Lovely staff", "positive"), ("Fine food", "positive")]),
        client_for(owner),
    )
    make_version(project, [("Other words", "negative")], "Other")
    saved = add({**draft(kind="inv", perturbations=["typos"], size=1), "version": version.pk})
    assert "have been deleted" not in client.get(saved["url"]).text
    delete_dataset(owner, version.dataset)
    for url in (saved["url"], reverse("suites:training-data", args=[suite.pk])):
        assert "have been deleted" in client.get(url).text


def test_the_editor_offers_only_a_model_that_can_be_asked(owner, project, suite):
    make_data(project)
    project.runs.update(model_name="From the file")
    assert client_for(owner).get(reverse("suites:behaviour-new", args=[suite.pk])).context["model"] == SENTIMENT
    SiteSettings(pk=1, allowed_models="").save()
    assert client_for(owner).get(reverse("suites:behaviour-new", args=[suite.pk])).context["model"] == ""


@pytest.mark.parametrize("capability", ["", "Robustness", "NER", "Fairness"])
def test_an_example_that_ignores_a_change_brings_no_label(owner, suite, capability):
    page = client_for(owner).get(
        reverse("suites:behaviour-new", args=[suite.pk]), {"kind": "inv", "capability": capability}
    )
    assert not page.context["state"]["draft"]["recipe"]["expect"]


def test_the_training_page_shows_the_label_that_it_will_write(add, owner, suite):
    add(draft("I {word} it.", kind="inv", perturbations=["typos"], words={"word": "love"}))
    [row] = client_for(owner).get(reverse("suites:training-data", args=[suite.pk])).context["rows"]
    assert row["candidate"].examples == [("I love it.", "negative")]


def test_saving_a_test_as_it_is_leaves_nothing_to_freeze(owner, project):
    suite, api = freeze(owner, add_starter(owner, project, "sentiment", 12)).suite, api_for(owner)
    for test in api.get(f"/api/v1/suites/{suite.pk}/behaviour-tests/").json():
        test["recipe"]["expect"] = sorted(test["recipe"]["expect"])
        assert api.put(f"/api/v1/behaviour-tests/{test['id']}/", test).status_code == 200
    assert not api.get(f"/api/v1/suites/{suite.pk}/").json()["has_changes"]
    assert not any(api.get(f"/api/v1/suites/{suite.pk}/diff/").json().values())


@pytest.mark.parametrize("seed", range(4))
def test_the_word_that_breaks_a_template_is_named_and_its_neighbours_are_not(add, owner, suite, seed):
    add(draft("{name} is {a:job}.", seed=seed))
    jobs = [case.source["words"]["job"] for case in suite.cases]
    job = next(word for word in built_in_lists()["job"].words if jobs.count(word) in (2, 3))
    result_of(owner, suite, lambda text: text.endswith(f" {job}."))
    [found] = api_for(owner).get(f"/api/v1/suites/{suite.pk}/breakdown/?test=Negation").json()
    assert [word["name"] for word in found["hardest_words"]] == [job]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("soup, salad\nbread, ice cream", ["soup", "salad", "bread", "ice cream"]),
        ("soup, salad,\r\nbread\r\n", ["soup", "salad", "bread"]),
        ("rich | richer, tall | taller\nold | older", ["rich", "tall", "old"]),
        ("well, fine | positive\nno | negative", ["well, fine", "no"]),
        ("Well, fine.\nNo, thanks", ["Well, fine.", "No, thanks"]),
        ("to be quite honest, no\nyes", ["to be quite honest, no", "yes"]),
        ("1,000\n20,000", ["1,000", "20,000"]),
        ("# word\nParis, Texas\nRome", ["Paris, Texas", "Rome"]),
    ],
)
def test_typed_commas_part_words_on_any_line_but_not_phrases(text, words):
    assert read_list("x", from_typed(text)).words == words


@pytest.mark.parametrize("text", ["Paris, Texas\nRome, Italy", "a, b | c, d\ne | f", "\nrome\noslo", "# x\na, b\nc"])
def test_a_stored_list_keeps_its_entries_through_a_page(text):
    lines = [line for line in text.splitlines() if line and line != "# x"]
    assert [" | ".join(entry) for entry in read_list("x", from_typed(for_typing(text))).entries] == lines


def test_a_program_gives_one_entry_a_line_and_a_person_may_use_commas(add, owner, project, suite):
    api, url, places = api_for(owner), f"/api/v1/projects/{project.pk}/word-lists/", "Paris, Texas\nRome, Italy"
    assert api.post(url, {"name": "town", "text": places}).json()["text"] == places
    add(draft("I hate {spot}.", words={"spot": places}))
    assert {case.inputs[0] for case in suite.cases} == {"I hate Paris, Texas.", "I hate Rome, Italy."}

    client, page = client_for(owner), f"/projects/{project.pk}/word-lists/edit/"
    opened = filled(client.get(f"{page}?name=town").context["form"])
    client.post(f"{page}?name=town", {**opened, "text": f"{opened['text']}\nAthens, Georgia"})
    client.post(page, {"name": "dish", "text": "soup, salad\nbread, pie"})
    assert [(words["name"], words["count"]) for words in api.get(url).json()[:2]] == [("dish", 4), ("town", 3)]


@given(st.lists(st.text("ab, .1", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True))
def test_a_written_list_reads_back_whatever_its_commas(words):
    text = write_list((word,) for word in words)
    assert read_list("x", text).words == read_list("x", from_typed(for_typing(text))).words == words
