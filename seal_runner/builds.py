"""One build of a model, as a baseline remembers it: each case's status, answers and probabilities."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from seal_runner.errors import RunError
from seal_runner.judge import FAIL, NO_LABEL, PASS, SKIP, STATUSES, Outcome, normalise_answer
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Case, Input, Suite, Test, quote

_LIKELIEST = 3  # Of 77 labels, the rest would make the file twenty times as long and change no verdict.
_DRIFT = 0.002  # One model can differ this much from one machine or batch to another.


class CaseReading(NamedTuple):
    """What a build made of one case. ``answers`` and ``scores`` have an entry for each input.

    ``answers`` are the labels of ``Outcome.answers``. ``scores`` is empty when the model gave only labels, and both
    are empty in a baseline that recorded only statuses.
    """

    status: str
    answers: tuple[str, ...] = ()
    scores: tuple[dict[str, float], ...] = ()


@dataclass(frozen=True)
class Build:
    """``readings`` are by case id, and may cover only part of a suite. It was judged by the two thresholds."""

    model: str
    readings: dict[str, CaseReading]
    thresholds: dict[str, float] = field(default_factory=dict)
    abstain_below: float | None = None

    @property
    def statuses(self) -> dict[str, str]:
        return {case_id: reading.status for case_id, reading in self.readings.items()}

    def judged_by(self, suite: Suite) -> Build:
        """Only the suite's cases, with each answer held to what its case expects today."""
        tests = {test.name: test for test in suite.tests}
        known = (case for case in suite.cases if case.id in self.readings)
        readings = {case.id: judged_again(self.readings[case.id], suite, tests[case.test], case) for case in known}
        return replace(self, readings=readings)

    def repeats(self, other: Build) -> bool:
        """Whether the two are one model: they share cases, and say the same of all of those."""
        shared = self.readings.keys() & other.readings.keys()
        return bool(shared) and all(_alike(self.readings[one], other.readings[one]) for one in shared)


def record_build(
    suite: Suite,
    model: str,
    outcomes: Mapping[str, Outcome],
    predictions: Mapping[Input, Prediction] | None = None,
    thresholds: Mapping[str, float] | None = None,
    abstain_below: float | None = None,
) -> Build:
    """``predictions`` use the suite's labels. Without them the build has answers and no probabilities."""
    tests = {test.name: test for test in suite.tests}
    readings = {}
    for case in suite.cases:
        outcome = outcomes[case.id]
        answers = tuple([label for label, _ in outcome.answers])
        given = [predictions[one] for one in case.inputs] if predictions else []
        scores: tuple[dict[str, float], ...] = ()
        if all(one.chosen is None and one.scores for one in given):
            wanted = (*case.expect, *answers, tests[case.test].label)
            scores = tuple([_kept_scores(one.scores, wanted) for one in given])
        readings[case.id] = CaseReading(outcome.status, answers, scores)
    return Build(model, readings, dict(thresholds or {}), abstain_below)


def judged_again(reading: CaseReading, suite: Suite, test: Test, case: Case) -> CaseReading:
    """The reading with the status that its answers deserve now, since a case's label may have been corrected."""
    if test.kind != "mft" or reading.status == SKIP or not reading.answers:
        return reading
    if suite.task == QUESTION_ANSWERING:
        right = set(map(normalise_answer, reading.answers)) <= set(map(normalise_answer, case.expect))
    elif test.match == "exact":
        wanted = set((", ".join(case.expect) or NO_LABEL).split(", "))
        right = all(set(answer.split(", ")) == wanted for answer in reading.answers)
    else:
        right = all(answer in case.expect for answer in reading.answers)
    return reading if right == (reading.status == PASS) else reading._replace(status=PASS if right else FAIL)


def build_record(build: Build) -> dict[str, Any]:
    """The build as JSON. A case is ``[status, answers, scores]``, without the parts that it lacks."""
    cases = {case_id: [part for part in build.readings[case_id] if part] for case_id in sorted(build.readings)}
    return {"model": build.model, **thresholds_record(build), "cases": cases}


def thresholds_record(build: Build) -> dict[str, Any]:
    record = {"thresholds": dict(sorted(build.thresholds.items())), "abstain_below": build.abstain_below}
    return {key: value for key, value in record.items() if value}


def parse_build(record: Any, where: str) -> Build:
    if not isinstance(record, dict) or not isinstance(record.get("cases"), dict):
        raise RunError(f'{where}: a build is an object with "model" and "cases", not {quote(record)}.')
    readings = {case_id: _parse_reading(raw, where, case_id) for case_id, raw in record["cases"].items()}
    return Build(str(record.get("model", "")), readings, *parse_thresholds(record, where))


def parse_thresholds(record: Mapping[str, Any], where: str) -> tuple[dict[str, float], float | None]:
    """The reverse of ``thresholds_record``."""
    thresholds, abstain_below = record.get("thresholds"), record.get("abstain_below")
    if thresholds and not _is_scores(thresholds):
        raise RunError(f'{where}: "thresholds" must give each label a probability from 0 to 1.')
    if abstain_below is not None and not _is_scores({"": abstain_below}):
        raise RunError(f'{where}: "abstain_below" must be a probability from 0 to 1.')
    return dict(thresholds or {}), abstain_below or None


def _parse_reading(raw: Any, where: str, case_id: str) -> CaseReading:
    if isinstance(raw, list) and 1 <= len(raw) <= 3:
        padded: list[Any] = [*raw, [], []]
        status, answers, scores = padded[:3]
        if (
            status in STATUSES
            and isinstance(answers, list)
            and isinstance(scores, list)
            and len(scores) in (0, len(answers))
            and all(isinstance(answer, str) for answer in answers)
            and all(one and _is_scores(one) for one in scores)
        ):
            return CaseReading(status, tuple(answers), tuple(scores))
    raise RunError(
        f"{where}: the case {quote(case_id)} must be [status, [answer, ...], [{{label: probability}}, ...]], "
        f"not {quote(raw)}."
    )


def _is_scores(raw: object) -> bool:
    return isinstance(raw, dict) and all(type(p) in (int, float) and 0 <= p <= 1 for p in raw.values())


def _kept_scores(scores: Mapping[str, float], wanted: tuple[str, ...]) -> dict[str, float]:
    """The likeliest labels and the ``wanted`` ones, in a fixed order and to five significant digits."""
    labels = sorted(scores)
    if len(labels) > _LIKELIEST:
        kept = {*heapq.nlargest(_LIKELIEST, labels, key=scores.__getitem__), *wanted}
        labels = [label for label in labels if label in kept]
    return {label: min(1.0, max(0.0, float(f"{scores[label]:.5g}"))) for label in labels}


def _alike(first: CaseReading, second: CaseReading) -> bool:
    if not (first.answers and second.answers):
        return first.status == second.status
    # A corrected label changes the status of a lone answer. Several answers can differ by status alone.
    if first.answers != second.answers or (len(first.answers) > 1 and first.status != second.status):
        return False
    return all(
        abs(p - others.get(label, p)) <= _DRIFT
        for scores, others in zip(first.scores, second.scores)
        for label, p in scores.items()
    )
