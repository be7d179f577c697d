import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotations.actions.answers import submit_answer
from annotations.actions.queues import create_queue, set_state
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import accessibility_faults
from tests.support.queues import emotions, make_queue
from tests.support.screens import press_on, saved
from tests.support.site import make_version

pytestmark = pytest.mark.browser


def open_screen(visit, user, queue, **options):
    page = visit(user, reverse("annotations:queue-work", args=[queue.pk]), **options)
    expect(page.locator("#item")).to_be_visible()
    return page


def test_keys_answer_skip_flag_undo_and_edit(visit, project, owner):
    queue = make_queue(project, 5)
    page = open_screen(visit, owner, queue)
    press_on(page, "text 0", "2")
    press_on(page, "text 1", "2")
    press_on(page, "text 2", "Backspace")
    press_on(page, "text 1", "1")
    press_on(page, "text 2", "!", ",", *"1-odd", "Enter", "ArrowRight")
    press_on(page, "text 3", "-")
    press_on(page, "text 4", *["ArrowLeft"] * 4)
    expect(page.get_by_text("Your earlier answer: positive")).to_be_visible()
    press_on(page, "text 0", "1")
    expect(page.locator("#text")).to_have_text("text 4")
    page.get_by_role("button", name="positive").dblclick()
    expect(page.get_by_text("That’s everything for you")).to_be_visible()
    assert saved(page, queue) == {"text 0": ["negative"], "text 1": ["negative"], "text 3": [], "text 4": ["positive"]}
    assert queue.answers.values_list("flagged", "comment").get(kind="skip") == (True, "1-odd")
    page.reload()
    expect(page.locator("#count")).to_have_text("5 of 5")
    page.keyboard.press("ArrowLeft")
    press_on(page, "text 4", "1")
    assert saved(page, queue)["text 4"] == ["negative"]


def test_failed_saves_are_shown_survive_a_reload_and_land_on_their_own_items(visit, project, owner):
    queue = make_queue(project, 6)
    page = open_screen(visit, owner, queue)
    page.on("dialog", lambda dialog: dialog.accept())

    def lose_the_reply(route):
        route.fetch()
        route.fulfill(status=502, body="<html>Bad gateway</html>")

    page.route("**/answers/", lose_the_reply)
    press_on(page, "text 0", "1")
    press_on(page, "text 1", "2")
    expect(page.get_by_role("alert")).to_contain_text("2 answers not saved yet")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("2 answers not saved yet")
    page.unroute_all(behavior="wait")
    press_on(page, "text 2", "1")
    assert saved(page, queue) == {"text 0": ["negative"], "text 1": ["positive"], "text 2": ["negative"]}
    assert queue.answers.count() == 3

    submit_answer(owner, queue.tasks.get(item__text="text 3"), ["positive"])  # as another tab would
    press_on(page, "text 3", "1")
    expect(page.get_by_role("alert")).to_contain_text("already answered this item (positive)")
    set_state(owner, queue, "paused")
    press_on(page, "text 4", "1")
    assert saved(page, queue)["text 3"] == ["positive"]


def test_typing_finds_one_of_many_labels(visit, owner):
    labels = [f"intent_{number}" for number in range(75)] + ["card_arrival", "lost_card"]
    queue = make_queue(create_project(owner, "Intents", "single", labels), 2)
    page = open_screen(visit, owner, queue)
    press_on(page, "text 0", *"card lo", "Enter")
    press_on(page, "text 1", *"card", "Enter")
    assert saved(page, queue) == {"text 0": ["lost_card"], "text 1": ["card_arrival"]}


def test_it_is_light_accessible_and_fits_a_phone(visit, owner):
    project = emotions(owner)
    version = make_version(project, [NewRow("<b>كان الطعام رائعًا</b>", text_pair="word " * 3000), NewRow("Thanks!")])
    queue = create_queue(owner, project, "Queue", version=version)
    page = open_screen(visit, owner, queue, width=390, color_scheme="dark")
    sizes = "performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"
    assert 10_000 < page.evaluate(sizes) < 150_000
    expect(page.locator("#text")).to_have_text("<b>كان الطعام رائعًا</b>")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert accessibility_faults(page) == []
    for name in "love", "joy", "Save":
        page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#text")).to_have_text("Thanks!")
    for label in page.get_by_role("group", name="Labels").get_by_role("button").all():
        assert label.bounding_box()["y"] < 700
    saved(page, queue)
    assert list(queue.answers.values_list("labels", flat=True)) == [["joy", "love"]]
