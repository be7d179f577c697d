"""The rule "noise": whether a build is worse than the baseline's builds by more than they differ among themselves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from seal_runner.baseline import Baseline
from seal_runner.builds import Build
from seal_runner.choosers import FairBuilds, unbiased
from seal_runner.judge import FAIL, PASS
from seal_runner.marks import Marks, graded_marks, plain_marks
from seal_runner.spread import added, pooled_dispersion, spread_of, sums_of
from seal_runner.suite import Suite

# The share of the allowed false alarms that the tests divide, and the whole suite's. The rest is a margin,
# because the t distribution has thinner tails than counts of rare flips do.
TESTS_SHARE, _SUITE_SHARE, _LONE_SUITE_SHARE = 0.3, 0.4, 0.8
# The share of a chooser's right answers that an equally good build may lose, where no other build shows how many.
CHOOSER_ALLOWANCE = 0.1
# With probabilities, passes and failures alone keep this share, so that timid wrong answers cannot hide.
_PLAIN_SHARE = 0.1
# How much a pass's confidence counts beside a failure's.
_PASS_WEIGHT = 0.3
_CLEARLY = 0.001
# From this p-value up, the count of failures is no evidence by itself.
_WITHIN_CHANCE = 0.1


class _PValues(NamedTuple):
    """For each test, and under None for all of them."""

    combined: dict[str | None, float]
    by_status: dict[str | None, float]  # from passes and failures alone


class _Method(NamedTuple):
    """``correction`` is for continuity. The weights are the new build's in the variance: see ``Sums.variance``."""

    correction: float
    weight_in_test: float
    weight_overall: float


_PLAIN, _GRADED = _Method(1.0, 1.0, 0.3), _Method(0.0, 0.5, 0.0)


@dataclass(frozen=True)
class NoiseComparison:
    """On the ``cases`` that some fair build has too, where those ``builds`` had ``usual`` failures on average.

    ``p_value`` is adjusted for all of the suite's comparisons, so it can be held against the gate's alpha.
    ``by_confidence`` says that any evidence lies in the probabilities, and not in the count of failures.
    """

    cases: int
    failures: int
    usual: float
    builds: int
    p_value: float
    by_confidence: bool = False


@dataclass(frozen=True)
class NoiseFinding:
    """``chosen`` names the tests with passes to lose, and only the build that chose them to be compared with."""

    tests: dict[str, NoiseComparison]
    overall: NoiseComparison | None
    chosen: list[str]


def overall_share(builds: int) -> float:
    """A lone build shows no spread and so has little power. The suite as a whole then gets a larger share."""
    return _SUITE_SHARE if builds > 1 else _LONE_SUITE_SHARE


def compare_with_builds(suite: Suite, build: Build, baseline: Baseline) -> NoiseFinding:
    """The baseline's builds must have been through ``Build.judged_by``."""
    evidence = unbiased(suite, baseline.builds)
    # A scope is a test's name, or None for the whole suite.
    scopes: dict[str | None, list[str]] = dict(evidence.compared.items())
    if scopes:
        scopes[None] = [one for name in evidence.overall for one in evidence.compared[name]]
    p_values = _p_values(suite, build, evidence) if scopes else _PValues({}, {})
    found = {
        scope: replace(
            _comparison(ids, build, evidence.builds, p_values.combined[scope]),
            by_confidence=p_values.combined[scope] < _WITHIN_CHANCE <= p_values.by_status[scope],
        )
        for scope, ids in scopes.items()
    }
    for name, statuses in evidence.chosen.items():
        against_chooser = _against_chooser(build, statuses)
        if name not in found or against_chooser.p_value < found[name].p_value:
            found[name] = against_chooser
    return _adjusted(found, evidence)


def is_better(suite: Suite, build: Build, baseline: Baseline) -> bool:
    """Whether the build passes more cases than the baseline's, far beyond their spread."""
    evidence = unbiased(suite, [one.judged_by(suite) for one in baseline.builds])
    marks = plain_marks(suite, build, evidence.builds)
    tests = [sums_of(evidence.compared[name], *marks) for name in evidence.overall]
    total = added(tests)
    spread = spread_of(total, pooled_dispersion([sums for sums in tests if sums.residuals]))
    return spread.p_value(-total.shift, total.variance(1.0)) < _CLEARLY


