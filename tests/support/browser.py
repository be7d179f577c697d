"""A real Chromium against a live server with a worker."""

import os
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from django.db import connection, connections

from seal_platform.jobs import lifecycle
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.runner import run_job
from seal_platform.jobs.worker import report_alive
from seal_platform.projects.actions.accounts import sign_in_path
from tests.support.processes import FULL_BROWSERS, SHELL, installed_chromium, launch_chromium

PATIENCE_MS = 120_000
# The shell is the same engine without Chromium's own toolbars, which take over a second to draw for each visitor.
BROWSERS = (SHELL, *FULL_BROWSERS)
# How Chromium and htmx log a refused request, which is no fault of the page.
REFUSALS_LOGGED = ("Failed to load resource", "Response Status Error Code 4")
# How htmx logs a request that it dropped for a newer one. One that fails is also logged as htmx:sendError.
REPLACED_LOGGED = ("htmx:sendAbort", "htmx:afterRequest")


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        if installed_chromium(BROWSERS) is None and not Path(playwright.chromium.executable_path).exists():
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("No Chromium; set SEAL_CHROMIUM.")
        expect.set_options(timeout=PATIENCE_MS / 4)
        browser = launch_chromium(playwright, BROWSERS)
        yield browser
        browser.close()


def _has_work(lane):
    """In plain SQL, since it is asked forty times a second for as long as a browser test lasts."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM jobs_job WHERE state = 'queued' AND lane = %s LIMIT 1", [lane])
        return bool(cursor.fetchall())


@pytest.fixture
def worker(transactional_db):
    """Runs jobs as they come, in a thread for each lane."""
    finished = threading.Event()

    def work(lane):
        while not finished.wait(0.1):
            while not finished.is_set() and _has_work(lane) and (job := lifecycle.claim(Job.objects.filter(lane=lane))):
                run_job(job)
        connection.close()

    def beat():
        """Apart from the lanes, or a job that loads a model would make the worker seem dead."""
        while not finished.is_set():
            report_alive("test")
            finished.wait(5)
        connection.close()

    threads = [threading.Thread(target=beat), *(threading.Thread(target=work, args=[lane]) for lane in Lane.values)]
    for thread in threads:
        thread.start()
    yield
    finished.set()
    Job.objects.update(cancel_requested=True)
    for thread in threads:
        thread.join()


@pytest.fixture
def visit(live_server, worker):
    """visit(user, "/path/") is a page in a browser of that person's own; visit(None, ...) is signed out.

    The test fails if any page throws or breaks the Content-Security-Policy, or the server answers 500.
    """
    faults = []

    def check_console(message):
        if message.type == "error" and not message.text.startswith(REFUSALS_LOGGED + REPLACED_LOGGED):
            faults.append(message.text)

    with chromium() as browser:

        def open_page(user, path="/", width=1440, **options):
            viewport = {"width": width, "height": 900}
            tabs = browser.new_context(base_url=live_server.url, viewport=viewport, **options)
            tabs.set_default_timeout(PATIENCE_MS / 4)
            tabs.on("console", check_console)
            tabs.on("weberror", lambda fault: faults.append(str(fault.error)))
            tabs.on("response", lambda response: response.status == 500 and faults.append(f"500 {response.url}"))
            page = tabs.new_page()
            page.goto(sign_in_path(user, path) if user else path)
            return page

        yield open_page
        connections.close_all()
    assert not faults


def wait_until_settled(page):
    """Until the page has run its scripts, and shows no job, whose end would reload it."""
    # The toasts come last, so a page that is half read does not pass for one with no job.
    page.locator("body:has(> .toasts):not(:has([hx-trigger='every 1s']))").wait_for(timeout=PATIENCE_MS)
    page.wait_for_load_state()


@cache
def axe_script():
    from axe_playwright_python.sync_playwright import Axe

    return Axe().axe_script


def accessibility_faults(page, within="document", minor_too=False, **options):
    """axe-core's findings, by default the serious ones. `within` is JavaScript, and `options` are axe's."""
    # A page's text can be found before its stylesheets and scripts have come.
    page.wait_for_load_state()
    # What htmx is replacing is dimmed, and its successor stays so until it has settled.
    page.locator(".htmx-request, .htmx-settling").first.wait_for(state="detached")
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe_script())
    # Only an experimental rule and a moderate one need the stylesheets and media that axe would load again.
    options |= {"resultTypes": ["violations"], "preload": False}
    violations = page.evaluate(f"async (options) => (await axe.run({within}, options)).violations", options)
    return [
        (violation["id"], node["target"], node["failureSummary"])
        for violation in violations
        if minor_too or violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


def look_at(page, name):
    """It passes axe-core and fits a phone. Set SEAL_SCREENSHOTS to a folder to keep pictures."""
    assert not accessibility_faults(page)
    for width in (390, 1440):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SEAL_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
