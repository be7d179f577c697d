"""A seeded random walk of the labelling screen and the review screen, held to a plain model of what should be stored.

`SEAL_WALK_SEEDS=50` takes more walks.
"""

import os
import random
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.models.answers import Answer
from tests.support.queues import expire
from tests.support.screens import KEYS, NO, YES, Network, positive_queue, screen_path, sign_in_instead, wake

pytestmark = pytest.mark.browser

SEEDS = range(int(os.environ.get("SEAL_WALK_SEEDS", "1")))
STEPS, ITEMS = 120, 14
SKIPPED = None
# Lets the walk wait for what a person, who is far slower, would never overtake.
WATCH = """
    window.watched = { requests: 0, hasHistory: false, mark: null };
    addEventListener("storage", ({ key, newValue }) => key === "mark" && (watched.mark = newValue));
    const send = fetch;
    window.fetch = async (...request) => {
      watched.requests += 1;
      try {
        const response = await send(...request);
        watched.hasHistory ||= "done" in (await response.clone().json().catch(() => ({})));
        return response;
      } finally {
        setTimeout(() => (watched.requests -= 1), 10);
      }
    };
"""
LOOK = """() => {
    const part = (name) => document.getElementById(name);
    return [
      part("desk").hidden ? null : part("text").textContent,
      !part("earlier").hidden,
      document.querySelector("[data-action=flag]").ariaPressed === "true",
      part("saving").textContent,
      [...part("refusals").children].map((notice) => notice.textContent.match(/“(text \\d+)”/)[1]),
    ];
}"""


class Seen(NamedTuple):
    text: str | None
    is_earlier: bool
    flagged: bool
    saving: str
    refused: list[str]


class Action(NamedTuple):
    order: int
    labels: list[str] | None
    flagged: bool


def until(tab, condition):
    tab.evaluate(
        f"""async () => {{
            for (const start = Date.now(); !({condition}); await new Promise((go) => setTimeout(go, 5))) {{
              if (Date.now() - start > 30000) throw new Error("Waited in vain.");
            }}
        }}"""
    )