def _p_values(suite: Suite, build: Build, evidence: FairBuilds) -> _PValues:
    plain = plain_marks(suite, build, evidence.builds)
    by_status = _test_marks(*plain, evidence, _PLAIN)
    graded = graded_marks(suite, build, evidence.builds, plain)
    if graded is None:
        return _PValues(by_status, by_status)
    new, *others = ({one: min(m, m * _PASS_WEIGHT) for one, m in marks.items()} for marks in (graded[0], *graded[1]))
    by_grade = _test_marks(new, others, evidence, _GRADED)
    # Confidence may sharpen the evidence of worse answers. It is never evidence without them.
    combined = {
        scope: 1.0 if p == 1 else min(1.0, p / _PLAIN_SHARE, by_grade[scope] / (1 - _PLAIN_SHARE))
        for scope, p in by_status.items()
    }
    return _PValues(combined, by_status)


def _test_marks(new: Marks, earlier: Sequence[Marks], evidence: FairBuilds, method: _Method) -> dict[str | None, float]:
    """The p-value is 1 where the new build's marks are no lower."""
    by_test = {name: sums_of(ids, new, earlier) for name, ids in evidence.compared.items()}
    pooled = pooled_dispersion(list(by_test.values()))
    found: dict[str | None, float] = {}
    for scope, sums in [*by_test.items(), (None, added(by_test[name] for name in evidence.overall))]:
        variance = sums.variance(method.weight_overall if scope is None else method.weight_in_test)
        lower = sums.shift < -1e-9
        found[scope] = (
            spread_of(sums, pooled).p_value(min(0.0, sums.shift + method.correction), variance) if lower else 1
        )
    return found


def _comparison(case_ids: Sequence[str], build: Build, earlier: Sequence[Build], p_value: float) -> NoiseComparison:
    failing = {one for one in case_ids if build.readings[one].status == FAIL}
    usual, luck, builds = 0.0, 1.0, 0
    for case_id in case_ids:
        failed = [one.readings[case_id].status == FAIL for one in earlier if case_id in one.readings]
        usual, builds = usual + sum(failed) / len(failed), max(builds, len(failed))
        # The least that an exact test could give. It keeps two or three flips from passing for proof.
        luck *= (sum(failed) + 1) / (len(failed) + 1) if case_id in failing else 1
    is_known = any(
        all(one in other.readings and other.readings[one].status == FAIL for one in failing) for other in earlier
    )
    p_value = 1.0 if is_known or len(failing) <= usual else max(p_value, luck)
    return NoiseComparison(len(case_ids), len(failing), usual, builds, p_value)


def _against_chooser(build: Build, statuses: Mapping[str, str]) -> NoiseComparison:
    """Its errors earn no credit for being fixed, and its right answers may lose the allowance."""
    failures = sum(build.readings[one].status == FAIL for one in statuses)
    usual = sum(status == FAIL for status in statuses.values())
    allowed = CHOOSER_ALLOWANCE * (len(statuses) - usual)
    excess = failures - usual - allowed - 0.5
    p_value = NormalDist().cdf(-excess / math.sqrt(allowed + 1)) if excess > 0 else 1.0
    return NoiseComparison(len(statuses), failures, usual, 1, p_value)


def _adjusted(found: dict[str | None, NoiseComparison], evidence: FairBuilds) -> NoiseFinding:
    """A weighted Bonferroni correction. A test's weight is its share of the passes, which are what it can lose."""
    overall = found.pop(None, None)
    passes = {str(name): one.cases - one.usual + 1 for name, one in found.items()}
    shares = {name: (TESTS_SHARE if overall else 1) * count / sum(passes.values()) for name, count in passes.items()}
    p_values = {name: found[name].p_value / share for name, share in shares.items()}
    if overall and len(evidence.overall) == 1 and (only := evidence.overall[0]) not in evidence.chosen:
        # One test is the whole comparison, so it has both shares.
        p_values[only] = overall.p_value / (shares[only] + overall_share(overall.builds)) if overall.p_value < 1 else 1
        overall = None
    tests = {name: _with_p(found[name], p_value) for name, p_value in p_values.items()}
    overall = overall and _with_p(overall, overall.p_value / overall_share(overall.builds))
    return NoiseFinding(tests, overall, [name for name, seen in evidence.chosen.items() if PASS in seen.values()])


def _with_p(comparison: NoiseComparison, p_value: float) -> NoiseComparison:
    return replace(comparison, p_value=min(1.0, p_value))
