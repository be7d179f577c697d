import re

import pytest
from playwright.sync_api import expect

from seal_platform.corpus.models.selections import Selection
from tests.support.browser import accessibility_faults, wait_until_settled
from tests.support.clusters import topic_analysis
from tests.support.site import api_for

pytestmark = pytest.mark.browser


@pytest.fixture
def analysis(transactional_db, project):
    return topic_analysis(project, rows=120, quick=False)


def test_clusters_are_tuned_merged_and_renamed(analysis, owner, visit):
    page = visit(owner, analysis.get_absolute_url())
    assert not accessibility_faults(page)
    page.get_by_role("link", name="Clusters", exact=True).click()
    wait_until_settled(page)
    expect(page.get_by_label("Loss quantile")).to_be_hidden()
    expect(page.get_by_role("columnheader", name="Stability")).to_be_hidden()
    page.get_by_text("Tune the clusters").click()
    page.get_by_label("Loss quantile").fill("0.75")
    page.get_by_role("spinbutton", name="Clusters").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="5 clusters of the 30 highest-loss rows")).to_be_visible()
    expect(page.locator("#clusters")).to_contain_text(re.compile(r"dmax \d"))
    for tick in page.locator("[name=cluster]").all()[:2]:
        tick.check()
    assert not accessibility_faults(page)
    page.get_by_role("button", name="Merge").click()
    wait_until_settled(page)
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill("Dentist visits")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Named by Owner")).to_be_visible()


def test_the_map_shows_a_row_and_a_lasso_sends_one_topic_to_review(analysis, owner, visit):
    points = api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/map/").json()
    page = visit(owner, f"{analysis.get_absolute_url()}map/")
    expect(page.get_by_text("Loading the map")).to_be_hidden()
    box = page.locator("[data-map-canvas]").bounding_box()
    height = box["height"] - 48
    width = min(box["width"] - 48, height * 1.9)
    dentists = [
        (box["x"] + box["width"] / 2 + (x - 0.5) * width, box["y"] + 24 + y * height)
        for row, x, y in zip(points["row"], points["x"], points["y"], strict=True)
        if row % 4 == 0
    ]
    page.mouse.move(*dentists[0])
    expect(page.locator("[data-map-tip]")).to_contain_text(re.compile(r"The dentist was.*Label.*Model.*Loss", re.S))

    (left, right), (top, bottom) = ((min(axis) - 6, max(axis) + 6) for axis in zip(*dentists, strict=True))
    page.get_by_text("Lasso", exact=True).click()
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom)):
        page.mouse.move(*corner)
    page.mouse.up()
    expect(page.get_by_text(re.compile(r"^30 rows selected, \d+ wrong"))).to_be_visible()
    expect(page.locator("[data-map-preview]")).to_contain_text("The dentist was")
    assert not accessibility_faults(page)
    page.get_by_role("button", name="Send to review").click()
    page.wait_for_url(re.compile("selection="))
    assert all("dentist" in entry.item.text for entry in Selection.objects.get(size=30).entries.all())

    page.go_back()
    expect(page.get_by_text("Loading the map")).to_be_hidden()
    page.locator("[data-map-canvas]").press("Enter")
    expect(page.get_by_text(re.compile(r"^120 rows selected"))).to_be_visible()
    page.keyboard.press("+")
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile(r"^120 rows selected"))).to_be_hidden()
