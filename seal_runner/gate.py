"""From the outcome of each case to a green or red build."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from seal_runner.judge import FAIL, SKIP, Outcome
from seal_runner.significance import holm, mcnemar_worse
from seal_runner.suite import ANY_NEW, MARGIN, SIGNIFICANT, Gate, Suite, count_of

_EPSILON = 1e-9  # In floating point 0.29 * 100 is below 29.


@dataclass
class TestResult:
    """One test's counts. ``cases`` leaves out the ``skipped`` ones; ``compared`` is how many the baseline has too.

    ``groups`` maps a fairness group to its cases and failures. ``reasons`` says why the test fails the build.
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
    """``had_rule`` is false when no pin, ceiling or baseline could have failed the run."""

    tests: list[TestResult]
    had_rule: bool

    @property
    def passed(self) -> bool:
        return not any(test.reasons for test in self.tests)


def apply_gate(suite: Suite, outcomes: Mapping[str, Outcome], baseline: Mapping[str, str] | None = None) -> Verdict:
    """``baseline`` maps a case id to its earlier status. Cases that it lacks are left out of the comparison."""
    results = _count(suite, outcomes, baseline or {})
    compared = [result for result in results if result.compared]
    if suite.gate.rule == SIGNIFICANT:
        p_values = holm([mcnemar_worse(len(one.newly_failing), len(one.newly_fixed)) for one in compared])
        for result, p_value in zip(compared, p_values):
            result.p_value = p_value
    for result in results:
        reasons = (_broken_pins(result), _over_ceiling(result), _worse_than_baseline(result, suite.gate))
        result.reasons = [reason for reason in reasons if reason]
    has_ceiling = any(result.max_failure_rate is not None and result.cases for result in results)
    return Verdict(results, bool(compared) or has_ceiling or any(case.pinned for case in suite.cases))


def _count(suite: Suite, outcomes: Mapping[str, Outcome], baseline: Mapping[str, str]) -> list[TestResult]:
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
        if (before := baseline.get(case.id)) is not None:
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
