"""From the outcome of each case to a green or red build."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from seal_runner.baseline import Baseline
from seal_runner.builds import Build, record_build
from seal_runner.judge import FAIL, SKIP, Outcome
from seal_runner.limits import LimitResult, apply_limits
from seal_runner.noise import NoiseComparison, NoiseFinding, compare_with_builds
from seal_runner.significance import holm, mcnemar_worse
from seal_runner.suite import ANY_NEW, MARGIN, NO_RULE, NOISE, ONE_BUILD_RULES, SIGNIFICANT, Gate, Suite, count_of

_EPSILON = 1e-9  # In floating point 0.29 * 100 is below 29.


@dataclass
class TestResult:
    """One test's counts. ``cases`` leaves out the ``skipped`` ones; ``compared`` is how many the baseline has too.

    ``groups`` maps a fairness group to its cases and failures. ``reasons`` says why the test fails the build.
    ``always_passed`` are the failing cases that every build of the baseline passed, and ``come_and_go`` those that
    only some did. The other counts of the baseline are its newest build's.
    """

    __test__ = False  # Keeps pytest from collecting this class.

    name: str
    kind: str
    capability: str
    max_failure_rate: float | None = None
    cases: int = 0
    failures: int = 0
    skipped: int = 0
    compared: int = 0
    baseline_failures: int = 0
    failing: list[str] = field(default_factory=list)
    newly_failing: list[str] = field(default_factory=list)
    newly_fixed: list[str] = field(default_factory=list)
    pinned_failing: list[str] = field(default_factory=list)
    always_passed: list[str] = field(default_factory=list)
    come_and_go: list[str] = field(default_factory=list)
    groups: dict[str, list[int]] = field(default_factory=dict)
    p_value: float | None = None
    reasons: list[str] = field(default_factory=list)

    @property
    def failure_rate(self) -> float:
        return self.failures / self.cases if self.cases else 0.0

    @property
    def over_ceiling(self) -> bool:
        return self.max_failure_rate is not None and self.failure_rate > self.max_failure_rate + _EPSILON


@dataclass(frozen=True)
class Verdict:
    """``had_rule`` is false when no pin, ceiling, limit or baseline could have failed the run.

    ``reasons`` says why the suite as a whole fails the build, apart from any one test.
    """

    tests: list[TestResult]
    had_rule: bool
    reasons: list[str] = field(default_factory=list)
    noise: NoiseFinding | None = None
    limits: list[LimitResult] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.reasons and not any(test.reasons for test in self.tests)


def apply_gate(
    suite: Suite, outcomes: Mapping[str, Outcome], baseline: Baseline | None = None, build: Build | None = None
) -> Verdict:
    """Cases that the baseline lacks are left out of the comparison.

    ``build`` is the run that had these outcomes, with its probabilities. Without it "noise" goes by answers alone.
    """
    gate = suite.gate
    if baseline and gate.rule not in ONE_BUILD_RULES:
        baseline = Baseline(tuple(one.judged_by(suite) for one in baseline.builds))
    results = _count(suite, outcomes, baseline)
    compared = [result for result in results if result.compared and gate.rule != NO_RULE]
    noise = None
    if gate.rule == SIGNIFICANT:
        p_values = holm([mcnemar_worse(len(one.newly_failing), len(one.newly_fixed)) for one in compared])
        for result, p_value in zip(compared, p_values):
            result.p_value = p_value
    elif gate.rule == NOISE and baseline:
        noise = compare_with_builds(suite, build or record_build(suite, "", outcomes), baseline)
    for result in results:
        comparison = noise.tests.get(result.name) if noise else None
        if comparison:
            result.p_value = comparison.p_value
        worse = _worse_than_baseline(result, gate) if gate.rule in ONE_BUILD_RULES else _beyond_noise(comparison, gate)
        result.reasons = [reason for reason in (_broken_pins(result), _over_ceiling(result), worse) if reason]
    has_ceiling = any(result.max_failure_rate is not None and result.cases for result in results)
    had_rule = bool(compared) or has_ceiling or any(case.pinned for case in suite.cases)
    overall = _beyond_noise(noise.overall if noise else None, gate)
    limits = apply_limits(suite, build or record_build(suite, "", outcomes), baseline) if gate.metrics else []
    reasons = [reason for reason in (overall, *(why for limit in limits for why in limit.reasons)) if reason]
    return Verdict(results, had_rule or any(limit.applied for limit in limits), reasons, noise, limits)


def _count(suite: Suite, outcomes: Mapping[str, Outcome], baseline: Baseline | None) -> list[TestResult]:
    statuses, builds = (baseline.statuses, baseline.builds) if baseline else ({}, ())
    results = {t.name: TestResult(t.name, t.kind, t.capability, t.max_failure_rate) for t in suite.tests}
    for case in suite.cases:
        result, status = results[case.test], outcomes[case.id].status
        failed = status == FAIL
        if status == SKIP:
            result.skipped += 1
        else:
            result.cases += 1
            if case.group:
                tally = result.groups.setdefault(case.group, [0, 0])
                tally[0] += 1
                tally[1] += failed
        if failed:
            result.failures += 1
            result.failing.append(case.id)
            if case.pinned:
                result.pinned_failing.append(case.id)
            earlier = [build.readings[case.id].status == FAIL for build in builds if case.id in build.readings]
            if not all(earlier):
                (result.come_and_go if any(earlier) else result.always_passed).append(case.id)
        if (before := statuses.get(case.id)) is not None:
            result.compared += 1
            result.baseline_failures += before == FAIL
            if failed != (before == FAIL):
                (result.newly_failing if failed else result.newly_fixed).append(case.id)
    return list(results.values())


def _broken_pins(result: TestResult) -> str:
    return f"{count_of(len(result.pinned_failing), 'pinned case')} failed" if result.pinned_failing else ""


def _over_ceiling(result: TestResult) -> str:
    if result.max_failure_rate is None or not result.over_ceiling:
        return ""
    return f"{result.failure_rate:.1%} of cases failed, over the ceiling of {result.max_failure_rate * 100:g}%"


def _beyond_noise(found: NoiseComparison | None, gate: Gate) -> str:
    if found is None or found.p_value > gate.alpha:
        return ""
    before = f"an average of {found.usual:,.1f} in {found.builds} builds" if found.builds > 1 else f"{found.usual:,.0f}"
    chance = f"p = {found.p_value:.2g}" if found.p_value >= 0.0001 else "p < 0.0001"
    leaning = ", with probabilities that lean the wrong way" if found.by_confidence else ""
    return (
        f"{count_of(found.failures, 'failure')} in {count_of(found.cases, 'case')}, up from {before}{leaning}: "
        f"more than retraining explains ({chance})"
    )


def _worse_than_baseline(result: TestResult, gate: Gate) -> str:
    broken, fixed = len(result.newly_failing), len(result.newly_fixed)
    if not broken:
        return ""
    if gate.rule == ANY_NEW:
        return f"{count_of(broken, 'case')} newly failed"
    rise = f"{count_of(result.baseline_failures + broken - fixed, 'failure')}, up from {result.baseline_failures:,}"
    if gate.rule == MARGIN:
        over = (broken - fixed) / result.compared > gate.margin + _EPSILON
        return f"{rise}: more than the margin of {gate.margin * 100:g} points" if over else ""
    if gate.rule == SIGNIFICANT:
        significant = result.p_value is not None and result.p_value <= gate.alpha
        return f"{rise}: a significant drop (p = {result.p_value:.2g})" if significant else ""
    return f"{rise} in the baseline" if broken > fixed else ""
