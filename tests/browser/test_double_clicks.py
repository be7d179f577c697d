from threading import Semaphore

import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue
from seal_platform.projects import idempotency
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import ApiToken, Project
from tests.support.browser import PATIENCE_MS
from tests.support.site import make_version

pytestmark = [pytest.mark.browser, pytest.mark.portable]


@pytest.fixture
def repeats(monkeypatch):
    """The addresses that were answered as repeats."""
    seen, repeat = [], idempotency._repeat
    monkeypatch.setattr(idempotency, "_repeat", lambda reply, sent: seen.append(sent.path) or repeat(reply, sent))
    return seen


@pytest.fixture
def double_click(monkeypatch):
    """The second click comes once the server has the first, whose reply is held back until it has the second."""
    held, repeated, sent = Semaphore(0), Semaphore(0), set()
    fingerprint, settle, patience = idempotency._fingerprint, idempotency._settle, PATIENCE_MS / 4000

    def notice_a_repeat(*given):
        if (digest := fingerprint(*given)) in sent:
            repeated.release()
        sent.add(digest)
        return digest

    def hold_back(*given):
        held.release()
        repeated.acquire(timeout=patience)
        settle(*given)

    def click_twice(button):
        mouse = button.page.mouse
        button.hover()
        mouse.down()
        mouse.up()
        assert held.acquire(timeout=patience), "The first click sent nothing."
        mouse.down(click_count=2)
        mouse.up(click_count=2)

    monkeypatch.setattr(idempotency, "_fingerprint", notice_a_repeat)
    monkeypatch.setattr(idempotency, "_settle", hold_back)
    return click_twice


def test_a_double_click_joins_once_and_makes_one_project_and_one_token(visit, owner, project, repeats, double_click):
    link = invite(owner, project, "viewer")[1]
    page = visit(None, link)
    page.get_by_label("Your name").fill("New")
    page.get_by_label("Email").fill("new@example.com")
    page.get_by_label("Choose a password").fill("a long pass phrase")
    double_click(page.get_by_role("button", name="Join"))
    expect(page.get_by_role("heading", name="Reviews", exact=True)).to_be_visible()

    page.goto("/projects/new/")
    page.get_by_label("Name").fill("Tickets")
    double_click(page.get_by_role("button", name="Create project"))
    expect(page.locator(".project-name")).to_have_text("Tickets")
    assert Project.objects.filter(name="Tickets").count() == 1

    page.goto("/account/")
    form = page.locator('form[action="/account/tokens/"]')
    form.get_by_role("textbox").fill("Laptop")
    double_click(form.get_by_role("button"))
    assert ApiToken.matching(page.locator("#secret").input_value()).get() == ApiToken.objects.get()
    assert repeats == [link, "/projects/new/", "/account/tokens/"]


def test_an_htmx_button_counts_a_double_click_once_and_a_change_of_mind_each_time(visit, owner, project, repeats):
    queue = create_queue(owner, project, "New", version=make_version(project, [("Fine", None)]), first_pass=True)
    page = visit(owner, f"/queues/{queue.pk}/first-pass/")
    keep, drop = (page.get_by_role("button", name=name, exact=True) for name in ("Keep", "Drop"))
    for button in (keep, drop, keep):
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")
        # The buttons that a reply draws do nothing until htmx has settled them.
        expect(page.locator(".htmx-settling")).to_have_count(0)
    assert (queue.tasks.get().state, repeats) == ("kept", [])

    # The second click comes just after the reply to the first, on the button that the reply drew.
    drop.evaluate("""({ id }) => {
      document.addEventListener("htmx:afterSettle", () => document.getElementById(id).click(), { once: true });
    }""")
    with page.expect_response(lambda response: "idempotent-replayed" in response.headers):
        drop.click()
    assert (queue.tasks.get().state, len(repeats)) == ("dropped", 1)
