"""What a person does on a page to reach a state that has no address."""

from playwright.sync_api import expect

from annotations.actions.first_pass import finish_first_pass
from annotations.models.queues import Queue


def list_completions(page):
    expect(page.locator("#preview-cases .case").first).to_be_visible()
    page.get_by_role("textbox", name="Template", exact=True).press_sequentially("A {")
    expect(page.get_by_role("listbox")).to_be_visible()
    expect(page.locator("#preview-cases.stale")).to_be_attached()


def select_the_map(page):
    page.get_by_role("button", name="Select all in view").click()
    expect(page.locator("[data-map-preview] .user-text").first).to_be_visible()


def tick_the_page(page):
    page.get_by_label("Tick the rows on this page").check()


def search_the_labels(page):
    page.get_by_label("Find a label").fill("l")
    expect(page.get_by_text("Enter picks")).to_be_visible()


def see_that_a_service_has_no_model(page):
    expect(page.get_by_label("Model", exact=True)).to_be_hidden()


def preview_a_prompt(page):
    page.get_by_label("Prompted language model").check()
    expect(page.locator(".answered .chip").first).to_be_visible()


def invite_by_link(page):
    page.get_by_role("button", name="Invite").click()
    expect(page.get_by_role("button", name="Copy")).to_be_visible()


def add_the_first_member_again(page):
    address = page.locator("tbody .help").first.text_content()
    page.get_by_text("Add one person by email instead").click()
    page.get_by_label("Email").fill(address)
    page.get_by_role("button", name="Invite").click()
    expect(page.get_by_role("heading", name="Invite teammates")).to_be_hidden()


def send_without_cookies(page):
    page.context.clear_cookies()
    page.locator("main form").first.evaluate("form => form.submit()")
    expect(page.get_by_role("heading", name="This page is out of date")).to_be_visible()


def delete_and_come_back(page):
    address = page.url
    page.once("dialog", lambda question: question.accept())
    page.get_by_label("More about this dataset").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted Data.")).to_be_visible()
    page.goto(address)


def add_a_sentence_too_late(page):
    queue = Queue.objects.get(pk=page.url.split("/")[-3])
    finish_first_pass(queue.created_by, queue)
    page.get_by_label("Your own sentences").fill("One more")
    with page.expect_navigation():
        page.get_by_role("button", name="Add").click()


def go_astray(page):
    page.goto("/projects/0/")
