import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_platform.projects.models import SiteSettings
from suites.actions.behaviour.tests import save_behaviour_test
from suites.actions.suites import create_suite
from suites.methods.starter_suites import starters
from suites.models.results import SuiteResult
from suites.queries.behaviour.drafts import Draft
from tests.support.behaviour import SENTIMENT
from tests.support.browser import PATIENCE_MS, accessibility_faults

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
    sentiment = [starters()["sentiment"].tests[at] for at in (3, 5, 9)]
    assert [test.recipe.kind for test in sentiment] == ["dir", "inv", "inv"]
    reading = [test for test in starters()["question_answering"].tests if test.recipe.groups]
    for task, tests in {"classification": sentiment, "question_answering": reading}.items():
        suite = create_suite(owner, project, task, task=task, labels=starters()["sentiment"].labels)
        for test in tests:
            behaviour = save_behaviour_test(owner, suite, Draft(test.recipe, test.name))
            before = list(behaviour.test.cases.values_list("key", "source"))
            page.goto(behaviour.get_absolute_url())
            page.get_by_role("button", name="Save the test").click()
            expect(page.get_by_text(f"Saved “{test.name}”")).to_be_visible()
            assert list(behaviour.test.cases.values_list("key", "source")) == before
