"""The Data tab in a browser: predictions, a label edited in place, bulk decisions, and appending."""

import re

import pytest
from playwright.sync_api import expect

from seal_platform.corpus.actions.gold import decide
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import accessibility_faults, wait_until_settled
from tests.support.queues import add_predictions
from tests.support.site import make_version

pytestmark = pytest.mark.browser

LABELS = [f"{thing}_{trouble}" for thing in ("card", "cash", "fee", "pin", "rate", "refund", "top_up") for trouble in (
    "arrival", "blocked", "declined", "failed", "limit", "lost", "missing", "pending", "reverted", "stolen", "wrong",
)]  # fmt: skip


def gold_at(version, position):
    item = version.rows.get(position=position).item
    return item.gold or item.gold_status


def test_rows_are_corrected_one_by_one_and_together(transactional_db, owner, member, request):
    project = create_project(owner, "Bank", "single", LABELS)
    version = make_version(project, [(f"Question {number}", label) for number, label in enumerate(LABELS)])
    # Wrong on each of the 39 even rows.
    add_predictions(version, "Model", [label if number % 2 else "fee_lost" for number, label in enumerate(LABELS)])
    colleague = member(project, "owner")
    page = request.getfixturevalue("visit")(owner, version.get_absolute_url())
    rows = page.locator("#rows tbody tr")

    page.get_by_text("More filters").click()
    page.get_by_label("Wrong", exact=True).check()
    expect(page.get_by_role("heading", name="39 rows of 77")).to_be_visible()
    page.get_by_role("link", name="Label", exact=True).click()
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(9)
    page.get_by_role("link", name="Previous").click()
    wait_until_settled(page)
    expect(rows.first).to_contain_text(re.compile("Question 0.*card_arrival.*fee_lost", re.DOTALL))

    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("#rows .table-wrap").evaluate("wrap => wrap.scrollWidth <= wrap.clientWidth")
    page.set_viewport_size(size)

    # With the keyboard alone: search for a label, go down a row, take the prediction, and think better of it.
    rows.first.get_by_role("button").focus()
    page.keyboard.type("stol pin")
    assert accessibility_faults(page) == []
    page.keyboard.press("Enter")
    for key in ("ArrowDown", "Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(rows.nth(1).get_by_role("button")).to_contain_text("fee_lost")
    expect(rows.nth(1).locator(".chip.bad")).to_have_count(0)
    page.keyboard.type("ambig\n")
    expect(rows.nth(1)).to_contain_text("ambiguous")
    assert [gold_at(version, row) for row in (0, 2)] == [["pin_stolen"], "ambiguous"]

    decide(colleague, version.rows.get(position=4).item, "labelled", ["rate_wrong"])
    page.keyboard.press("ArrowDown")
    page.keyboard.type("cash lost\n")
    expect(page.get_by_text("Row 4 was not changed. Owner 1 has just decided this item.")).to_be_visible()
    expect(rows.nth(2)).to_contain_text("rate_wrong")

    rows.nth(2).get_by_role("checkbox").check()
    rows.nth(4).get_by_role("checkbox").click(modifiers=["Shift"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 ticked")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Set label").click()
    page.keyboard.type("top up limit\n")
    expect(page.get_by_text("You set 3 rows of Data to top_up_limit.")).to_be_visible()
    page.get_by_role("button", name="Revert", exact=True).click()
    expect(page.get_by_text("Reverted 3 items.")).to_be_visible()
    wait_until_settled(page)
    assert [gold_at(version, row) for row in (4, 6, 8)] == [["rate_wrong"], "", ""]

    rows.first.get_by_role("button").click()
    page.get_by_role("option", name="Exclude", exact=True).click()
    expect(rows.first).to_contain_text("excluded")
    page.get_by_label("Tick the rows on this page").check()
    page.get_by_role("button", name="Tick all").click()
    expect(page.get_by_text("All 37 ticked")).to_be_visible()
    page.get_by_role("button", name="Accept predictions").click()
    expect(page.get_by_role("heading", name="No row matches")).to_be_visible()
    assert [bulk.size for bulk in project.bulk_decisions.all()] == [37, 3]

    page.get_by_label("More about this dataset").click()
    page.get_by_role("link", name="Append rows").click()
    page.get_by_label("Or paste text").fill("text,label\nQuestion 1,card_lost\nWhere is my card?,card_arrival")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Append 1 row").click()
    expect(page.get_by_text("77 of its 78 rows")).to_be_visible()

    page.goto(version.dataset.get_absolute_url() + "?status=excluded")
    wait_until_settled(page)
    expect(page.get_by_label("Review status")).to_be_visible()
    page.get_by_label("More about this dataset").click()
    page.get_by_role("button", name="Change its role").click()
    page.get_by_role("radio", name="Training set").check()
    page.get_by_role("button", name="Change the role").click()
    expect(page.get_by_title("Role: Training set")).to_be_visible()


def test_several_labels_are_ticked_in_place(transactional_db, owner, request):
    version = make_version(create_project(owner, "Moods", "multi", ["joy", "love", "fear"]), [("Hooray", "fear")])
    page = request.getfixturevalue("visit")(owner, version.get_absolute_url(), width=390)
    page.get_by_role("button", name="Change the label of row 0").click()
    page.keyboard.type("\nlo\njo\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#rows .chip.good")).to_have_text(["joy", "love"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    # The row keeps a label that the page's list lacks, because it was renamed since or is retired.
    rename_label(owner, version.project.labels.get(name="joy"), "delight")
    page.keyboard.type("fear\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#rows .chip.good")).to_have_text(["delight", "love", "fear"])
    page.keyboard.type("love\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#rows .chip.good")).to_have_text(["delight", "fear"])
