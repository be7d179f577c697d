"""Edits, undo, second tabs, a lost network and other people, on the labelling screen and the review screen."""

import json

import pytest
from playwright.sync_api import expect

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.actions.queues import set_state
from seal_platform.projects.actions.accounts import sign_in_path
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.team import remove_member
from tests.support.browser import accessibility_faults
from tests.support.queues import expire, work
from tests.support.screens import (
    NO,
    YES,
    Network,
    another_tab,
    answer_on,
    positive_queue,
    press_on,
    saved,
    screen_path,
    wake,
)
from tests.support.services import wait_until

pytestmark = pytest.mark.browser

FINISHED = "That’s everything for you"


@pytest.fixture(params=["label", "verdict"])
def kind(request):
    return request.param


@pytest.fixture
def start(visit, project, owner, kind):
    """start(4) is a queue of four items, and the owner's screen on it."""

    def open_screen(items):
        queue = positive_queue(project, kind, items)
        page = visit(owner, screen_path(queue))
        expect(page.locator("#item")).to_be_visible()
        return queue, page

    return open_screen


def test_undo_takes_back_an_edit_and_then_the_actions_before_it(start):
    queue, page = start(5)
    four = {f"text {number}": YES for number in range(4)}
    for number in range(4):
        answer_on(page, queue, number, YES)
    for reloads in False, True:
        press_on(page, "text 4", *["ArrowLeft"] * 4)
        answer_on(page, queue, 0, NO)
        assert saved(page, queue) == {**four, "text 0": NO}
        if reloads:
            page.reload()
        press_on(page, "text 4", "Backspace")
        assert saved(page, queue) == four
        if queue.kind == "verdict":
            assert dict(queue.project.items.exclude(gold_status="").values_list("text", "gold")) == four
        expect(page.locator("#earlier")).to_contain_text("positive")
        page.reload()
    press_on(page, "text 4", "Backspace")
    press_on(page, "text 3")
    assert list(saved(page, queue).keys() ^ four.keys()) == ["text 3"]


@pytest.mark.parametrize("then", ["edit", "undo"])
def test_the_last_action_stands_on_an_item_that_was_undone_before_a_reload(start, then):
    queue, page = start(1)
    answer_on(page, queue, 0, YES)
    page.keyboard.press("Backspace")
    assert saved(page, queue) == {}
    page.reload()
    press_on(page, "text 0")
    page.context.set_offline(True)
    answer_on(page, queue, 0, NO)
    page.keyboard.press("ArrowLeft" if then == "edit" else "Backspace")
    if then == "edit":
        answer_on(page, queue, 0, YES)
    page.context.set_offline(False)
    assert saved(page, queue) == ({"text 0": YES} if then == "edit" else {})
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("kind", ["verdict"])
def test_a_skipped_item_can_be_answered_after_a_reload(start):
    queue, page = start(2)
    press_on(page, "text 0", "ArrowRight")
    assert saved(page, queue) == {}
    page.reload()
    press_on(page, "text 1", "ArrowLeft")
    answer_on(page, queue, 0, YES)
    assert saved(page, queue) == {"text 0": YES}


def test_closing_a_spare_tab_leaves_the_working_tab_its_items(start, project, member):
    queue, page = start(3)
    ben, spare = member(project), another_tab(page)
    press_on(spare, "text 0")
    # Within the site: on leaving it, a busy browser may end the page's process before the page has said goodbye.
    spare.goto("/")
    wait_until(lambda: min(queue.seats.get().tabs.values()) < 0, "the tab's goodbye")
    assert claim(ben, queue) == []
    answer_on(page, queue, 0, NO)
    assert saved(page, queue) == {"text 0": NO}
    page.goto("/")
    wait_until(lambda: not queue.leases.exists(), "the last tab to give its items back")
    assert len(claim(ben, queue, 3)) == 2


def test_a_second_tab_does_not_store_again_what_the_first_has_undone(start):
    queue, page = start(2)
    first_is_cut = Network(page)
    first_is_cut.state = Network.CUT
    answer_on(page, queue, 0, NO)
    press_on(page, "text 1", "Backspace")
    second = page.context.new_page()
    second_is_cut = Network(second)
    second_is_cut.state = Network.CUT
    second.goto(page.url)
    expect(second.get_by_role("alert")).to_contain_text("2 answers not saved yet")
    for tab, network in (page, first_is_cut), (second, second_is_cut):
        network.state = Network.UP
        wake(tab)
        assert saved(tab, queue) == {}
    assert queue.answers.count() == 2
    answer_on(second, queue, 0, YES)
    press_on(page, "text 1")


