"""Every page, wide and narrow, light and dark, with its folds, menus and dialogs open.

None has an axe-core finding or a console error, and nothing runs off the screen.
Set SEAL_SCREENSHOTS to a folder to keep a picture of each.
"""

import re
from urllib.parse import urlsplit

import pytest
from django.test.signals import template_rendered
from django.urls import resolve

from tests.support.browser import PATIENCE_MS
from tests.support.processes import CHECKOUT
from tests.support.sweep import steps
from tests.support.sweep.inspecting import equip, faults_of
from tests.support.sweep.stops import all_stops, page_routes

pytestmark = [pytest.mark.browser, pytest.mark.models]

FILLED_BY_SCRIPT = re.compile(r"/queues/\d+/(label|review|grid)/|/behaviour|/map/")
# The first fails any test that meets it. The second needs a model's files, and test_runs.py gives it to axe.
UNSWEPT_TEMPLATES = {"500.html", "analysis/runs/ask_labels.html"}
MEANT_REFUSALS = {(steps.send_without_cookies, 403), (steps.delete_and_come_back, 410), (steps.go_astray, 404)}


def templates_to_sweep():
    """Those that are a page, or hold something that opens."""
    folder, wanted = CHECKOUT / "templates", re.compile("{% extends|<details|<dialog")
    paths = (path for path in folder.rglob("*.html") if wanted.search(path.read_text("utf-8")))
    return {path.relative_to(folder).as_posix() for path in paths} - UNSWEPT_TEMPLATES


def sweep(stops, visit):
    """The faults, and the routes that were asked for."""
    pages, inspected, faults, routes = {}, set(), [], set()

    def note_refusal(answer):
        if answer.status >= 400 and (step, answer.status) not in MEANT_REFUSALS:
            faults.append((address, answer.status, answer.url))

    for person, address, step in stops:
        if person not in pages:
            pages[person] = visit(person, reduced_motion="reduce")
            equip(pages[person])
            pages[person].on("response", note_refusal)
        page = pages[person]
        page.goto(address, wait_until="networkidle" if FILLED_BY_SCRIPT.search(address) else "load")
        routes.add("/" + resolve(urlsplit(address).path).route)
        # A tab's address leads on to a page that has its own.
        if (person, page.url, step) in inspected:
            continue
        inspected.add((person, page.url, step))
        if step:
            step(page)
            page.wait_for_load_state()
        if "/behaviour" in address:
            # The network can be idle between two polls, before the model's answers replace the cases.
            page.locator("#preview-verdict .spinner").wait_for(state="hidden", timeout=PATIENCE_MS)
        name = f"{address[:60]} {step.__name__}" if step else address[:60]
        faults.extend((name, *fault) for fault in faults_of(page, name))
    return faults, routes


@pytest.mark.long
def test_every_page(transactional_db, live_server, admin, member, chat, service, settings, tmp_path, request):
    settings.SEAL_HELPER_MODELS = False
    stops, rendered = all_stops(admin, member, chat, service, tmp_path), set()

    def note_template(template, **rest):
        rendered.add(template.name)

    template_rendered.connect(note_template)
    # Asked for only now, so that its worker takes no job while the pages' contents are made.
    faults, routes = sweep(stops, request.getfixturevalue("visit"))
    template_rendered.disconnect(note_template)
    missed = ({route.pattern for route in page_routes()} - routes) | (templates_to_sweep() - rendered)
    faults += [f"{each} was not swept. Add a stop for it in tests/support/sweep/stops.py." for each in sorted(missed)]
    assert not faults, "\n".join(map(str, faults))
