"""A build's metrics over a suite's ``mft`` cases, and the floors and allowed drops that a gate sets on them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from seal_runner.baseline import Baseline
from seal_runner.builds import Build, CaseReading
from seal_runner.judge import NO_LABEL, PASS
from seal_runner.metrics import METRICS, Counts, Labels, counted_label
from seal_runner.suite import QUESTION_ANSWERING, Case, Limit, Suite

_EPSILON = 1e-9  # In floating point 0.8 - 0.7 exceeds 0.1.

# A label is rare when the commonest has this many times its cases.
_IMBALANCE = 1.5
_FEWEST_CASES = 10
_MOST_PROPOSED = 5
# A proposed drop in recall is this many standard errors of a proportion near one half.
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class LimitResult:
    """``value`` is None where the cases cannot measure the metric.

    ``baseline`` is the mean over the baseline's builds, and ``drop`` how far the run falls short of them on the cases
    that it shares with each. Both are None without a baseline that recorded what the metric needs.
    """

    limit: Limit
    value: float | None
    baseline: float | None = None
    drop: float | None = None

    @property
    def reasons(self) -> list[str]:
        """Why it fails the build, if it does."""
        limit, show = self.limit, METRICS[self.limit.metric].show
        found = []
        if self.value is not None and limit.min is not None and self.value < limit.min - _EPSILON:
            found.append(f"{limit.title} is {show(self.value)}, under its floor of {show(limit.min)}")
        if self.drop is not None and limit.max_drop is not None and self.drop > limit.max_drop + _EPSILON:
            found.append(
                f"{limit.title} fell by {self.drop * 100:.1f} points from the baseline's {show(self.baseline)}, "
                f"and {limit.max_drop * 100:g} are allowed"
            )
        return found

    @property
    def applied(self) -> bool:
        """Whether it could have failed the build."""
        has_floor = self.value is not None and self.limit.min is not None
        return has_floor or (self.drop is not None and self.limit.max_drop is not None)


def mft_cases(suite: Suite, test: str = "") -> list[Case]:
    """The cases that metrics are taken over: those of every ``mft`` test, or of the one named."""
    names = {one.name for one in suite.tests if one.kind == "mft" and test in ("", one.name)}
    return [case for case in suite.cases if case.test in names]


def count_build(suite: Suite, build: Build, cases: Iterable[Case]) -> Counts:
    """Each case counts once. One with several inputs counts by the first that fails it."""
    exact = {test.name for test in suite.tests if test.match == "exact"}
    order = {label: place for place, label in enumerate(suite.labels)}
    cells: Counter[tuple[Labels, Labels]] = Counter()
    for case in cases:
        reading = build.readings[case.id]
        if suite.task == QUESTION_ANSWERING:
            cells[("answer",), ("answer",) if reading.status == PASS else ()] += 1
        else:
            expect = tuple(sorted(set(case.expect), key=order.__getitem__))
            cells[(_exact_cell if case.test in exact else _single_cell)(expect, reading, suite.labels)] += 1
    return Counts(suite.labels, cells)


def _single_cell(accepted: Labels, reading: CaseReading, labels: Sequence[str]) -> tuple[Labels, Labels]:
    if not reading.answers:
        # Only the status was recorded. That gives the answer away if the case passed, or if one other label is left.
        others = tuple(label for label in labels if label not in accepted)
        return accepted[:1], accepted[:1] if reading.status == PASS else others if len(others) == 1 else ()
    at = next((at for at, answer in enumerate(reading.answers) if answer not in accepted), 0)
    given = (reading.answers[at],) if reading.answers[at] in labels else ()
    return (counted_label(accepted, given, reading.scores[at] if reading.scores else {}),), given


def _exact_cell(expected: Labels, reading: CaseReading, labels: Sequence[str]) -> tuple[Labels, Labels]:
    if reading.status == PASS:
        return expected, expected
    answers = (_split(answer, labels) for answer in reading.answers)
    # With no answer on record, all that is known is that it was not the expected one.
    return expected, next((given for given in answers if given != expected), (NO_LABEL,))


def _split(answer: str, labels: Sequence[str]) -> Labels:
    """The labels that an exact match's answer joins. A label may hold a comma, so the longest that fits is taken."""
    rest, found = f"{answer}, ", []
    while fitting := [label for label in labels if rest.startswith(f"{label}, ")]:
        found.append(max(fitting, key=len))
        rest = rest[len(found[-1]) + 2 :]
    return tuple(found)


