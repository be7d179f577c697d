"""Menus that act on a change, under the keyboard."""

import pytest
from playwright.sync_api import expect

from suites.actions.versions import freeze
from tests.support.suites import make_suite
from tests.support.team import role_in

pytestmark = pytest.mark.browser


def test_an_arrow_key_on_a_role_menu_asks_first(visit, project, owner, member):
    person, asked = member(project, "reviewer"), []
    page = visit(owner, f"/projects/{project.pk}/team/")
    menu = page.get_by_label(f"Role of {person}")
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    menu.press("ArrowUp")
    expect(menu).to_have_value("reviewer")
    assert asked == [f"Change the role of {person} from reviewer to owner?"]
    assert role_in(project, person.email) == "reviewer"
    page.once("dialog", lambda dialog: dialog.accept())
    menu.press("ArrowDown")
    expect(page.get_by_text("now has the role annotator")).to_be_visible()
    assert role_in(project, person.email) == "annotator"


@pytest.mark.parametrize("done", ["Enter", "Tab"])
def test_a_filter_waits_until_the_keyboard_has_chosen(visit, project, owner, done):
    suite = freeze(owner, make_suite(project)).suite
    page = visit(owner, f"/suites/{suite.pk}/cases/")
    page.evaluate("window.sent = 0; addEventListener('submit', () => window.sent++)")
    menu = page.get_by_label("Which cases to show")
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        menu.press(key)
    assert page.evaluate("window.sent") == 0
    chosen = menu.input_value()
    menu.press(done)
    page.wait_for_url(f"**/*show={chosen}*")
    menu.select_option(index=0)
    page.wait_for_url(lambda url: f"show={chosen}" not in url)
