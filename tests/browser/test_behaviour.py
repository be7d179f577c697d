import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.projects.models import SiteSettings
from suites.actions.behaviour.tests import save_behaviour_test
from suites.actions.suites import create_suite
from suites.methods.starter_suites import starters
from suites.models.results import SuiteResult
from suites.queries.behaviour.drafts import Draft
from tests.support.behaviour import SENTIMENT, draft
from tests.support.browser import PATIENCE_MS, accessibility_faults
from tests.support.site import make_version

pytestmark = pytest.mark.browser


@pytest.mark.models
def test_from_a_template_to_a_red_trial(visit, owner, project):
    suite = create_suite(owner, project, "Release")
    page = visit(owner, reverse("suites:behaviour-new", args=[suite.pk]))
    expect(page.get_by_label("Model")).to_have_value(SENTIMENT)
    template = page.get_by_role("textbox", name="Template", exact=True)

    template.fill("I expected the {thing to be {grim}, but it was not.")
    expect(page.locator(".mistake")).to_have_text("{thing")
    expect(page.locator("#preview-problem")).to_contain_text("never closed")

    template.fill("I expected the ")
    template.press_sequentially("{thi")
    template.press("Enter")
    page.keyboard.insert_text(" to be {grim}, but it was not.")
    expect(template).to_have_value("I expected the {thing} to be {grim}, but it was not.")
    page.get_by_label("Words for grim").fill("awful, dull")
    page.get_by_role("checkbox", name="negative").uncheck()
    page.get_by_role("checkbox", name="positive").check()
    expect(page.locator("#preview-summary")).to_contain_text("12 of 32 possible fillings")
    expect(page.locator("#preview-verdict")).to_contain_text("The model fails", timeout=PATIENCE_MS)
    assert accessibility_faults(page) == []

    page.get_by_label("Name", exact=True).fill("Expected the worst")
    page.get_by_label("Capability").fill("Negation")
    page.get_by_role("button", name="Save and run the suite").click()
    page.wait_for_url("**/*results/**", timeout=PATIENCE_MS)
    result = SuiteResult.objects.get()
    assert not suite.versions.exists()
    assert not result.passed and result.tests[0]["cases"] == 32
    expect(page.get_by_text("Would fail the gate")).to_be_visible()

    page.goto(reverse("suites:matrix", args=[suite.pk]))
    page.get_by_role("link", name="Expected the worst", exact=True).click()
    expect(page.locator(".case mark").nth(1)).to_have_text(re.compile("awful|dull"))


def test_opening_and_saving_a_test_changes_no_case(visit, owner, project):
    SiteSettings(pk=1, allowed_models="").save()
    page = visit(owner)
    sentiment = [starters()["sentiment"].tests[at] for at in (3, 5, 9, 13)]
    assert [test.recipe.kind for test in sentiment] == ["dir", "inv", "inv", "mft"]
    reading = [test for test in starters()["question_answering"].tests if test.recipe.groups]
    for task, tests in {"classification": sentiment, "question_answering": reading}.items():
        suite = create_suite(owner, project, task, task=task, labels=starters()["sentiment"].labels)
        for test in tests:
            behaviour = save_behaviour_test(owner, suite, Draft(test.recipe, test.name))
            before = list(behaviour.test.cases.values_list("key", "expect", "source"))
            page.goto(behaviour.get_absolute_url())
            page.get_by_role("button", name="Save the test").click()
            expect(page.get_by_text(f"Saved “{test.name}”")).to_be_visible()
            assert list(behaviour.test.cases.values_list("key", "expect", "source")) == before
            behaviour.refresh_from_db()
            assert task != "classification" or behaviour.recipe["expect"] == list(test.recipe.expect)


def test_the_editor_saves_only_what_the_person_chose(visit, owner, project, member):
    SiteSettings(pk=1, allowed_models="").save()
    suite = create_suite(owner, project, "Release")
    page = visit(owner, reverse("suites:behaviour-new", args=[suite.pk]))
    page.get_by_role("radio", name="Ignores a change").check()
    page.get_by_role("textbox", name="Template", exact=True).fill("The {dish} was lovely.")
    page.get_by_label("Words for dish").fill("soup, salad\nbread")
    page.locator("[name=perturbation][value=typos]").check()
    expect(page.get_by_role("checkbox", name="negative", exact=True)).not_to_be_checked()
    page.get_by_label("Name", exact=True).fill("Typos")
    page.get_by_role("button", name="Save the test").click()
    expect(page.get_by_text("Saved “Typos” with 3 cases")).to_be_visible()
    behaviour = suite.tests.get().behaviour
    assert behaviour.recipe["expect"] == []

    page.goto(behaviour.get_absolute_url())
    other = visit(member(project, "reviewer"), behaviour.get_absolute_url())
    other.get_by_role("checkbox", name="positive", exact=True).check()
    expect(other.locator("#preview-cases")).to_contain_text("Labelled positive in training data")
    other.get_by_role("button", name="Save the test").click()
    expect(other.get_by_text("Saved “Typos”")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Mine")
    page.get_by_label("Name", exact=True).press("Enter")
    expect(page.locator("#save-problem")).to_contain_text("Someone else has saved this test")
    page.get_by_role("button", name="Replace it with mine").click()
    expect(page.get_by_text("Saved “Mine”")).to_be_visible()

    body = draft("I hate {town}.", name="Towns", words={"town": "Paris, Texas\nRome, Italy"})
    page.goto(save_behaviour_test(owner, suite, Draft.from_json(suite, body)).get_absolute_url())
    page.get_by_role("button", name="Save the test").click()
    expect(page.get_by_text("Saved “Towns” with 2 cases")).to_be_visible()

    gone, _ = (make_version(project, [(f"{name} was lovely.", "positive")], name) for name in ("First", "Second"))
    body = {**draft(kind="inv", perturbations=["typos"]), "version": gone.pk}
    from_rows = save_behaviour_test(owner, suite, Draft.from_json(suite, body))
    delete_dataset(owner, gone.dataset)
    page.goto(from_rows.get_absolute_url())
    page.get_by_role("button", name="Save the test").click()
    expect(page.locator("#save-problem")).to_contain_text("choose the rows")
    assert from_rows.test.cases.get().inputs[0] == "First was lovely."
