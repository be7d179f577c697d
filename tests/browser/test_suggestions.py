import pandas as pd
import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue, update_queue
from annotations.queries.work import HISTORY
from seal_platform.projects.actions.label_changes import merge_label, rename_label
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import accessibility_faults
from tests.support.intents import suggesting_queue
from tests.support.queues import make_queue, work
from tests.support.screens import Network, press_on, saved, screen_path, wake
from tests.support.site import make_version, run_jobs

pytestmark = pytest.mark.browser


def names_in(page, group):
    buttons = page.get_by_role("group", name=group, exact=True).get_by_role("button")
    return buttons.evaluate_all("buttons => buttons.map((button) => button.ariaLabel)")


def next_text(page, earlier):
    expect(page.locator("#text:visible")).not_to_have_text(earlier)
    return page.locator("#text").text_content()


def test_one_key_answers_among_77_labels_while_the_labels_change(visit, owner, shared_data):
    rows = (
        pd.read_csv(shared_data / "banking77" / "test.csv").groupby("category").head(2).sample(frac=1, random_state=0)
    )
    project = create_project(owner, "Banking77", "single", sorted(set(rows.category)))
    example = {label: f"For messages such as: {text}" for label, text in zip(rows.category, rows.text, strict=True)}
    for label in project.labels.all():
        group = next((word.title() for word in ("card", "transfer", "top_up") if word in label.name), "")
        description = "Plastic that a machine has eaten." if label.name == "card_swallowed" else example[label.name]
        project.labels.filter(pk=label.pk).update(group=group.replace("_", " "), description=description)
    version = make_version(project, [(text.strip(), None) for text in rows.text])
    queue = create_queue(owner, project, "Intents", version=version, show_model=True)
    run_jobs()
    page, expected = visit(owner, screen_path(queue)), {}

    text, likely, wall = next_text(page, ""), names_in(page, "Suggestions"), names_in(page, "Labels")
    assert (len(likely), sorted(wall)) == (5, project.label_names())
    assert names_in(page, "Transfer") == [
        name for name in project.label_names() if "transfer" in name and "card" not in name
    ]
    assert accessibility_faults(page) == []
    press_on(page, text, "2")
    expected[text], text = [likely[1]], next_text(page, text)
    assert (saved(page, queue), queue.answers.get().shown) == (expected, {"likely": likely})
    assert names_in(page, "Labels") == wall

    # A description is found, and the digits pick suggestions again straight afterwards.
    press_on(page, text, *"eaten")
    expect(page.get_by_text("Enter picks card_swallowed: Plastic")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("#picker .picker-grid").bounding_box()["width"] < 390
    page.set_viewport_size({"width": 1440, "height": 900})
    press_on(page, text, "Enter")
    expected[text], text = ["card_swallowed"], next_text(page, text)

    # A search that was given up neither swallows a suggestion's key nor stays for the next item.
    third = names_in(page, "Suggestions")[2]
    press_on(page, text, "x", "Backspace", "3")
    expected[text], text = [third], next_text(page, text)
    press_on(page, text, *"xyz")
    page.get_by_role("button", name="None of these").click()
    expected[text], text = [], next_text(page, text)
    assert names_in(page, "Labels") == wall
    saved(page, queue)

    # An answer waits in the browser while its label is renamed. Two of the next item's suggestions go as well.
    network, first = Network(page), names_in(page, "Suggestions")[0]
    network.state = Network.CUT
    press_on(page, text, "1")
    expected[text], text = ["renamed"], next_text(page, text)
    likely = names_in(page, "Suggestions")
    retired, merged = [name for name in likely if [name] not in expected.values() and name != first][:2]
    rename_label(owner, project.labels.get(name=first), "renamed")
    update_label(owner, project.labels.get(name=retired), retired=True)
    add_labels(owner, project, ["wider"])
    merge_label(owner, project.labels.get(name=merged), project.labels.get(name="wider"))
    network.state = Network.UP
    wake(page)
    expect(page.locator("#relabelled")).to_contain_text("New: renamed, wider. No longer offered")
    expect(page.locator("#relabelled")).to_be_in_viewport()
    assert sorted(names_in(page, "Labels")) == sorted(project.active_label_names())
    today = [project.naming().today(name) for name in likely]
    assert names_in(page, "Suggestions") == [name for name in today if name != retired]
    press_on(page, text, str(likely.index(retired) + 1), str(likely.index(merged) + 1))
    expected[text] = ["wider"]
    assert saved(page, queue) == expected
    assert queue.answers.latest("pk").shown == {"likely": today}
    press_on(page, next_text(page, text), "ArrowLeft", "ArrowLeft")
    expect(page.get_by_text("Your earlier answer: renamed")).to_be_visible()
    page.keyboard.press("ArrowRight")
    press_on(page, text, "ArrowRight")

    # The page is at its heaviest with a full history.
    work(owner, queue, ["wider"] * HISTORY)
    page.reload()
    text, expected = next_text(page, ""), saved(page, queue)
    size = page.evaluate("performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)")
    print(f"The page and all that it loads, uncompressed: {size:,} bytes")
    assert 100_000 < size < 150_000

    update_queue(owner, queue, blind_share=1)
    for _ in range(3):
        press_on(page, text, "ArrowRight")
        text = next_text(page, text)
    press_on(page, text, "1")
    expect(page.get_by_text("Blind item")).to_be_visible()
    assert saved(page, queue) == expected
    page.goto(queue.get_absolute_url())
    expect(page.get_by_text("Every item is blind")).to_be_visible()
    assert accessibility_faults(page) == []


def test_keys_tick_suggestions_and_never_pass_to_another_label(visit, owner):
    queue = suggesting_queue(owner, items=4, mode="multi")
    project, page = queue.project, visit(owner, screen_path(queue))
    text, likely = next_text(page, ""), names_in(page, "Suggestions")
    press_on(page, text, "1", "3", "5", "5")
    expect(page.get_by_role("button", name=likely[2], pressed=True)).to_have_count(2)
    update_label(owner, project.labels.get(name=likely[1]), retired=True)
    wake(page)
    expect(page.locator("#relabelled")).to_be_visible()
    press_on(page, text, "Enter")
    assert saved(page, queue) == {text: sorted([likely[0], likely[2]])}

    few = make_queue(create_project(owner, "Few", "multi", ["a", "b", "c"]))
    page.goto(screen_path(few))
    text = next_text(page, "")
    merge_label(owner, *few.project.labels.all()[:2])
    wake(page)
    expect(page.locator("#relabelled")).to_be_visible()
    press_on(page, text, "1", "3", "Enter")
    assert saved(page, few) == {text: ["c"]}
