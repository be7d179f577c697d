"""Nobody's work is lost, overwritten or credited to someone else, in whatever order a team does things.

A failure lists every request of its walk. `SEAL_WALK_SEEDS=200` takes more walks than the usual few.
"""

import os
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from seal_platform.projects.actions.accounts import account_for

pytest.register_assert_rewrite("tests.annotations.walk")

from tests.annotations.walk.team import Walk  # noqa: E402

WALKS, STEPS = int(os.environ.get("SEAL_WALK_SEEDS", "4")), 160
MODES = ["single", "single", "multi", "any", "any", "multi"]
HARD_CASES = {
    "a retry",
    "a retry after a later action",
    "an edit undone",
    "an edit from a stale tab",
    "a late answer kept",
    "a late answer refused",
    "a spare tab closed",
    "someone else signed in",
    "a holder removed",
    "a verdict withdrawn",
    "a verdict on what a lead decided",
    "two reviews that differ",
    "a decision that a rule left",
    "a decision overruled",
    "a stale preview",
    "a revert that leaves no gold label",
    "everyone said none of these",
    "a finished item to settle",
}


@pytest.fixture
def clock(monkeypatch):
    """The site's time, which a walk moves on by adding to `ahead`."""
    clock, now = SimpleNamespace(ahead=timedelta()), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + clock.ahead)
    return clock


def test_what_a_team_does_is_stored_as_a_plain_model_says(db, clock):
    people = [account_for(f"person{number}@example.com", f"Person {number}")[0] for number in range(5)]
    reached = Counter()
    for seed in range(WALKS):
        Walk(seed, MODES[seed % len(MODES)], people[:2], people[2:], clock, reached).run(STEPS)
    assert not HARD_CASES - set(+reached), "The walks are too tame to show much."
