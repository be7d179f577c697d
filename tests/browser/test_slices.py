import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_faults, wait_until_settled
from tests.support.slices import World, world_analysis

pytestmark = pytest.mark.browser


@pytest.fixture
def analysis(transactional_db, project):
    world = World(rows=300)
    return world_analysis(project, world, world.wrong(world.topic == 2, inside=0.7))


def test_a_lead_tests_a_hunch_then_merges_renames_and_dismisses(analysis, owner, visit):
    page = visit(owner, f"/analyses/{analysis.pk}/slices/")
    assert not accessibility_faults(page)
    page.get_by_label("Describe the rows").fill("pizza")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Is it chance?")).to_be_visible()
    wait_until_settled(page)
    expect(page.get_by_text("Unconfirmed")).to_be_visible()
    assert not accessibility_faults(page)

    page.locator(".crumbs").get_by_text("Slices").click()
    page.get_by_label("Merge About hotel").first.check()
    page.get_by_label("Merge pizza", exact=True).check()
    page.get_by_role("button", name="Merge them").click()
    wait_until_settled(page)
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("Trips")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Trips")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("1 dismissed")).to_be_visible()
