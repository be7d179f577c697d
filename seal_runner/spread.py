"""A t test of one build against the spread of earlier ones, in each test and over all of them.

Five builds say little about a test's variance, and its hundreds of cases say much. So the variance is the sum of the
cases' own, times a dispersion: how many times more a test's total varies than that sum explains, because a seed moves
like cases together. Each test's dispersion is shrunk towards the suite's, as limma does (Smyth, 2004).
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seal_runner.student import t_cdf

# What the suite's dispersion is worth, in builds, when it is 1. Tests that move as blocks also differ from each other.
_POOLED_DEGREES = 30
_TRUST_DECAY = 1.5
_TINY = 1e-9


@dataclass
class Sums:
    """Over some cases. ``shift`` is the new build's total less the earlier builds' mean total."""

    shift: float = 0.0
    # By the number of earlier builds that have a case: their squares about their mean, and the new build's.
    squares: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    new_squares: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    # By earlier build: its total less the mean total.
    residuals: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    def variance(self, new_weight: float) -> float:
        """Of ``shift``, were cases independent. The new build counts as ``new_weight`` builds, or 1 beside a lone one.

        Giving it weight guards against rare flips that no earlier build happened to show, and costs some power.
        """
        total = 0.0
        for builds, squares in self.squares.items():
            weight = new_weight if builds > 1 else 1.0
            total += (squares * (1 + 1 / builds) + weight * self.new_squares[builds]) / (builds - 1 + weight)
        return total

    @property
    def dispersion(self) -> float | None:
        """None where the earlier builds agree on every case."""
        squares = sum(self.squares.values())
        return sum(one**2 for one in self.residuals.values()) / squares if squares > _TINY else None


class Spread(NamedTuple):
    dispersion: float
    degrees: int

    def p_value(self, shift: float, variance: float) -> float:
        """One-sided: the chance of a shift this far below 0."""
        return t_cdf(shift / math.sqrt(variance * self.dispersion + _TINY), self.degrees)


def sums_of(case_ids: Iterable[str], new: Mapping[str, float], earlier: Sequence[Mapping[str, float]]) -> Sums:
    """Each case is compared with those of the earlier builds that have it."""
    sums = Sums()
    for case_id in case_ids:
        known = {at: marks[case_id] for at, marks in enumerate(earlier) if case_id in marks}
        if not known or case_id not in new:
            continue
        builds, mean = len(known), sum(known.values()) / len(known)
        sums.shift += new[case_id] - mean
        sums.new_squares[builds] += (new[case_id] - mean) ** 2
        sums.squares[builds] += sum([(mark - mean) ** 2 for mark in known.values()])
        if builds > 1:
            for at, mark in known.items():
                sums.residuals[at] += mark - mean
    return sums


def added(parts: Iterable[Sums]) -> Sums:
    total = Sums()
    for part in parts:
        total.shift += part.shift
        for name in ("squares", "new_squares", "residuals"):
            for key, value in getattr(part, name).items():
                getattr(total, name)[key] += value
    return total


def pooled_dispersion(tests: Sequence[Sums]) -> float:
    """With a lone earlier build, the tests that got better stand in: luck moves as many up as down."""
    if found := [dispersion for sums in tests if (dispersion := sums.dispersion) is not None]:
        return max(1.0, sum(found) / len(found))
    gains = [sums.shift**2 / sums.variance(1.0) for sums in tests if sums.shift > _TINY and not sums.residuals]
    return max(1.0, (sum(gains) + 1) / (len(gains) + 1))


def spread_of(sums: Sums, pooled: float) -> Spread:
    own, prior = max(0, len(sums.residuals) - 1), _POOLED_DEGREES / pooled**_TRUST_DECAY
    dispersion = 1.0 if sums.dispersion is None else sums.dispersion
    return Spread(max(1.0, (prior * pooled + own * dispersion) / (prior + own)), max(2, round(prior + own)))
