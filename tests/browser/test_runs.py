import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_platform.projects.actions.accounts import make_admin
from tests.support.browser import accessibility_faults
from tests.support.site import make_version
from tests.support.tiny_models import save_tiny_model

pytestmark = [pytest.mark.browser, pytest.mark.models]


def test_a_model_is_run_after_its_labels_are_matched(visit, owner, project, tmp_path, settings):
    settings.SEAL_HELPER_MODELS = False
    version = make_version(
        project, [("the food was good", "positive"), ("bad", "negative"), ("slow " * 40, "negative")]
    )
    page = visit(make_admin(owner), reverse("analysis:run-new", args=[version.dataset_id]))
    model, run = page.get_by_label("Model", exact=True), page.get_by_role("button", name="Run")

    model.fill(str(tmp_path))
    run.click()
    expect(page.get_by_role("alert")).to_contain_text("Check the spelling")

    model.fill(save_tiny_model(tmp_path, labels=("LABEL_0", "LABEL_1")))
    run.click()
    expect(page.get_by_label("What LABEL_1 means")).to_have_value("=positive")
    assert not accessibility_faults(page)
    run.click()
    expect(page.get_by_text("1 row was longer than the model reads")).to_be_visible()

    page.goto(reverse("analysis:runs", args=[project.pk]))
    page.get_by_role("link", name=tmp_path.name).click()
    expect(page.get_by_role("heading", name="Rows that were cut short")).to_be_visible()
    assert not accessibility_faults(page)
