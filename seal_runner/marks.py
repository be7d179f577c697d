"""Builds as numbers that can be compared case by case, however sharp or soft each one's probabilities are."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import median

from seal_runner.builds import Build, CaseReading
from seal_runner.decision import DEFAULT_THRESHOLD
from seal_runner.judge import FAIL
from seal_runner.suite import QUESTION_ANSWERING, Case, Suite, Test

# By case id: above 0 for a pass, and below 0 for a failure.
Marks = dict[str, float]

_RANK_POWER = 0.7
_MIDDLING = 0.5
_TINY = 1e-30
_SAME_SHARPNESS = 0.001


def plain_marks(suite: Suite, new: Build, earlier: Sequence[Build]) -> tuple[Marks, list[Marks]]:
    """1 for a pass and -1 for a failure, for the new build and for each earlier one.

    A sharper model crosses the tolerance of an inv or dir test more often with the very same answers, so the earlier
    builds are judged as they would have been with probabilities as sharp as the new one's.
    """
    tests = {test.name: test for test in suite.tests}
    tolerant = [case for case in suite.cases if tests[case.test].kind != "mft" and suite.task != QUESTION_ANSWERING]
    multi_label = suite.multi_label
    marked = [{one: -1.0 if r.status == FAIL else 1.0 for one, r in b.readings.items()} for b in (new, *earlier)]
    for build, marks in zip(earlier, marked[1:]):
        power = _sharpening(build, new, multi_label) if tolerant else 1.0
        if abs(power - 1) > _SAME_SHARPNESS:
            for case in tolerant:
                reading = build.readings.get(case.id)
                if reading and reading.scores and reading.answers[0] in reading.scores[0]:
                    marks[case.id] = -1.0 if _breaks(tests[case.test], reading, power, multi_label) else 1.0
    return marked[0], marked[1:]


def graded_marks(
    suite: Suite, new: Build, earlier: Sequence[Build], plain: tuple[Marks, list[Marks]]
) -> tuple[Marks, list[Marks]] | None:
    """The plain marks, each scaled by the rank of its confidence within its build. None without probabilities.

    Ranks do not change when a model is recalibrated. An earlier build takes the new one's grades, in its own order,
    on the cases that both have, so a build that covers only the hard cases is on the same scale.
    """
    confidence, *others = (_confidences(suite, build) for build in (new, *earlier))
    if not confidence or 2 * sum(map(bool, others)) < len(others):
        return None
    compared = {one: value for one, value in confidence.items() if any(one in other for other in others)}
    grades = _in_order(compared, [((at + 0.5) / len(compared)) ** _RANK_POWER for at in range(len(compared))])
    mft = {test.name for test in suite.tests if test.kind == "mft"}
    ungraded = {case.id: _MIDDLING for case in suite.cases if case.test not in mft}

    def scaled(marks: Marks, by: Mapping[str, float]) -> Marks:
        return {one: marks[one] * grade for one, grade in {**ungraded, **by}.items() if one in marks}

    shared = ({one: value for one, value in other.items() if one in grades} for other in others)
    regraded = (_in_order(other, sorted(grades[one] for one in other)) for other in shared)
    return scaled(plain[0], grades), [scaled(marks, by) for marks, by in zip(plain[1], regraded)]


def _in_order(values: Mapping[str, float], grades: Sequence[float]) -> dict[str, float]:
    """Hands out the rising ``grades`` in the order of ``values``. Equal values share the mean of theirs."""
    given: dict[str, float] = {}
    for _, group in groupby(sorted(values, key=values.__getitem__), values.__getitem__):
        tied = list(group)
        given.update(dict.fromkeys(tied, sum(grades[len(given) : len(given) + len(tied)]) / len(tied)))
    return given


def _confidences(suite: Suite, build: Build) -> dict[str, float]:
    """For each mft case that has probabilities, how far it is from changing its status, in log odds."""
    tests = {test.name: test for test in suite.tests if test.kind == "mft" and suite.task != QUESTION_ANSWERING}
    found = {}
    for case in suite.cases:
        if case.test in tests and (reading := build.readings.get(case.id)) and reading.scores:
            margin = _exact_margin if tests[case.test].match == "exact" else _top_margin
            found[case.id] = abs(min(margin(case, scores, build.thresholds) for scores in reading.scores))
    return found


def _top_margin(case: Case, scores: Mapping[str, float], thresholds: Mapping[str, float]) -> float:
    right: list[float] = []
    wrong: list[float] = []
    for label, p in scores.items():
        head_start = _log_odds(thresholds[label]) if label in thresholds else 0.0
        (right if label in case.expect else wrong).append(_log(p) - head_start)
    # A pipeline gives only its top score, and the other labels then have at most the rest.
    rest = 0.0 if right and wrong else _log(1 - sum(scores.values()))
    return max(right, default=rest) - max(wrong, default=rest)


def _exact_margin(case: Case, scores: Mapping[str, float], thresholds: Mapping[str, float]) -> float:
    return min(
        (_log_odds(p) - _log_odds(thresholds.get(label, DEFAULT_THRESHOLD))) * (1 if label in case.expect else -1)
        for label, p in scores.items()
    )


def _sharpening(build: Build, target: Build, multi_label: bool) -> float:
    """The power to which ``build``'s probabilities must be raised to be as sharp as ``target``'s."""
    pairs = ((reading, target.readings[one]) for one, reading in build.readings.items())
    gaps = [[_lead(one.scores[0], multi_label) for one in pair] for pair in pairs if pair[0].scores and pair[1].scores]
    ratios = [theirs / ours for ours, theirs in gaps if ours > 0 and theirs > 0]
    return min(20.0, median(ratios)) if ratios else 1.0


def _lead(scores: Mapping[str, float], multi_label: bool) -> float:
    """The log odds of the likeliest label against the next, or 0 where rounding has hidden them."""
    first, *others = sorted(scores.values(), reverse=True)
    second = others[0] if others and not multi_label else 1 - first
    return abs(_log(first) - _log(second)) if second > 0 else 0.0


def _breaks(test: Test, reading: CaseReading, power: float, multi_label: bool) -> bool:
    """Whether an inv or dir case fails once its probabilities are raised to ``power``."""
    label = reading.answers[0]
    first, *later = (_sharpened(scores, label, power, multi_label) for scores in reading.scores)
    if test.kind == "dir":
        return any((first - p if test.direction == "up" else p - first) > test.tolerance for p in later)
    return any(answer != label and abs(p - first) > test.tolerance for answer, p in zip(reading.answers[1:], later))


def _sharpened(scores: Mapping[str, float], label: str, power: float, multi_label: bool) -> float:
    rest = max(0.0, 1 - sum(scores.values()))
    p = scores.get(label, rest if len(scores) == 1 else 0.0)
    rivals = [1 - p] if multi_label or len(scores) == 1 else [q for name, q in scores.items() if name != label]
    return float(p**power / (p**power + sum(q**power for q in rivals))) if p > _TINY ** (1 / power) else 0.0


def _log(p: float) -> float:
    return math.log(max(p, _TINY))


def _log_odds(p: float) -> float:
    return _log(p) - _log(1 - p)
