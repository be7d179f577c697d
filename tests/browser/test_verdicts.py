import csv

import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.imports import import_path
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import accessibility_faults
from tests.support.mislabels import noisy
from tests.support.services import wait_until
from tests.support.site import make_version

pytestmark = pytest.mark.browser


def press(page, *keys):
    """Answer the item on the screen, and return its text once the next has taken its place."""
    expect(page.locator("#desk")).to_be_visible()
    text = page.locator("#text").text_content()
    for key in keys:
        page.keyboard.press(key)
    page.locator("#saving[data-state=saved]").wait_for(state="attached")
    return text


def test_a_lead_reviews_undoes_reverts_and_exports(visit, owner, project, tmp_path):
    data, path = noisy(120), tmp_path / "visits.csv"
    with path.open("w", newline="") as file:
        rows = [[f"v{row}", text, data.given[row][0], "web"] for row, text in enumerate(data.texts)]
        csv.writer(file).writerows([["id", "text", "label", "channel"], *rows])
    import_path(owner, path, project=project)
    analysis = wait_until(project.analyses.exclude(finished_at=None).first, "the analysis")

    page = visit(owner, f"/analyses/{analysis.pk}/mislabels/")
    assert not accessibility_faults(page)
    page.get_by_role("button", name="Send to review").click()
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Start reviewing").click()
    expect(page.locator("#reasons")).to_contain_text("most similar rows")
    assert not accessibility_faults(page)

    mistake = press(page, "x")
    press(page, "Backspace")
    expect(page.locator("#text")).to_have_text(mistake)
    taken, kept, other = press(page, "s"), press(page, "k"), press(page, "o", "b", "1", "2", "Enter")
    both, ambiguous, excluded, reverted = (press(page, key) for key in "baxs")
    assert taken == mistake

    page.goto(f"/queues/{project.queues.get().pk}/results/")
    expect(page.locator(".stat").first).to_contain_text("in 7 settled")
    assert not accessibility_faults(page)
    page.get_by_role("button", name="Revert").first.click()
    expect(page.locator(".stat").first).to_contain_text("in 6 settled")
    page.get_by_role("link", name="Download the corrected file").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()

    with download.value.path().open(newline="", encoding="utf-8-sig") as file:
        header, *exported = csv.reader(file)
    assert header[:4] == ["id", "text", "label", "channel"]
    assert [row[0] for row in exported] == [row[0] for row in rows]
    before, after = ({row[1]: row[2] for row in table} for table in (rows, exported))
    assert after[taken] == data.true[data.texts.index(taken)][0] != before[taken]
    assert (after[kept], after[reverted]) == (before[kept], before[reverted])
    assert after[both] == after[other] == "negative|positive"
    lines = {row[1]: row for row in exported}
    assert "ambiguous" in lines[ambiguous] and "excluded" in lines[excluded]

    page.goto(f"/analyses/{analysis.pk}/true-score/")
    expect(page.locator(".stats")).to_contain_text("after 6 rows were reviewed")
    assert not accessibility_faults(page)


def test_a_blind_item_shows_no_label_and_a_long_list_keeps_the_letters(visit, owner, member):
    labels = ["apple pay", "exchange", *(f"intent {number}" for number in range(50))]
    project = create_project(owner, "Intents", "single", labels)
    version = make_version(project, [("Can I pay by watch?", "exchange"), ("Hello?", "intent 3")])
    queue = create_queue(owner, project, "Blind", version=version, kind="verdict", blind_share=1)
    page = visit(member(project), f"/queues/{queue.pk}/label/", width=390)
    expect(page.locator("#question")).to_have_text("Blind item. Which label fits?")
    expect(page.get_by_role("button", name="The label is right")).to_be_hidden()
    press(page, *"appl", "Enter")
    press(page, "=")
    expect(page.get_by_text("That’s everything for you")).to_be_visible()
    assert sorted(project.items.values_list("gold_status", "gold")) == [
        ("ambiguous", None),
        ("labelled", ["apple pay"]),
    ]