def test_late_answers_are_kept_and_one_that_is_refused_is_never_called_saved(start, project, member):
    queue, page = start(3)
    page.context.set_offline(True)
    for number in range(3):
        answer_on(page, queue, number, NO)
    expire(queue)
    ben = member(project)
    submit_answer(ben, claim(ben, queue, 3)[1], YES)
    page.context.set_offline(False)
    assert saved(page, queue) == {"text 0": NO, "text 1": YES, "text 2": NO}
    expect(page.locator("#except")).to_have_text("except 1")
    for _ in range(2):
        expect(page.get_by_role("alert")).to_contain_text("Your answer (negative) to “text 1” was not saved")
        expect(page.get_by_text("some of your work was not saved")).to_be_visible()
        expect(page.get_by_text("Every answer that you gave is saved")).to_be_hidden()
        page.reload()
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_text(FINISHED)).to_be_visible()


def test_a_refused_answer_can_be_sent_again_or_undone(start, owner):
    queue, page = start(4)
    set_state(owner, queue, "closed")
    answer_on(page, queue, 0, NO)
    expect(page.locator("#saving")).to_have_text("Not saved")
    set_state(owner, queue, "open")
    page.get_by_role("button", name="Try again").click()
    assert saved(page, queue) == {"text 0": NO}

    # The same person, on another device.
    work(owner, queue, [YES, YES])
    answer_on(page, queue, 1, NO)
    page.get_by_role("button", name="Save this instead").click()
    assert saved(page, queue)["text 1"] == NO
    answer_on(page, queue, 2, NO)
    expect(page.get_by_role("alert")).to_contain_text("already answered")
    page.keyboard.press("Backspace")
    assert saved(page, queue) == {"text 0": NO, "text 1": NO, "text 2": YES}
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("kind", ["verdict"])
def test_an_undo_that_is_refused_is_not_called_undone(start, owner):
    queue, page = start(2)
    answer_on(page, queue, 0, YES)
    saved(page, queue)
    set_state(owner, queue, "closed")
    press_on(page, "text 1", "Backspace")
    expect(page.get_by_role("alert")).to_contain_text("Your undo to “text 0” was not saved")
    press_on(page, "text 1")
    assert page.locator("#said").inner_text() == ""


def test_a_tab_asks_who_is_working_when_someone_else_has_signed_in(start, project, owner, member):
    queue, page = start(6)
    page.context.set_offline(True)
    answer_on(page, queue, 0, NO)
    network, elsewhere = Network(page), page.context.new_page()
    network.state = Network.CUT
    page.context.set_offline(False)
    site = page.url.partition("/queues/")[0]
    elsewhere.goto(site + sign_in_path(member(project)))
    network.state = Network.UP
    wake(page)
    expect(page.get_by_role("heading", name="This tab is Owner’s. Who is working?")).to_be_visible()
    expect(page.get_by_text("1 answer waits in this browser")).to_be_visible()
    expect(page.get_by_role("button", name="Go on as Annotator 1")).to_be_visible()
    assert accessibility_faults(page) == []
    for key in "1", "k", "Backspace", "ArrowRight":
        page.keyboard.press(key)
    # A retry that overlapped the sign-in would carry the ended session, and its reply would delete the new cookie.
    network.state = Network.CUT
    with page.expect_event("requestfailed"):
        wake(page)
    assert not queue.answers.exists()
    elsewhere.goto(site + sign_in_path(owner))
    network.state = Network.UP
    wake(page)
    press_on(page, "text 1")
    assert saved(page, queue) == {"text 0": NO}
    assert queue.answers.get().user == owner


def test_notes_and_ticks_on_an_earlier_item_are_kept_on_leaving_it(visit, owner, kind):
    queue = positive_queue(create_project(owner, "Moods", "multi", ["calm", "glad", "sad"]), kind, 3)
    page = visit(owner, screen_path(queue))
    keep, open_list = (["2", "Enter"], []) if kind == "label" else (["k"], ["o"])

    def stored(text):
        saved(page, queue)
        return queue.answers.standing().values_list("labels", "flagged", "comment").get(task__item__text=text)

    press_on(page, "text 0", *keep)
    press_on(page, "text 1", *keep)
    press_on(page, "text 2", "ArrowLeft")
    press_on(page, "text 1", "!", ",", *"odd", "Enter", "ArrowLeft")
    assert stored("text 1") == (["glad"], True, "odd")
    press_on(page, "text 0", *open_list, "3", "ArrowRight")
    assert stored("text 0") == (["glad", "sad"], False, "")

    # Looking changes nothing, nor does a change that is undone before leaving, nor clearing every tick.
    press_on(page, "text 1", *open_list, "ArrowLeft")
    press_on(page, "text 0", "!", "Backspace", "ArrowRight")
    press_on(page, "text 1", *open_list, "2", "ArrowRight")
    expect(page.locator("#said")).to_contain_text("Nothing was ticked")
    press_on(page, "text 1", "ArrowRight")
    assert (stored("text 1"), queue.answers.count()) == ((["glad"], True, "odd"), 4)

    press_on(page, "text 2", "ArrowLeft", "!")
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.accept()


