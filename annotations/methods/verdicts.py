"""What a verdict on a label means, when reviewers have settled one, and what showing a suggestion does to them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import sqrt

from seal_platform.corpus.readers.records import AMBIGUOUS_MARK, EXCLUDED_MARK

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
# What such a verdict counts as, where answers are compared or exported as labels.
ASIDE_MARKS = {AMBIGUOUS: AMBIGUOUS_MARK, EXCLUDE: EXCLUDED_MARK}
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


def as_labels(verdict: str, labels: Labels) -> Collection[str]:
    """An answer's labels. Setting the item aside is an answer too, which differs from every label."""
    return [ASIDE_MARKS[verdict]] if labels is None else labels


def majority(votes: Sequence[Vote]) -> Vote | None:
    """The outcome that more than half of the votes share, if there is one."""
    outcomes = [verdict if labels is None else frozenset(labels) for verdict, labels in votes]
    for outcome, count in Counter(outcomes).most_common(1):
        if 2 * count > len(votes):
            return votes[outcomes.index(outcome)]
    return None


def is_blind(queue: int, item: int, share: float) -> bool:
    """Decide whether an item is reviewed blind, as a `share` of them are. Every reviewer of it gets the same answer."""
    return int.from_bytes(hashlib.sha256(f"{queue}:{item}".encode()).digest()[:6]) < share * 2**48


@dataclass(frozen=True, kw_only=True)
class Arm:
    """The verdicts given one way: blind, or with the labels shown."""

    items: int
    verdicts: int
    suggested: float | None  # the share that ended at the suggestion
    kept: float | None  # and at the given label


@dataclass(frozen=True, kw_only=True)
class Sway:
    """The effect on reviewers of seeing the suggestion, with its 95% interval."""

    shown: Arm
    blind: Arm
    # How much more often a verdict ends at the suggestion when that is shown. None while an arm is too small.
    difference: float | None
    low: float | None
    high: float | None

    @property
    def beyond_chance(self) -> bool:
        """Whether the interval excludes zero."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def sway(shown: Sequence[Sequence[str]], blind: Sequence[Sequence[str]]) -> Sway:
    """Estimate how much more often a verdict ends at the suggestion when reviewers can see it.

    Each argument holds a list of verdicts for each item. The item is the unit, since it is items that were drawn at
    random. The 95% interval is that of Agresti and Caffo (2000), which adds one success and one failure to each arm.
    """
    shown_arm, blind_arm = _arm(shown), _arm(blind)
    if min(shown_arm.items, blind_arm.items) < _FEWEST_IN_ARM:
        return Sway(shown=shown_arm, blind=blind_arm, difference=None, low=None, high=None)
    shown_rate, shown_variance = _adjusted_rate(shown_arm)
    blind_rate, blind_variance = _adjusted_rate(blind_arm)
    centre = shown_rate - blind_rate
    half_width = 1.96 * sqrt(shown_variance + blind_variance)
    return Sway(
        shown=shown_arm,
        blind=blind_arm,
        difference=(shown_arm.suggested or 0) - (blind_arm.suggested or 0),
        low=max(centre - half_width, -1),
        high=min(centre + half_width, 1),
    )


def _adjusted_rate(arm: Arm) -> tuple[float, float]:
    """The arm's share of suggestions taken, with one success and one failure added, and the variance of that."""
    rate = ((arm.suggested or 0) * arm.items + 1) / (arm.items + 2)
    return rate, rate * (1 - rate) / (arm.items + 2)


def _arm(items: Sequence[Sequence[str]]) -> Arm:
    def share(verdict: str) -> float | None:
        return sum(each.count(verdict) / len(each) for each in items) / len(items) if items else None

    return Arm(items=len(items), verdicts=sum(map(len, items)), suggested=share(SUGGESTION), kept=share(KEEP))
