import pandas as pd
import pytest
from playwright.sync_api import expect

from annotations.actions.queues import create_queue, update_queue
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.actions.projects import create_project
from tests.support.browser import accessibility_faults
from tests.support.intents import suggesting_queue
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
    for label in project.labels.all():
        group = next((word.title() for word in ("card", "transfer", "top_up") if word in label.name), "")
        description = "Plastic that a machine has eaten." if label.name == "card_swallowed" else f"About {label.name}."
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
    sizes = "performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"
    assert page.evaluate(sizes) < 150_000
    assert accessibility_faults(page) == []
    press_on(page, text, "2")
    expected[text], text = [likely[1]], next_text(page, text)
    assert (saved(page, queue), queue.answers.get().shown) == (expected, {"likely": likely})
    assert names_in(page, "Labels") == wall

    # A description is found, and the digits pick suggestions again straight afterwards.
    press_on(page, text, *"eaten")
    expect(page.get_by_text("Enter picks card_swallowed: Plastic")).to_be_visible()
    press_on(page, text, "Enter")
    expected[text], text = ["card_swallowed"], next_text(page, text)
    saved(page, queue)

    # An answer waits in the browser while its label is retired, and so is the next item's first suggestion.
    network, first = Network(page), names_in(page, "Suggestions")[0]
    network.state = Network.CUT
    press_on(page, text, "1")
    expected[text], text = [first], next_text(page, text)
    likely = names_in(page, "Suggestions")
    for label in project.labels.filter(name__in=[first, likely[0]]):
        update_label(owner, label, retired=True)
    add_labels(owner, project, ["zebra_card"])
    network.state = Network.UP
    wake(page)
    expect(page.locator("#relabelled")).to_contain_text("New: zebra_card. No longer offered")
    assert sorted(names_in(page, "Labels")) == sorted(project.active_label_names())
    kept = [name for name in likely if name in project.active_label_names()]
    assert names_in(page, "Suggestions") == kept
    press_on(page, text, "1", str(likely.index(kept[-1]) + 1))
    expected[text] = [kept[-1]]
    assert saved(page, queue) == expected

    update_queue(owner, queue, blind_share=1)
    for _ in range(3):
        text = next_text(page, text)
        press_on(page, text, "ArrowRight")
    press_on(page, next_text(page, text), "1")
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

    few = create_queue(owner, project, "Few", version=queue.version, labels=project.active_label_names()[:3])
    page.goto(screen_path(few))
    text = next_text(page, "")
    update_label(owner, project.labels.get(name=few.labels[0]), retired=True)
    wake(page)
    expect(page.locator("#relabelled")).to_be_visible()
    press_on(page, text, "1", "3", "Enter")
    assert saved(page, few) == {text: [few.labels[2]]}