def test_undo_takes_back_a_change_that_moving_on_has_just_kept(start):
    queue, page = start(4)
    three = {f"text {number}": YES for number in range(3)}
    for number in range(3):
        answer_on(page, queue, number, YES)
    press_on(page, "text 3", "ArrowLeft", "ArrowLeft")
    for move, neighbour in ("ArrowRight", "text 2"), ("ArrowLeft", "text 0"):
        press_on(page, "text 1", "!", move)
        press_on(page, neighbour, "Backspace")
        assert saved(page, queue) == three
        assert not queue.answers.standing().filter(flagged=True).exists()


@pytest.mark.parametrize("kind", ["label"])
def test_undo_meets_refused_answers_in_the_order_that_they_were_given(start, owner):
    # Only one is left at the reload, which may hand several back in another order.
    queue, page = start(6)
    notices = page.locator("#refusals .notice")
    answer_on(page, queue, 0, YES)
    saved(page, queue)
    page.context.set_offline(True)
    for number in 1, 2, 3:
        answer_on(page, queue, number, NO)
    # The same person, on another device, and before those.
    work(owner, queue, [YES] * 3)
    page.context.set_offline(False)
    expect(notices).to_have_count(3)
    for left in 2, 1:
        page.keyboard.press("Backspace")
        expect(page.locator("#said")).to_contain_text("It had not been saved")
        expect(notices).to_have_count(left)
    answer_on(page, queue, 4, NO)
    assert len(saved(page, queue)) == 5
    page.reload()
    press_on(page, "text 5", "Backspace")
    press_on(page, "text 4")
    assert len(saved(page, queue)) == 4
    expect(notices).to_have_count(1)


@pytest.mark.parametrize("how", ["removed", "absent"])
def test_the_screen_waits_for_items_that_someone_else_holds(visit, project, owner, member, kind, how):
    queue, ana = positive_queue(project, kind, 3), member(project)
    claim(ana, queue, 2)
    page = visit(None, "/sign-in/")
    page.clock.install()
    page.goto(sign_in_path(owner, screen_path(queue)))
    answer_on(page, queue, 2, NO)
    expect(page.get_by_role("heading", name="Someone else holds the last 2 items")).to_be_visible()
    expect(page.get_by_text(FINISHED)).to_be_hidden()
    remove_member(owner, ana.memberships.get()) if how == "removed" else expire(queue)
    page.clock.fast_forward(5000)
    answer_on(page, queue, 0, NO)
    answer_on(page, queue, 1, NO)
    expect(page.get_by_text(FINISHED)).to_be_visible()


def test_someone_who_is_removed_is_told_so_and_nothing_is_called_saved(visit, project, owner, member):
    queue, ana = positive_queue(project, "label", 2), member(project)
    page = visit(ana, screen_path(queue))
    answer_on(page, queue, 0, NO)
    saved(page, queue)
    remove_member(owner, ana.memberships.get())
    answer_on(page, queue, 1, NO)
    expect(page.get_by_role("heading", name="You cannot work in this queue")).to_be_visible()
    expect(page.locator("#saving")).to_have_text("Not saved")
    for name in "Back", "Undo":
        expect(page.get_by_role("button", name=name, exact=True)).to_be_disabled()
    assert [task.item.text for task in claim(owner, queue)] == ["text 1"]


def test_answers_that_the_released_screen_left_in_the_browser_are_delivered(visit, project, owner, kind):
    queue = positive_queue(project, kind, 4)
    tasks = claim(owner, queue, 3)
    # The first entry had arrived, and its reply was lost.
    submit_answer(owner, tasks[0], NO)

    def entry(number, task, labels, revision):
        route = "undo" if labels is None else "answers" if kind == "label" else "verdict"
        fields = {} if labels is None else {"labels": labels, "seconds": 2, "comment": "", "flagged": False}
        fields |= {"verdict": "other"} if route == "verdict" else {}
        before = {"task": task.pk, "text": task.item.text, "text_pair": ""}
        after = {**before, **fields, "kind": "answer" if labels else "withdrawn", "revision": (revision or 0) + 1}
        return {
            "id": f"176000000000{number}-0.8401877171547095",
            "url": f"/api/v1/tasks/{task.pk}/{route}/",
            "body": {**fields, "revision": revision, "hold": 3},
            "note": {"before": before, "after": after},
        }

    actions = [(0, NO, None), (1, NO, None), (0, YES, 1), (2, NO, None), (2, None, 1)]
    entries = [entry(number, tasks[index], *rest) for number, (index, *rest) in enumerate(actions)]
    page = visit(owner)
    key = f"seal:answers:{owner.pk}:{queue.pk}:{queue.created_at.timestamp()}"
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", [key, json.dumps(entries)])
    page.goto(screen_path(queue))
    press_on(page, "text 2")
    assert saved(page, queue) == {"text 0": YES, "text 1": NO}
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('seal:answers'))") == []


def test_answers_are_sent_when_the_browser_will_not_store_them(start):
    queue, page = start(2)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.context.set_offline(True)
    answer_on(page, queue, 0, NO)
    expect(page.get_by_role("alert")).to_contain_text("Keep this tab open")
    page.context.set_offline(False)
    assert saved(page, queue) == {"text 0": NO}