class Walk:
    """One person's moves. `actions` is the model: for each text, what they did to it and have not undone."""

    def __init__(self, page, queue, person, colleague, seed):
        self.queue, self.person, self.colleague = queue, person, colleague
        self.random, self.clock = random.Random(f"{queue.kind} {seed}"), count()
        self.actions = defaultdict(list)
        # The texts that the colleague has answered, and the tabs in which the person has gone back.
        self.taken, self.went_back = set(), set()
        self.tab, self.tabs = page, [page]
        page.context.add_init_script(WATCH)
        self.network = Network(page.context)
        self.reload()

    @property
    def is_online(self):
        return self.network.state == Network.UP

    def look(self):
        return Seen(*self.tab.evaluate(LOOK))

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def record(self, seen, labels, flagged):
        self.actions[seen.text].append(Action(next(self.clock), labels, flagged))

    def let_requests_end(self):
        for tab in self.tabs:
            until(tab, "!watched.requests")

    def let_tabs_hear(self):
        mark = str(next(self.clock))
        self.tab.evaluate("(mark) => localStorage.setItem('mark', watched.mark = mark)", mark)
        for tab in self.tabs:
            until(tab, f"watched.mark === '{mark}'")

    def answer(self):
        if (seen := self.look()).text:
            labels = self.random.choice([YES, NO])
            self.press(*KEYS[self.queue.kind][labels[0]])
            self.record(seen, labels, seen.flagged)

    def skip_or_next(self):
        seen = self.look()
        if seen.is_earlier:
            self.press("ArrowRight")
            self.went_back.add(self.tab)
        elif seen.text and seen.text not in self.taken:
            self.press("ArrowRight")
            self.record(seen, SKIPPED, seen.flagged)

    def go_back(self):
        for _ in range(self.random.randint(1, 3)):
            before = self.look().text
            self.press("ArrowLeft")
            if self.look().text != before:
                self.went_back.add(self.tab)

    def flag_an_earlier_item(self):
        self.go_back()
        if (seen := self.look()).is_earlier:
            self.press("!")
            self.skip_or_next()
            self.went_back.discard(self.tab)
            self.record(seen, self.actions[seen.text][-1].labels, not seen.flagged)

    def undo(self):
        seen, standing = self.look(), [text for text, actions in self.actions.items() if actions]
        self.press("Backspace")
        if standing:
            is_chosen = seen.is_earlier and self.tab in self.went_back
            text = seen.text if is_chosen else max(standing, key=lambda text: self.actions[text][-1].order)
            self.actions[text].pop()
            assert self.look().text == text, "Undo brought up another item"
        self.went_back.discard(self.tab)

    def reload(self):
        if not self.is_online:
            self.let_requests_end()
        self._load()

    def _load(self):
        self.tab.goto(screen_path(self.queue))
        if self.is_online:
            until(self.tab, "watched.hasHistory && !watched.requests")

    def use_another_tab(self):
        self.let_tabs_hear()
        if len(self.tabs) > 1:
            self.tab = next(tab for tab in self.tabs if tab != self.tab)
            return
        if not self.is_online:
            self.let_requests_end()
        self.tab = self.tab.context.new_page()
        self.tabs.append(self.tab)
        self._load()

    def close_a_tab(self):
        if len(self.tabs) > 1:
            self.let_tabs_hear()
            self.tabs.pop(self.random.randrange(2)).close()
            [self.tab] = self.tabs

    def lose_the_network(self):
        self.network.state = self.random.choice([Network.CUT, Network.LOSING_REPLIES])

    def reconnect(self):
        self.let_tabs_hear()
        self.network.state = Network.UP
        self.let_requests_end()
        for tab in self.tabs:
            wake(tab)
        for tab in self.tabs:
            until(
                tab,
                "!Object.entries(localStorage).some(([key, is]) => /^seal:answers/.test(key) && !/refusal/.test(is))",
            )
        self.let_requests_end()
        self.let_tabs_hear()
        lost = sorted(text for text in self.taken if self.actions[text])
        assert sorted(self.look().refused) == lost, "Only what the colleague answered first is refused, with a notice"
        for text in lost:
            self.tab.get_by_role("button", name="Discard").first.click()
            self.actions[text].clear()
        for tab in self.tabs:
            expect(tab.locator("#saving")).to_have_text("Saved")
            expect(tab.locator("#except")).to_be_hidden()

    def stay_away_past_the_hold(self):
        """The colleague is handed the person's items, and may answer one."""
        self.let_requests_end()
        expire(self.queue)
        for task in claim(self.colleague, self.queue, 2)[: self.random.randint(0, 1)]:
            if all(action.labels is not SKIPPED for action in self.actions[task.item.text]):
                submit_answer(self.colleague, task, YES)
                self.taken.add(task.item.text)
        expire(self.queue)

    def answer_while_the_colleague_is_signed_in(self):
        self.reconnect()
        if self.look().text:
            sign_in_instead(self.tab, self.colleague)
            self.answer()
            expect(self.tab.get_by_role("heading", name="Who is working?")).to_be_visible()
            sign_in_instead(self.tab, self.person)
            self.reconnect()

    def check(self):
        if self.is_online and any(self.actions[text] for text in self.taken):
            self.reconnect()
        if self.look().saving != "Saved":
            return
        standing = self.queue.answers.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN)
        rows = standing.values_list("user", "task__item__text", "labels", "flagged")
        mine = {(self.person.pk, text): done[-1][1:] for text, done in self.actions.items() if done}
        theirs = {(self.colleague.pk, text): (YES, False) for text in self.taken}
        assert {row[:2]: row[2:] for row in rows} == mine | theirs
        if self.queue.kind == "verdict":
            gold = self.queue.tasks.exclude(item__gold_status="").values_list("item__text", "item__gold")
            assert dict(gold) == {text: labels for (_, text), (labels, _) in (mine | theirs).items() if labels}


MOVES = {
    Walk.answer: 28,
    Walk.undo: 16,
    Walk.go_back: 10,
    Walk.skip_or_next: 6,
    Walk.flag_an_earlier_item: 4,
    Walk.reload: 6,
    Walk.use_another_tab: 8,
    Walk.close_a_tab: 2,
    Walk.lose_the_network: 7,
    Walk.reconnect: 9,
    Walk.stay_away_past_the_hold: 3,
    Walk.answer_while_the_colleague_is_signed_in: 1,
}


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("seed", SEEDS)
def test_what_the_screen_calls_saved_is_stored_and_the_last_action_stands(visit, project, owner, member, kind, seed):
    walk = Walk(visit(owner), positive_queue(project, kind, ITEMS), owner, member(project), seed)
    for move in [*walk.random.choices(list(MOVES), list(MOVES.values()), k=STEPS), Walk.reconnect]:
        # Shown when the walk fails.
        print(move.__name__, f"in tab {walk.tabs.index(walk.tab)}, network {walk.network.state}:", walk.look())
        move(walk)
        walk.check()
    assert walk.queue.answers.filter(user=owner).exists()
