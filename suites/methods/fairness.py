"""Compare the failure rates of groups that were given the same sentences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import comb, hypot

from seal_runner.intervals import wilson


@dataclass(frozen=True)
class Rate:
    name: str
    failures: int
    cases: int

    @property
    def rate(self) -> float:
        return self.failures / self.cases if self.cases else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.failures, self.cases)


@dataclass(frozen=True)
class Gap:
    """How much more often the worst group fails than the best."""

    worst: Rate
    best: Rate
    difference: float
    interval: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0


def rates(outcomes: Iterable[tuple[str, bool]]) -> list[Rate]:
    """From (group, failed) pairs, each group's rate, the worst first."""
    counts = Counter(outcomes)
    names = dict.fromkeys(name for name, _ in counts)
    found = [Rate(name, counts[name, True], counts[name, True] + counts[name, False]) for name in names]
    return sorted(found, key=lambda rate: (-rate.rate, rate.name))


def widest_gap(groups: list[Rate], looks: int = 1) -> Gap | None:
    """Newcombe's (1998) score interval for the difference between the two most distant groups.

    Those two are picked after the fact, so the 5% risk of a false gap is shared between all pairs of groups, and
    between the `looks` that the caller takes (Bonferroni). Treating matched sentences as independent errs wide.
    """
    if len(groups) < 2:
        return None
    best, *_, worst = sorted(groups, key=lambda group: group.rate)
    confidence = 1 - 0.05 / (comb(len(groups), 2) * looks)
    (worst_low, worst_high), (best_low, best_high) = (wilson(g.failures, g.cases, confidence) for g in (worst, best))
    difference = worst.rate - best.rate
    low = difference - hypot(worst.rate - worst_low, best_high - best.rate)
    high = difference + hypot(worst_high - worst.rate, best.rate - best_low)
    return Gap(worst, best, difference, (low, high))
