import zipfile

import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue
from suites.actions.suites import update_suite
from suites.actions.versions import freeze
from tests.support.browser import accessibility_faults
from tests.support.runner import run_suite, write_predictions
from tests.support.suites import GOLD, KNOWN_FAILURES, TEXTS, decide, make_data, select

pytestmark = pytest.mark.browser


def test_from_reviewed_items_to_a_red_build_and_back_to_review(visit, owner, project, tmp_path):
    create_queue(owner, project, "Negation", selection=select(make_data(project), range(6)))
    decide(project, GOLD)
    page = visit(owner, f"/projects/{project.pk}/suites/")
    page.get_by_role("link", name="Freeze reviewed items").click()
    page.get_by_role("button", name="Add and freeze").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download version 1").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    same = write_predictions(tmp_path / "same.jsonl", GOLD, KNOWN_FAILURES)
    assert run_suite(tmp_path / "reviews-suite", "--predictions", same).status == 0

    # Six cases are too few to tell one more failure from noise.
    expect(page.get_by_text("may miss even a collapse")).to_be_visible()
    freeze(owner, update_suite(owner, project.suites.get(), gate_rule="more-failures"))
    page.get_by_role("link", name="Run a model").click()
    page.get_by_label("Predictions file").check()
    expect(page.get_by_label("Model name")).to_be_hidden()
    worse = write_predictions(tmp_path / "worse.jsonl", GOLD, [*KNOWN_FAILURES, TEXTS[0]])
    page.get_by_label("Predictions", exact=True).set_input_files(worse)
    page.get_by_role("button", name="Run the suite").click()
    expect(page.get_by_text("Failed the gate")).to_be_visible()
    expect(page.locator("#cases")).to_contain_text(TEXTS[0])
    assert not accessibility_faults(page)

    page.get_by_role("button", name="Review 1 new failure").click()
    expect(page.locator("main")).to_contain_text("New failures of worse.jsonl")
