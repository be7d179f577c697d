"""How small a drop the rule "noise" can detect on a suite, worked out from its baseline alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

from seal_runner.baseline import Baseline
from seal_runner.choosers import unbiased
from seal_runner.judge import FAIL
from seal_runner.noise import overall_share
from seal_runner.spread import added, pooled_dispersion, spread_of, sums_of
from seal_runner.student import t_quantile
from seal_runner.suite import Suite, count_of

ENOUGH_BUILDS = 5  # The advice spells this number out.
_POWER = 0.8
_MOST = 0.5
# Of a lone build, assume that a retraining changes this many cases' statuses for each case that it fails.
_CHURN = 0.4
# A worse model also flips cases both ways: this many in all, for each one that it loses.
_FLIPS_PER_LOSS = 1.5
# How much smaller a drop probabilities reveal, as measured in benchmarks/suite_gate.py.
_WITH_PROBABILITIES = 0.75


@dataclass(frozen=True)
class Sensitivity:
    """Drops in the share of ``cases`` that pass, each detected 4 times in 5. None is for more than half of them.

    ``cases`` and ``builds`` are those that the suite is judged on as a whole: see ``FairBuilds``.
    """

    cases: int
    builds: int
    has_probabilities: bool
    drop: float | None
    with_enough_builds: float | None
    with_twice_the_cases: float | None

    @property
    def claim(self) -> str:
        if not self.cases:
            return "This suite can detect only a large drop, because its baseline's one build chose its cases."
        if self.drop is None:
            return f"With {count_of(self.cases, 'case')} to compare, this suite may miss even a collapse."
        return f"This suite can detect a drop of about {_points(self.drop)}, 4 times in 5."

    @property
    def advice(self) -> str:
        """What to add in order to detect less."""
        if not self.cases:
            return "Add a random sample of rows, or another equally good build."
        said = []
        if self.builds < ENOUGH_BUILDS:
            gain = self._gain(self.with_enough_builds)
            knows = "has to guess" if self.builds == 1 else "knows only roughly"
            said.append(
                f"With {count_of(self.builds, 'build')} it {knows} how much retraining varies. "
                f"Five equally good builds would measure that{f', and detect {gain}' if gain else ''}."
            )
        gain = self._gain(self.with_twice_the_cases)
        said.append(f"Twice the cases would detect {gain}." if gain else "More cases would detect less.")
        if not self.has_probabilities:
            said.append("Probabilities beside the labels would help too.")
        return " ".join(said)

    def _gain(self, drop: float | None) -> str:
        better = drop is not None and (self.drop is None or (drop < self.drop and _points(drop) != _points(self.drop)))
        return f"about {_points(drop)}" if drop and better else ""


def sensitivity(suite: Suite, baseline: Baseline) -> Sensitivity:
    evidence = unbiased(suite, [one.judged_by(suite) for one in baseline.builds])
    builds, grouped = evidence.builds, [evidence.compared[name] for name in evidence.overall]
    failed = [{one: float(reading.status == FAIL) for one, reading in build.readings.items()} for build in builds]
    newest = {one: marks[one] for marks in failed for ids in grouped for one in ids if one in marks}
    if not newest:
        return Sensitivity(0, 0, False, None, None, None)
    tests = [sums_of(ids, newest, failed) for ids in grouped]
    total = added(tests)
    count = max(total.squares)
    lone = [one for one in newest if sum(one in marks for marks in failed) == 1]
    # One build's variance in its number of failures. No suite is taken to be free of noise.
    variance = sum(squares / (k - 1) for k, squares in total.squares.items() if k > 1)
    variance = max(1.0, variance + _CHURN / 2 * sum(newest[one] for one in lone))
    spread = spread_of(total, pooled_dispersion(tests))
    scored = 2 * sum(any(one.scores for one in build.readings.values()) for build in builds) >= len(builds)

    def drop(builds: int, times: int = 1) -> float | None:
        noise = times * variance * (1 + (spread.dispersion - 1) * times) * (1 + 1 / builds)
        critical = -t_quantile(suite.gate.alpha * overall_share(builds), spread.degrees)
        lost = _cases_lost(noise, critical, builds) * (_WITH_PROBABILITIES if scored else 1)
        share = lost / (len(newest) * times)
        return share if share <= _MOST else None

    return Sensitivity(len(newest), count, scored, drop(count), drop(max(count, ENOUGH_BUILDS)), drop(count, 2))


def _cases_lost(noise: float, critical: float, builds: int) -> float:
    """The loss that clears the critical value with the wanted power. The loss adds variance, hence the iteration."""
    margin, lost = NormalDist().inv_cdf(_POWER), 0.0
    for _ in range(30):
        harmed = noise + _FLIPS_PER_LOSS * lost
        lost = critical * math.sqrt(noise if builds > 1 else harmed) + margin * math.sqrt(harmed) + 0.5
    return lost


def _points(share: float) -> str:
    points = share * 100
    shown = f"{points:.0f}" if points >= 4.75 else f"{round(points * 2) / 2:g}" if points >= 1 else f"{points:.1g}"
    return "1 point" if shown == "1" else f"{shown} points"
