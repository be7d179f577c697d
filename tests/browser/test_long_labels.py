import pytest

from seal_platform.projects.actions.projects import create_project
from tests.support.site import make_version

pytestmark = pytest.mark.browser

LONG = "a_recurring_card_payment_that_was_taken_twice_in_one_month_and_not_refunded"
SPILLING_CHIPS = "[...document.querySelectorAll('.chip')].filter((chip) => chip.scrollWidth > chip.clientWidth).length"


def test_a_label_or_name_that_is_one_long_word_stays_in_its_box(visit, owner):
    project = create_project(owner, LONG, "single", [LONG, "other"])
    dataset = make_version(project, [("Charged twice", LONG), ("Hello", "other")], LONG).dataset
    page, home = visit(owner), project.get_absolute_url()
    for address in (home, f"{home}settings/", f"{home}upload/", dataset.get_absolute_url()):
        page.goto(address)
        for width in (1440, 390):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") == width, address
            assert page.evaluate(SPILLING_CHIPS) == 0, address
