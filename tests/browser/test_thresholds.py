import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.analysis.test_thresholds import run  # noqa: F401

pytestmark = pytest.mark.browser


def test_a_threshold_is_dragged_along_the_curve_and_kept(transactional_db, run, owner, request):  # noqa: F811
    page = request.getfixturevalue("visit")(owner, reverse("analysis:thresholds", args=[run.analysis.pk]))
    form = page.locator("[data-curve]").first
    recall = form.locator("dt:text-is('Recall') + dd")
    expect(recall).to_have_text("40.0%")
    plot = form.locator("svg").bounding_box()
    form.locator(".handle").hover()
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 0.95, plot["y"] + plot["height"] * 0.2, steps=4)
    page.mouse.up()
    expect(recall).to_have_text("100.0%")
    expect(form.locator("output")).to_have_text("0.23")
    page.get_by_label("Threshold", exact=True).press("ArrowRight")
    page.get_by_role("button", name="Use this threshold").click()
    expect(page.get_by_text("from a probability of 0.24")).to_be_visible()
    expect(page.locator("#analysis-progress")).to_have_count(0)
    run.refresh_from_db()
    assert (run.thresholds, run.analysis.accuracy) == ({"positive": 0.24}, 0.95)
