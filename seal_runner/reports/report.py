"""What every report says, so that the formats differ only in their markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from seal_runner.baseline import Baseline
from seal_runner.builds import Build, record_build
from seal_runner.gate import TestResult, Verdict
from seal_runner.judge import ABSTAINED, FAIL, INVALID, NO_LABEL, Answer, Outcome
from seal_runner.limits import apply_limits, count_build, mft_cases
from seal_runner.metrics import METRICS, Counts, label_metrics
from seal_runner.noise import CHOOSER_ALLOWANCE
from seal_runner.power import Sensitivity, sensitivity
from seal_runner.significance import fewest_breaks
from seal_runner.suite import NO_RULE, NOISE, SIGNIFICANT, Case, Input, Limit, Suite, Test, count_of

NOTHING_TO_APPLY = (
    "No rule applied: there is no pinned case, no max_failure_rate and no baseline for these cases, so this run "
    "could not have failed. Record a baseline with --update-baseline."
)
WHOLE_SUITE = "The whole suite"
COLUMNS = ("Test", "Cases", "Failures", "Rate", "Baseline", "Newly failing", "Newly fixed")
METRIC_COLUMNS = ("Metric", "This build", "Baseline", "Limit")
# With more labels than this, a report shows only those that have a limit. --json has them all.
_FEW_LABELS = 5

# Control characters, lone surrogates and non-characters break XML and can rewrite a terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Section(NamedTuple):
    """Case ids under a heading. ``known`` marks failures that are not news."""

    title: str
    ids: list[str]
    known: bool = False


class MetricRow(NamedTuple):
    """The first four are the cells under ``METRIC_COLUMNS``."""

    title: str
    value: str
    baseline: str
    bounds: str
    failed: bool


class CaseText(NamedTuple):
    id: str
    test: str
    text: str
    finding: str


@dataclass
class Report:
    """``recorded`` is the run with its probabilities, where those are known."""

    suite: Suite
    model: str
    outcomes: dict[str, Outcome]
    verdict: Verdict
    baseline: Baseline | None = None
    notes: list[str] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)
    recorded: Build | None = None
    # The answers that were no label, each with its number of inputs, and the inputs that got nothing else.
    strays: dict[str, int] = field(default_factory=dict)
    stray_inputs: frozenset[Input] = frozenset()

    def as_build(self) -> Build:
        return self.recorded or record_build(self.suite, self.model, self.outcomes, thresholds=self.thresholds)

    def as_baseline(self) -> Baseline:
        return Baseline((self.as_build(),))

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        """Under the rule "noise", what the suite can detect."""
        return sensitivity(self.suite, self.baseline) if self.baseline and self.verdict.noise else None

    @cached_property
    def counts(self) -> Counts:
        """The confusion counts over the ``mft`` cases."""
        return count_build(self.suite, self.as_build(), mft_cases(self.suite))

    @cached_property
    def metric_rows(self) -> list[MetricRow]:
        """The gate's limits, then accuracy and macro-F1, and each label's metrics where the labels are few."""
        if not self.counts.rows:
            return []
        usual = [Limit(metric) for metric in ("accuracy", "macro_f1")]
        if len(self.suite.labels) <= _FEW_LABELS:
            usual += [Limit(metric, label) for label in self.suite.labels for metric in label_metrics()]
        limited = {result.limit.title for result in self.verdict.limits}
        rest = replace(self.suite.gate, metrics=tuple(limit for limit in usual if limit.title not in limited))
        others = apply_limits(replace(self.suite, gate=rest), self.as_build(), self.baseline)
        rows = []
        for result in [*self.verdict.limits, *(other for other in others if other.value is not None)]:
            limit, show = result.limit, METRICS[result.limit.metric].show
            rows.append(
                MetricRow(limit.title, show(result.value), show(result.baseline), limit.bounds, bool(result.reasons))
            )
        return rows

    @property
    def invalid(self) -> int:
        """How many inputs got an answer that is no label."""
        return len(self.stray_inputs | self._inputs_answered(NO_LABEL))

    @property
    def abstained(self) -> int:
        return len(self._inputs_answered(ABSTAINED))

    def _inputs_answered(self, answer: str) -> set[Input]:
        """The inputs of a single-label suite that got this in place of a label."""
        if self.suite.multi_label:
            return set()
        answered = (zip(case.inputs, self.outcomes[case.id].answers) for case in self.suite.cases)
        return {one for pairs in answered for one, (label, _) in pairs if label == answer}

    @property
    def reasons(self) -> list[tuple[str, str]]:
        """Why the build fails: the name of a test, or WHOLE_SUITE, with each reason."""
        by_test = [(test.name, reason) for test in self.verdict.tests for reason in test.reasons]
        return by_test + [(WHOLE_SUITE, reason) for reason in self.verdict.reasons]

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.suite.cases}

    @cached_property
    def _tests(self) -> dict[str, Test]:
        return {test.name: test for test in self.suite.tests}

    @property
    def title(self) -> str:
        version = self.suite.origin.get("version")
        return f"{self.suite.name}, version {version}" if version else self.suite.name

    @property
    def headline(self) -> str:
        return headline(self.verdict)

    def remarks(self) -> list[str]:
        """How the run was judged, and anything that its reader should know."""
        tests = self.verdict.tests
        remarks = [f"Model: {self.model}."]
        if self.baseline and (compared := sum(test.compared for test in tests)):
            name = self.baseline.title if self.suite.gate.rule in (NOISE, NO_RULE) else self.baseline.model
            remarks.append(f"Baseline: {name}. The build fails when {self.suite.gate.describe()}.")
            if new := len(self.suite.cases) - compared:
                remarks.append(f"Not in the baseline, so not compared with it: {count_of(new, 'case')}.")
            remarks += self.blind_spots() + self.reach()
        for inputs, what in ((self.invalid, "gave none of the suite's labels"), (self.abstained, "abstained")):
            if inputs:
                remarks.append(f"The model {what} on {count_of(inputs, 'input')}, which is never a right answer.")
        remarks += self._idle_limits()
        if skipped := sum(test.skipped for test in tests):
            remarks.append(f"Not counted, since they could not have failed: {count_of(skipped, 'directional case')}.")
        if self.suite.gate.rule == NO_RULE and not self.verdict.had_rule:
            return [*remarks, *self.notes, 'The rule is "none" and no limit is set, so this run could not have failed.']
        return remarks + self.notes + ([] if self.verdict.had_rule else [NOTHING_TO_APPLY])

    def _idle_limits(self) -> list[str]:
        """Limits that could not be applied, so that nobody relies on them."""
        limits = self.verdict.limits
        unmeasured = [result.limit.title for result in limits if result.value is None]
        uncompared = [
            result.limit.title
            for result in limits
            if result.value is not None and result.limit.max_drop is not None and result.drop is None
        ]
        return [
            *(f"No case measures {title}, so its limit did not apply." for title in unmeasured[:3]),
            *(f"No baseline has the answers for {title}, so its drop was not checked." for title in uncompared[:3]),
        ]

    def reach(self) -> list[str]:
        """What the rule "noise" can see here, and what would let it see more."""
        if not (self.sensitivity and self.verdict.noise):
            return []
        said = [self.sensitivity.claim, self.sensitivity.advice]
        if self.sensitivity.builds < 2:
            said[-1] += " --add-baseline records a build."
        if chosen := self.verdict.noise.chosen:
            said.append(
                f"Compared only with the build that seems to have chosen their cases, so they may lose "
                f"{CHOOSER_ALLOWANCE:.0%} of their passes: {_some(chosen)}."
            )
        return said

    def blind_spots(self) -> list[str]:
        """What the significance rule cannot see in tests of this size, so that a pass is not read as "no worse"."""
        tests = [test for test in self.verdict.tests if test.compared]
        if self.suite.gate.rule != SIGNIFICANT or not tests:
            return []
        needed = fewest_breaks(len(tests), self.suite.gate.alpha)
        said = [
            f"A test can fail that rule only when at least {needed} of its cases break, and more if some are fixed."
        ]
        passing = {test.name: test.compared - test.baseline_failures for test in tests}
        if small := [name for name, count in passing.items() if count < needed]:
            said.append(f"Too few passing cases to ever fail it: {_some(small)}. Add cases, or pin these.")
        if weak := [name for name, count in passing.items() if needed <= count < 10 * needed]:
            said.append(f"Could lose a tenth of its passing cases unnoticed: {_some(weak)}.")
        worse = [t for t in tests if len(t.newly_failing) > len(t.newly_fixed) and not t.reasons]
        if worse:
            said.append(f"Worse than the baseline, though it could be chance: {_some([test.name for test in worse])}.")
        return said

    def rows(self) -> Iterator[tuple[TestResult, list[str]]]:
        """Each test with its cells under ``COLUMNS``."""
        for test in self.verdict.tests:
            changes = (test.baseline_failures, len(test.newly_failing), len(test.newly_fixed))
            counts = [f"{test.cases:,}", f"{test.failures:,}", f"{test.failure_rate:.1%}"]
            yield test, [test.name, *counts, *(f"{number:,}" if test.compared else "-" for number in changes)]

    def sections(self, tests: Sequence[TestResult] | None = None) -> list[Section]:
        """The cases worth naming, each once, most urgent first."""
        tests = self.verdict.tests if tests is None else tests
        new = _in_turns(test.always_passed for test in tests)
        named = set(new)
        pinned = [one for one in _in_turns(test.pinned_failing for test in tests) if one not in named]
        named.update(pinned)
        over = [one for one in _in_turns(test.failing for test in tests if test.over_ceiling) if one not in named]
        named.update(over)
        unsteady = [one for one in _in_turns(test.come_and_go for test in tests) if one not in named]
        named.update(unsteady)
        rest = [one for one in _in_turns(test.failing for test in tests) if one not in named]
        before = self.baseline.statuses if self.baseline else {}
        several = bool(self.baseline and len(self.baseline.builds) > 1)
        sections = [
            Section("Failing, always passed before" if several else "Newly failing", new),
            Section("Pinned and failing", pinned),
            Section("Failing in tests over their ceiling", over),
            Section("Failures that come and go", unsteady),
            Section("Newly fixed", _in_turns(test.newly_fixed for test in tests)),
            Section("Failing, with no baseline", [one for one in rest if one not in before]),
            Section("Known failures", [one for one in rest if one in before], known=True),
        ]
        return [section for section in sections if section.ids]

    def describe(self, case_id: str) -> CaseText:
        case = self.cases[case_id]
        text, finding = explain(self._tests[case.test], case, self.outcomes[case_id])
        return CaseText(*(printable(part) for part in (case.id, case.test, text, finding)))


def headline(verdict: Verdict) -> str:
    tests = verdict.tests
    red = sum(bool(test.reasons) for test in tests)
    totals = f"{sum(test.failures for test in tests):,} of {count_of(sum(test.cases for test in tests), 'case')} failed"
    if any(test.compared for test in tests):
        broken, fixed = sum(len(test.newly_failing) for test in tests), sum(len(test.newly_fixed) for test in tests)
        totals += f"; {broken:,} newly failing, {fixed:,} newly fixed"
    if red:
        return f"FAILED in {red:,} of {count_of(len(tests), 'test')}. {totals}."
    if verdict.reasons:
        return f"FAILED over the whole suite. {totals}."
    return f"PASSED{'' if verdict.had_rule else ', with no rule to apply'}. {totals}."


def explain(test: Test, case: Case, outcome: Outcome) -> tuple[str, str]:
    """The input that decided a case, and what the model made of it."""
    at = outcome.shown_at
    first, last = outcome.answers[0], outcome.answers[at]
    pin = "pinned; " if case.pinned else ""
    if test.kind == "mft":
        wanted = (", " if test.match == "exact" else " or ").join(case.expect) or NO_LABEL
        return show_input(case.inputs[at]), f"{pin}expected {wanted}, got {_show_answer(last)}"
    texts = f"{show_input(case.inputs[0])}  →  {show_input(case.inputs[at])}"
    if last[0] == INVALID:
        return show_input(case.inputs[at]), f"{pin}the answer is none of the labels"
    if test.kind == "inv":
        verb = "changed from" if outcome.status == FAIL else "held, from"
        return texts, f"{pin}{verb} {_show_answer(first)} to {_show_answer(last)}"
    wrong_way = "fall" if test.direction == "up" else "rise"
    return texts, f"{pin}P({test.label}) must not {wrong_way}, and went from {first[1] or 0:.2f} to {last[1] or 0:.2f}"


def show_input(one: Input) -> str:
    return one if isinstance(one, str) else "  ‖  ".join(one)


def printable(text: str) -> str:
    """One line in which control characters are spelt out, as ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int = 300) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} … {text[-(limit // 3) :]}"


def _in_turns(lists: Iterable[list[str]]) -> list[str]:
    """One case from each test in turn, so that the first screen is not a single template many times over."""
    return [one for one in chain.from_iterable(zip_longest(*filter(None, lists))) if one is not None]


def _some(names: Sequence[str], limit: int = 5) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(f"“{name}”" for name in names[:limit]) + rest


def _show_answer(answer: Answer) -> str:
    label, probability = answer
    return label if probability is None else f"{label} ({probability:.2f})"
