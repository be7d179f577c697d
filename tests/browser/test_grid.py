"""From a missing label to a grid that gives it: proposing, accepting, topics, and screenfuls by keyboard."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue
from annotations.models.answers import Answer
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import look_at
from tests.support.site import make_version

pytestmark = pytest.mark.browser


def confirm(page, said):
    # The grid ignores an Enter that comes too soon to be meant for a new screenful.
    page.wait_for_timeout(450)
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_have_text(said)


def test_a_missing_label_is_proposed_found_as_a_topic_and_given_in_a_grid(visit, owner, member, shared_data):
    rows = pd.read_csv(shared_data / "banking77" / "test.csv")
    withheld = rows.category.isin(["exchange_rate", "change_pin"])
    project = create_project(owner, "Bank", "single", sorted(set(rows.category[~withheld])))
    version = make_version(project, [(text, None) for text in rows[withheld].groupby("category").head(15).text])
    queue = create_queue(owner, project, "Support tickets", version=version, grid=True)

    page = visit(member(project), queue.landing)
    expect(page.locator("#desk")).to_be_visible()
    first = page.locator("#text").text_content()
    page.keyboard.type("zloty+")
    expect(page.locator("#proposal")).to_have_value("zloty")
    page.keyboard.type("Exchange rate")
    look_at(page, "propose")
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_have_text("Last: proposed “Exchange rate”")
    expect(page.locator("#text")).not_to_have_text(first)
    expect(page.get_by_label("Find a label")).to_have_value("")
    expect(page.locator("#saving")).to_have_text("Saved")

    page.get_by_role("link", name="Grid").click()
    boxes, ticked = page.locator("#tiles input"), page.locator("#tiles :checked")
    expect(ticked).to_have_count(24)
    for key in ("ArrowRight", "ArrowRight", "Space", "l"):
        page.keyboard.press(key)
    page.keyboard.type("card arr")
    look_at(page, "grid-labels")
    page.keyboard.press("Enter")
    expect(page.locator("[data-action=confirm]")).to_contain_text("Confirm 23 as card_arrival")
    look_at(page, "grid")

    # A change of labels leaves the choice alone.
    rename_label(owner, project.labels.get(name="card_arrival"), "card_late")
    page.keyboard.type("/\n")
    expect(page.locator("[data-action=confirm]")).to_contain_text("Confirm 23 as card_late")

    # The reply is lost, so the same screenful is sent again.
    page.route("**/confirm/", lambda route: (route.fetch(), route.abort()), times=1)
    page.wait_for_timeout(450)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#said")).to_have_text("Saved: 23 items as card_late.")
    expect(boxes).to_have_count(5)
    page.keyboard.press("Backspace")
    expect(ticked).to_have_count(23)
    expect(boxes.nth(1)).not_to_be_checked()
    page.keyboard.type("aal")
    page.get_by_role("button", name="None of these").click()
    confirm(page, "Saved: 24 items as none of these.")
    confirm(page, "Saved: 5 items as none of these.")
    expect(page.get_by_text("That’s everything for you")).to_be_visible()

    page = visit(owner, queue.get_absolute_url())
    page.get_by_role("link", name="See the candidates for new labels").click()
    pins = page.locator("#topics .candidate", has=page.get_by_role("heading", name="pin")).first
    expect(pins).to_be_visible()
    look_at(page, "candidates")
    page.get_by_label("The new label’s name").fill("exchange_rate")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("“exchange_rate” is now a label. 1 answer has been given it.")).to_be_visible()
    pins.get_by_label("The label for").fill("change_pin")
    pins.get_by_role("button", name="Label them").click()
    expect(page.locator("#choices [aria-pressed=true]")).to_contain_text("change_pin")
    shown = page.locator("#tiles .tile").all_text_contents()
    confirm(page, f"Saved: {len(shown)} items as change_pin.")
    expect(page.get_by_role("link", name="Make gold labels")).to_be_visible()
    look_at(page, "grid-done")

    given = Answer.objects.standing().exclude(labels=[]).values_list("task__item__text", "labels", "bulk")
    assert sorted(given) == sorted(
        [(first, ["exchange_rate"], False), *((text, ["change_pin"], True) for text in shown)]
    )
    assert queue.answers.count() == 1 + 23 + 23 + 29 + 1

    labelled = make_version(project, [("Is it lost?", "card_late"), ("Is it here?", "card_linking")], "Labelled")
    page.goto(labelled.get_absolute_url())
    page.get_by_label("Other places to send these rows").click()
    page.get_by_role("button", name="Label in a grid").click()
    expect(page.locator("#tiles .chip:visible")).to_have_text(["Has card_linking"])
    look_at(page, "grid-given")
    page.keyboard.press("2")
    expect(page.locator("#tiles .chip:visible")).to_have_text(["Has card_late"])