def apply_limits(suite: Suite, build: Build, baseline: Baseline | None) -> list[LimitResult]:
    """A result for each of the gate's limits. The baseline's answers are held to what the cases expect today."""
    if not suite.gate.metrics:
        return []
    earlier = [one.judged_by(suite) for one in baseline.builds] if baseline else []
    counted: dict[str, tuple[Counts, list[tuple[Counts, Counts, bool]]]] = {}
    results = []
    for limit in suite.gate.metrics:
        if limit.test not in counted:
            cases = mft_cases(suite, limit.test)
            counted[limit.test] = count_build(suite, build, cases), _paired_counts(suite, build, earlier, cases)
        whole, pairs = counted[limit.test]
        # Passes and failures alone give accuracy, and with one label a case recall, but not what was answered instead.
        from_statuses = limit.metric == "accuracy" or (limit.metric == "recall" and not suite.multi_label)
        values = [(_value(limit, old), _value(limit, new)) for old, new, known in pairs if known or from_statuses]
        compared = [(old, new) for old, new in values if old is not None and new is not None]
        result = LimitResult(
            limit=limit,
            value=_value(limit, whole),
            baseline=fmean(old for old, _ in compared) if compared else None,
            drop=fmean(old - new for old, new in compared) if compared else None,
        )
        results.append(result)
    return results


def _paired_counts(
    suite: Suite, build: Build, earlier: Sequence[Build], cases: Sequence[Case]
) -> list[tuple[Counts, Counts, bool]]:
    """For each earlier build: its counts and the run's on the cases that it has, and whether its answers are known.

    The build that chose a test's cases is left out of those that another build has too.
    """
    chosen_by = {test.name: test.chosen_by for test in suite.tests}
    is_binary = len(suite.labels) == 2 and not suite.multi_label
    pairs = []
    for old in earlier:
        others = [one for one in earlier if one.model != old.model]
        shared = [
            case
            for case in cases
            if case.id in old.readings
            and not (chosen_by[case.test] == old.model != "" and any(case.id in one.readings for one in others))
        ]
        known = is_binary or all(old.readings[case.id].answers for case in shared)
        pairs.append((count_build(suite, old, shared), count_build(suite, build, shared), known))
    return pairs


def _value(limit: Limit, counts: Counts) -> float | None:
    """A model that never gives a label has no precision on it. That must not pass, so it counts as 0."""
    value = METRICS[limit.metric].value(counts, limit.label)
    has_cases = bool(limit.label) and counts.per_label[limit.label].rows > 0
    return 0.0 if value is None and has_cases else value


def propose_limits(cases_per_label: Mapping[str, int]) -> list[Limit]:
    """Allowed drops for a suite whose classes are unbalanced, where accuracy can hide the loss of a rare one.

    Each rare label gets one on its recall, as tight as its number of cases allows without false alarms. Macro-F1 gets
    half of the tightest, to catch a model that keeps its recall by flagging everything.
    """
    most = max(cases_per_label.values(), default=0)
    rare = [
        (count, label)
        for label, count in cases_per_label.items()
        # The second condition keeps the uneven draw of a small sample from passing for imbalance.
        if count >= _FEWEST_CASES and most >= _IMBALANCE * count and most - count > 3 * math.sqrt(most + count)
    ]
    drops = {
        label: max(0.05, _whole_points(_STANDARD_ERRORS * 0.5 / math.sqrt(count)))
        for count, label in sorted(rare)[:_MOST_PROPOSED]
    }
    if not drops:
        return []
    recalls = [Limit(metric="recall", label=label, max_drop=drop) for label, drop in drops.items()]
    return [Limit(metric="macro_f1", max_drop=_whole_points(min(drops.values()) / 2)), *recalls]


def _whole_points(share: float) -> float:
    return math.ceil(round(share * 100, 6)) / 100
