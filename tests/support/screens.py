"""Driving the labelling screen and the review screen alike."""

from contextlib import suppress
from urllib.parse import urljoin

from django.conf import settings
from playwright.sync_api import Error, expect

from annotations.actions.queues import create_queue
from tests.support.site import client_for, make_version

YES, NO = ["positive"], ["negative"]
# What gives each answer in each kind of queue, where every item starts out as positive.
KEYS = {"label": {"positive": ["2"], "negative": ["1"]}, "verdict": {"positive": ["k"], "negative": ["o", "1"]}}


def positive_queue(project, kind, items, **options):
    version = make_version(project, [(f"text {number}", project.label_names()[1]) for number in range(items)])
    return create_queue(version.created_by, project, "Queue", version=version, kind=kind, **options)


def screen_path(queue):
    return f"/queues/{queue.pk}/label/"


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def press_on(page, text, *keys):
    expect(page.locator("#text:visible")).to_have_text(text)
    for key in keys:
        page.keyboard.press(key)


def answer_on(page, queue, number, labels):
    press_on(page, f"text {number}", *KEYS[queue.kind][labels[0]])


def saved(page, queue):
    """The standing answers by their items' texts, once the screen says that it has saved them."""
    expect(page.locator("#saving")).to_have_text("Saved")
    return dict(queue.answers.standing().values_list("task__item__text", "labels"))


def sign_in_instead(page, user):
    """Give the whole browser to another person's session, as signing in in another tab does."""
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": client_for(user).cookies[name].value, "url": urljoin(page.url, "/")}
    page.context.add_cookies([cookie])


def wake(page):
    """What the browser tells a page when its network is back, so that the test need not wait for the next retry."""
    page.evaluate("dispatchEvent(new Event('online'))")


class Network:
    """Stands between a browser's tabs and the API. Pages still load, so that one can be reloaded while it is cut."""

    UP, CUT, LOSING_REPLIES = "up", "cut", "losing replies"

    def __init__(self, tabs):
        """`tabs` is one page, or a whole browser context."""
        self.state = self.UP
        tabs.route("**/api/v1/**", self._handle)

    def _handle(self, route):
        # The tab may be closed or reloaded meanwhile.
        with suppress(Error):
            if self.state == self.UP:
                route.continue_()
                return
            if self.state == self.LOSING_REPLIES:
                route.fetch()
            route.abort()
