"""The first pass's Edit dialog, and its button that opens the queue."""

import pytest
from playwright.sync_api import expect

from annotations.actions.first_pass import finish_first_pass, screen
from tests.support.queues import make_queue

pytestmark = pytest.mark.browser


def test_a_refused_edit_says_why_inside_the_dialog_and_keeps_what_was_typed(visit, project, owner, member):
    queue = make_queue(project, 2, first_pass=True)
    page = visit(member(project), f"/queues/{queue.pk}/first-pass/")
    page.get_by_role("button", name="Edit").first.click()
    dialog = page.get_by_role("dialog")

    def refused(text, reason):
        dialog.get_by_label("Sentence").fill(text)
        dialog.get_by_role("button", name="Save and keep").click()
        expect(dialog.get_by_role("alert")).to_contain_text(reason)
        expect(dialog.get_by_label("Sentence")).to_have_value(text)

    refused("text 1", "already has that sentence")
    dialog.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Edit").first.click()
    expect(dialog.get_by_role("alert")).to_have_count(0)
    screen(owner, queue.tasks.get(priority=0), True, "The lead’s wording")
    refused("My wording", "The lead’s wording")
    finish_first_pass(owner, queue)
    refused("My last wording", "The first pass is over")


def test_opening_the_queue_takes_the_sentence_in_the_box_along(visit, project, owner):
    queue = make_queue(project, 2, first_pass=True)
    page = visit(owner, f"/queues/{queue.pk}/first-pass/")
    page.get_by_label("Your own sentences").fill("Typed last")
    page.get_by_role("button", name="Open for labelling").click()
    expect(page.get_by_text("The queue is open.")).to_be_visible()
    assert queue.tasks.get(item__text="Typed last").state == "open"
