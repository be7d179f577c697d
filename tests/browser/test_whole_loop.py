"""From signing in to a red build, with nothing but the pages and the real DistilBERT."""

import csv
import re

import pytest
from playwright.sync_api import expect

from seal_overview.sample import MODEL, REVIEWS, WRONG_ROWS
from tests.support.browser import PATIENCE_MS, wait_until_settled
from tests.support.gating import gate, unpack, write_worse_model

pytestmark = [pytest.mark.browser, pytest.mark.models]

REVIEWED = 10


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    # A field can be filled before the scripts that listen to it have run.
    page.wait_for_load_state()


def review(page, truth, slip_on=None):
    """Keep right labels and take the suggestion for wrong ones, from the keyboard."""
    click(page, "Start", "link")
    for number in range(REVIEWED):
        expect(page.locator("#desk")).to_be_visible()
        text = page.locator("#text").text_content()
        page.keyboard.press("k" if truth[text] != (number == slip_on) else "s")
        expect(page.locator("#text")).not_to_have_text(text)
    page.locator("#saving[data-state=saved]").wait_for(state="attached")


def test_the_whole_loop(visit, owner, settings, tmp_path):
    settings.SEAL_HELPER_MODELS = False
    owner.set_password("a long pass phrase")
    owner.save()
    with REVIEWS.open(encoding="utf-8") as file:
        is_right = {row["text"]: number not in WRONG_ROWS for number, row in enumerate(csv.DictReader(file))}

    lead = visit(None)
    lead.get_by_label("Email").fill(owner.email)
    lead.get_by_label("Password").fill("a long pass phrase")
    click(lead, "Sign in")
    click(lead, "New project", "link")
    lead.get_by_label("Name").fill("Shop")
    click(lead, "Create project")
    click(lead, "Team", "link")
    click(lead, "Invite")
    colleague = visit(None, lead.get_by_label("Invitation link").input_value())
    colleague.get_by_label("Your name").fill("Colleague")
    colleague.get_by_label("Email").fill("colleague@example.com")
    colleague.get_by_label("Choose a password").fill("another pass phrase")
    click(colleague, "Join")

    click(lead, "Data", "link")
    click(lead, "Upload a file", "link")
    lead.locator("input[type=file]").first.set_input_files(REVIEWS)
    expect(lead.get_by_label("Label", exact=True)).to_contain_text("label")
    click(lead, "Import 352 rows")
    lead.wait_for_url("**/analyses/**", timeout=PATIENCE_MS)
    click(lead, "Data", "link")
    wait_until_settled(lead)
    lead.get_by_label("Search the text").fill("BETTER THAN I expected")
    lead.get_by_label("Label", exact=True).select_option("positive")
    expect(lead.locator("#rows h2")).to_have_text("4 rows of 352")

    click(lead, "Run a model", "link")
    lead.get_by_label("Model", exact=True).fill(MODEL)
    click(lead, "Run")
    lead.wait_for_url("**/analyses/**", timeout=PATIENCE_MS)
    expect(lead.locator("main")).to_contain_text(re.compile("accuracy", re.IGNORECASE))
    expect(lead.get_by_role("table").filter(has_text="negative").first).to_be_visible()
    click(lead, "Clusters", "link")
    expect(lead.locator("a[href*='/clusters/']").nth(2)).to_be_visible()

    lead.locator("nav a[href$='/mislabels/']").click()
    click(lead, "Send to review")
    lead.get_by_label("per item").fill("2")
    click(lead, "Create queue")
    board = lead.url
    review(lead, is_right)
    colleague.reload()
    review(colleague, is_right, slip_on=3)
    lead.goto(board)
    click(lead, "Agreement", "link")
    expect(lead.locator("main")).to_contain_text("90")

    click(lead, "Data", "link")
    wait_until_settled(lead)
    lead.get_by_text("More filters").click()
    lead.get_by_label("Review status").select_option("corrected")
    expect(lead.locator("#rows h2")).to_contain_text("of 352")
    lead.locator("#rows td.text a").first.click()
    expect(lead.get_by_text("decided in review")).to_be_visible()

    click(lead, "Suites", "link")
    click(lead, "Freeze reviewed items", "link")
    click(lead, "Add and freeze")
    # The model fails most of the suspects already, which leaves a worse one too little to lose.
    click(lead, "Add a random sample of rows")
    click(lead, "Freeze version 2")
    with lead.expect_download() as download:
        click(lead, "Download version 2", "link")
    suite = unpack(download.value.path(), tmp_path)
    same = gate(suite, "--model", MODEL, bare=False)
    assert same.returncode == 0, same.stdout + same.stderr
    worse = gate(suite, "--predictions", write_worse_model(suite, tmp_path / "worse.jsonl"))
    assert worse.returncode == 1
    assert any(text[:40] in worse.stdout for text in is_right)
