"""A team makes a small multi-label test set in one sitting, and scores models against it."""

import re
from collections import Counter

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.models.queues import Queue
from seal_platform.corpus.queries.tables import load_table
from tests.support.browser import accessibility_faults
from tests.support.queues import add_predictions

pytestmark = [pytest.mark.browser, pytest.mark.portable]

# How a sentence begins: what most people hear in it, and what every fifth person hears instead.
OPENINGS = {
    "Thank you so much for": ("gratitude", "gratitude"),
    "I cannot believe you ruined": ("annoyance", "disappointment"),
    "Well, that is one way to do": ("disapproval", "amusement"),
}
SENTENCES = [f"{list(OPENINGS)[number % 3]} job {number}." for number in range(82)]


def readings(text):
    return next(labels for opening, labels in OPENINGS.items() if text.startswith(opening))


def follow(control):
    """A click returns before the next page has its styles and scripts, and a control that needs one does nothing."""
    with control.page.expect_navigation():
        control.click()


def join(page, link, name):
    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("name").fill(name)
    page.get_by_label("Email").fill(f"{name.lower()}@example.com")
    page.get_by_label("password").fill("a long afternoon")
    follow(page.get_by_role("button", name="Join"))


def label_everything(page):
    shortcuts = "buttons => buttons.map(button => [button.ariaLabel, button.ariaKeyShortcuts])"
    expect(page.locator("#item")).to_be_visible()
    keys = dict(page.locator(".picker-label").evaluate_all(shortcuts))
    assert len(set(keys.values())) == len(keys) == 28
    text = page.locator("#text:visible")
    for _ in range(41):
        page.keyboard.type(f"{keys[readings(text.text_content())[1]]}\n")
    expect(page.get_by_text("That’s everything for you")).to_be_visible()


def test_the_whole_afternoon(visit, owner, member):
    lead = visit(owner, reverse("projects:new"))
    lead.get_by_label("Name").fill("Emotions")
    lead.locator("[name=preset]").select_option("goemotions")
    lead.get_by_role("button", name="Create project").click()
    project = owner.memberships.get().project
    lead.goto(reverse("corpus:upload", args=[project.pk]))
    lead.get_by_label("Or paste text").fill("\n".join(SENTENCES))
    lead.get_by_role("button", name="Preview").click()
    lead.get_by_role("button", name="Import 82 rows").click()
    lead.wait_for_url(re.compile("/datasets/|/versions/"))

    lead.get_by_role("link", name="Review", exact=True).click()
    lead.get_by_role("link", name="New queue").click()
    lead.get_by_label("Answers per item").fill("5")
    lead.get_by_label("Groups", exact=True).fill("2")
    lead.get_by_label("Start with a first pass").check()
    lead.get_by_role("button", name="Create queue").click()
    lead.get_by_role("button", name="Get a join link").click()
    link = lead.get_by_label("Join link").input_value()

    colleague = visit(None, link)
    join(colleague, link, "Checker")
    first, second = (colleague.get_by_role("listitem").nth(index) for index in range(2))
    first.get_by_role("button", name="Edit").click()
    first.get_by_role("textbox").fill("Thank you so much for everything.")
    first.get_by_role("button", name="Save and keep").click()
    expect(first).to_contain_text("Checker edited it")
    second.get_by_role("button", name="Drop").click()
    expect(colleague.get_by_text("80 to check · 1 kept · 1 dropped")).to_be_visible()
    colleague.get_by_label("Your own sentences").fill("I cannot believe you ruined my trust.")
    colleague.get_by_role("button", name="Add", exact=True).click()
    expect(colleague.get_by_text("Added by Checker")).to_be_visible()
    lead.get_by_role("button", name="Open for labelling").click()
    expect(lead.get_by_text("Nobody has started yet")).to_be_visible()

    # One person of each group works in the browser. To keep the test short, the other eight call the same actions.
    queue = Queue.objects.get()
    for _ in range(8):
        person = member(project)
        while tasks := claim(person, queue):
            submit_answer(person, tasks[0], [readings(tasks[0].item.text)[0]])
    for name in "Ivo", "Jo":
        join(colleague, link, name)
        label_everything(colleague)
    assert sorted(Counter(queue.answers.values_list("user", "task__group")).values()) == [41] * 10
    expect(lead.get_by_text("410 of 410 answers; 82 of 82 items finished")).to_be_visible()

    follow(lead.get_by_role("link", name="Agreement", exact=True))
    expect(lead.get_by_role("row", name="annoyance or disappointment")).to_contain_text("108 times")
    assert accessibility_faults(lead) == []
    follow(lead.get_by_role("link", name="Discuss the differences"))
    with lead.expect_navigation():
        lead.get_by_label("Let annotators join the discussion").check()
    colleague.get_by_role("link", name="Your queues").click()
    colleague.get_by_role("link", name="Discuss").click()
    follow(colleague.get_by_role("link", name="Go through them"))
    colleague.get_by_label("Add to the discussion").fill("I heard a joke in it.")
    colleague.get_by_role("button", name="Send").click()
    expect(colleague.locator("#remarks")).to_contain_text("I heard a joke in it.")
    follow(lead.get_by_role("link", name="Go through them"))
    expect(lead.get_by_text("I heard a joke in it.")).to_be_visible()
    assert accessibility_faults(lead) == []
    lead.get_by_label("Reason").fill("It is a complaint, and Jo agrees now.")
    lead.get_by_role("button", name="Settle and go on").click()

    follow(lead.get_by_role("link", name="Gold labels"))
    lead.get_by_label("Unanimous").check()
    expect(lead.get_by_text("28 of 81 items would have a gold label")).to_be_visible()
    lead.get_by_label("Any label given").check()
    expect(lead.get_by_text("81 of 81 items would have a gold label")).to_be_visible()
    lead.get_by_role("button", name="Apply this rule").click()
    expect(lead.get_by_text("81 items got gold labels")).to_be_visible()
    table = load_table(queue.version)
    assert table.labels[1] == ["disapproval"]
    assert [set(labels) for labels in table.labels[2:]] == [set(readings(text)) for text in table.texts[2:]]

    add_predictions(queue.version, "second reading", [readings(text)[1] for text in table.texts])
    add_predictions(queue.version, "yes-man", ["approval"] * 82)
    lead.get_by_role("link", name="Score models against them").click()
    expect(lead.get_by_role("row", name="second reading").first).to_contain_text(re.compile("28 of 82.*81 of 82", re.S))
    expect(lead.get_by_role("row", name="yes-man").first).to_contain_text(re.compile("0 of 82.* 0 of 82", re.S))
