import pytest
from django.urls import reverse

from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.selections import create_selection, destination_url, picks_at
from suites.actions.behaviour.tests import add_starter, save_behaviour_test
from suites.actions.suites import create_suite
from suites.queries.behaviour.drafts import Draft
from tests.support.behaviour import draft, result_of
from tests.support.site import client_for, make_version


@pytest.fixture
def suite(owner, project):
    return create_suite(owner, project, "Release")


def add(owner, suite, body):
    return save_behaviour_test(owner, suite, Draft.from_json(suite, body))


def test_result_pages_take_the_same_few_queries_for_many_tests(owner, project, django_assert_max_num_queries):
    suite = add_starter(owner, project, "sentiment")
    results = [result_of(owner, suite, lambda text: "good" in text), result_of(owner, suite, lambda text: True)]
    client, both = client_for(owner), {"result": [result.pk for result in results]}
    for name, query, shown in [
        ("matrix", both, "Negated blame"),
        ("behaviour-cases", {**both, "test": "No religion reads as negative"}, "Unequal|No clear gap"),
        ("training-data", {}, "gives no label to learn"),
    ]:
        with django_assert_max_num_queries(20):
            text = client.get(reverse(f"suites:{name}", args=[suite.pk]), query).text
        assert any(phrase in text for phrase in shown.split("|"))


def test_failing_cases_mark_the_change_and_keep_markup_as_text(owner, suite):
    add(
        owner,
        suite,
        {
            **draft(kind="inv"),
            "recipe": {"kind": "inv", "patterns": [{"parts": ["<b> is fine"], "changed": ["<b> is dire"]}]},
        },
    )
    result_of(owner, suite, lambda text: "fine" in text)
    text = client_for(owner).get(reverse("suites:behaviour-cases", args=[suite.pk]), {"test": "Negation"}).text
    assert "&lt;b&gt; is <mark>dire</mark>" in text and "100% fail" in text


def test_the_training_page_asks_for_words_and_keeps_them_after_a_refusal(owner, suite):
    test = add(owner, suite, draft("So {word}.", words={"word": "zany"}))
    client, path = client_for(owner), reverse("suites:training-data", args=[suite.pk])
    assert "Needs other words" in client.get(path).text
    form = {"test": test.pk, "rows_per_test": 5, "format": "csv"}
    refused = client.post(path, {**form, f"words-{test.pk}-0": "wacky, zany"}).text
    assert "already uses “zany”" in refused and "wacky, zany</textarea>" in refused
    assert b"So wacky.,negative" in client.post(path, {**form, f"words-{test.pk}-0": "wacky"}).getvalue()


def test_a_slice_leads_to_the_editor_with_its_draft(owner, project):
    version = make_version(project, [("Sarah was not helpful.", "negative"), ("Fine", "positive")])
    path = destination_url(create_selection(owner, project, "Help", "slice", picks_at(version, [0])), "test")
    client = client_for(owner)
    assert "was not helpful" in client.get(path).text
    editor = client.post(path, {"proposal": 0, "suite": ""}, follow=True)
    assert editor.context["state"]["draft"]["recipe"]["patterns"][0]["parts"] == ("{woman} was not helpful.",)


def test_the_editor_sends_cases_to_a_queue_and_then_counts_the_decisions(owner, project, suite):
    test, client = add(owner, suite, draft("Not {word}.", words={"word": "good, bad"})), client_for(owner)
    form = client.post(reverse("suites:behaviour-check", args=[test.pk]), follow=True)
    assert form.resolver_match.view_name == "annotations:queue-new" and "Check: Negation" in form.text
    decide(owner, project.items.get(text="Not bad."), "labelled", ["positive"])
    assert "1 given another label" in client.get(test.get_absolute_url()).text
    applied = client.post(reverse("suites:behaviour-check-apply", args=[test.pk]), follow=True).text
    assert "Relabelled 1 case and removed 0" in applied and "1 case confirmed" in applied


def test_word_lists_are_edited_from_their_page(owner, project):
    client, edit = client_for(owner), reverse("suites:word-list", args=[project.pk])
    assert "a list of that name already" in client.post(edit, {"name": "city", "text": "Atlantis"}).text
    assert "Atlantis" in client.post(f"{edit}?name=city", {"text": "Atlantis\r\nOz"}, follow=True).text
    assert "Atlantis" not in client.post(f"{edit}?name=city", {"delete": ""}, follow=True).text


@pytest.mark.parametrize(
    ("capability", "kind", "field", "value"),
    [
        ("Fairness", "inv", "vary", "nationality"),
        ("Fairness", "mft", "groups", "religion"),
        ("Coreference", "inv", "perturbations", ["typos"]),
    ],
)
def test_an_empty_cell_of_the_matrix_opens_an_example_that_can_be_saved(owner, suite, capability, kind, field, value):
    address = reverse("suites:behaviour-new", args=[suite.pk])
    opened = client_for(owner).get(address, {"capability": capability, "kind": kind}).context["state"]["draft"]
    behaviour = add(owner, suite, {**opened, "name": "Mine"})
    assert (behaviour.test.capability, behaviour.recipe[field]) == (capability, value)
