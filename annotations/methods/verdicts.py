"""What a verdict on a label means, when reviewers have settled one, and what showing a suggestion does to them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import sqrt

KEEP, SUGGESTION, OTHER, BOTH, AMBIGUOUS, EXCLUDE = "keep", "suggestion", "other", "both", "ambiguous", "exclude"
CAPTIONS = {
    KEEP: "The label is right",
    SUGGESTION: "Took the suggestion",
    OTHER: "Another label",
    BOTH: "Both are acceptable",
    AMBIGUOUS: "Ambiguous",
    EXCLUDE: "Excluded",
}
SETTING_ASIDE = (AMBIGUOUS, EXCLUDE)
_FEWEST_IN_ARM = 10

Labels = Collection[str] | None
Vote = tuple[str, Labels]  # a verdict, and the labels that it comes to


def verdict_for(labels: Collection[str], given: Labels, suggested: Labels) -> str:
    """The verdict that a choice of labels amounts to, whether or not the person saw the other two."""
    chosen = set(labels)
    if given is not None and chosen == set(given):
        return KEEP
    if suggested is not None and chosen == set(suggested):
        return SUGGESTION
    return BOTH if given and suggested and chosen == {*given, *suggested} else OTHER


def majority(votes: Sequence[Vote]) -> Vote | None:
    """The outcome that more than half of the votes share, if there is one."""
    outcomes = [verdict if labels is None else frozenset(labels) for verdict, labels in votes]
    for outcome, count in Counter(outcomes).most_common(1):
        if 2 * count > len(votes):
            return votes[outcomes.index(outcome)]
    return None


def is_blind(queue: int, item: int, share: float) -> bool:
    """A fair draw that always falls the same way, so that every reviewer of an item sees it alike."""
    return int.from_bytes(hashlib.sha256(f"{queue}:{item}".encode()).digest()[:6]) < share * 2**48


@dataclass(frozen=True)
class Arm:
    """The verdicts given one way: blind, or with the labels shown."""

    items: int
    verdicts: int
    suggested: float | None  # the share that ended at the suggestion
    kept: float | None  # and at the given label


@dataclass(frozen=True)
class Sway:
    shown: Arm
    blind: Arm
    # How much more often a verdict ends at the suggestion when that is shown. None while an arm is too small.
    difference: float | None
    low: float | None
    high: float | None

    @property
    def beyond_chance(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def sway(shown: Sequence[Sequence[str]], blind: Sequence[Sequence[str]]) -> Sway:
    """Each argument holds each item's verdicts. The item is the unit, since it is items that were drawn.

    The 95% interval is Agresti and Caffo's, which adds one success and one failure to each arm.
    """
    arms = [_arm(items) for items in (shown, blind)]
    if min(arm.items for arm in arms) < _FEWEST_IN_ARM:
        return Sway(arms[0], arms[1], None, None, None)
    seen, unseen = ((arm.suggested or 0) for arm in arms)
    rates = [((arm.suggested or 0) * arm.items + 1) / (arm.items + 2) for arm in arms]
    half = 1.96 * sqrt(sum(rate * (1 - rate) / (arm.items + 2) for rate, arm in zip(rates, arms, strict=True)))
    centre = rates[0] - rates[1]
    return Sway(arms[0], arms[1], seen - unseen, max(centre - half, -1), min(centre + half, 1))


def _arm(items: Sequence[Sequence[str]]) -> Arm:
    def share(verdict: str) -> float | None:
        return sum(each.count(verdict) / len(each) for each in items) / len(items) if items else None

    return Arm(len(items), sum(map(len, items)), share(SUGGESTION), share(KEEP))
