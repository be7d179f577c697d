"""From the upload to a first finding in at most three clicks, with nothing tuned."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_platform.projects.actions.projects import create_project
from tests.support.browser import PATIENCE_MS
from tests.support.clusters import topic_table

pytestmark = pytest.mark.browser

# The page counts them itself, so that no step of the test can hide one.
COUNT_CLICKS = (
    """addEventListener("pointerdown", () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1, true)"""
)


def test_a_weak_slice_and_its_errors_are_three_clicks_from_the_upload_page(visit, owner, settings, tmp_path):
    settings.SEAL_HELPER_MODELS = False
    topic_table(200).to_csv(tmp_path / "visits.csv", index=False)
    page = visit(owner, reverse("corpus:upload", args=[create_project(owner, "Visits").pk]))
    page.add_init_script(COUNT_CLICKS)
    page.reload()

    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose a file").click()
    chooser.value.set_files(tmp_path / "visits.csv")
    page.get_by_role("button", name="Import 200 rows").click()
    finding = page.get_by_role("row").filter(has_text="Confirmed").first
    expect(finding).to_contain_text(re.compile(r"dentist.*Wrong [\d.]+× as often", re.I | re.S), timeout=PATIENCE_MS)
    expect(page.locator(".run-picker")).to_contain_text("Predictions in visits.csv")
    finding.get_by_role("link").first.click()

    expect(page.get_by_role("region", name="Rows")).to_contain_text("The dentist was")
    assert page.evaluate("sessionStorage.clicks") == "3"
