"""What a person must see before a draft is frozen: cases that are out of date, and cases that contradict others."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seal_platform.bulk import batched
from seal_runner.judge import normalise_answer
from seal_runner.suite import QUESTION_ANSWERING, count_of
from suites.methods.for_runner import as_parts
from suites.methods.perturbations import Parts
from suites.models.suites import Case, Suite
from suites.queries.corrections import Correction, corrections_in


@dataclass(frozen=True)
class Contradiction:
    """Whatever a model says of this input, one of these cases fails."""

    input: Parts
    cases: list[Case]


@dataclass(frozen=True)
class Problems:
    out_of_date: list[Correction]
    contradictions: list[Contradiction]

    def __bool__(self) -> bool:
        return bool(self.out_of_date or self.contradictions)

    @property
    def warnings(self) -> list[str]:
        sentences = [
            (len(self.out_of_date), "case", "out of date."),
            (len(self.contradictions), "input", "expected to get two different answers."),
        ]
        return [f"{count_of(n, noun)} {'is' if n == 1 else 'are'} {rest}" for n, noun, rest in sentences if n]

    @property
    def fingerprint(self) -> str:
        """It goes with a page, so that agreeing to these problems agrees to no later ones."""
        stale = [(each.case.key, each.expect) for each in self.out_of_date]
        opposed = [[case.key for case in each.cases] for each in self.contradictions]
        return hashlib.sha256(json.dumps([stale, opposed]).encode()).hexdigest()[:16]


def problems_of(suite: Suite) -> Problems:
    # A page lists only so many, and one review of a sample can confirm hundreds.
    out_of_date = sorted(corrections_in(suite), key=lambda correction: correction.only_confirms)
    return Problems(out_of_date, contradictions_in(suite))


class _Expectation(NamedTuple):
    case: int
    labels: frozenset[str]
    exact: bool


def contradictions_in(suite: Suite) -> list[Contradiction]:
    """Inputs count as one only if they are the same to the letter, since a model may tell any others apart."""
    found = dict(_opposed(suite))
    wanted = {pk for ids in found.values() for pk in ids}
    cases = {case.pk: case for ids in batched(wanted) for case in suite.cases.filter(pk__in=ids).select_related("test")}
    return [Contradiction(text, [cases[pk] for pk in ids if pk in cases]) for text, ids in found.items()]


def _opposed(suite: Suite) -> Iterator[tuple[Parts, list[int]]]:
    plain = normalise_answer if suite.task == QUESTION_ANSWERING else str
    expected: dict[Parts, list[_Expectation]] = defaultdict(list)
    invariant = []
    rows = suite.cases.exclude(test__kind="dir").values_list("pk", "inputs", "expect", "test__kind", "test__match")
    for pk, inputs, expect, kind, match in rows:
        texts = list(map(as_parts, inputs))
        if kind == "inv":
            invariant.append((pk, texts))
            continue
        for text in texts:
            expected[text].append(_Expectation(pk, frozenset(map(plain, expect)), match == "exact"))
    opposed = {text: each for text, each in expected.items() if len(each) > 1 and not _can_all_hold(each)}
    for text, each in opposed.items():
        yield text, [one.case for one in each]
    # An invariance case wants one top label for two texts, which other cases may want labelled apart.
    for pk, (first, *later) in invariant:
        for text in later:
            if all(one in expected and one not in opposed for one in (first, text)):
                both = [one for one in (*expected[first], *expected[text]) if not one.exact]
                if not _can_all_hold(both):
                    yield text, [*(one.case for one in both), pk]


def _can_all_hold(expectations: Sequence[_Expectation]) -> bool:
    exact = {each.labels for each in expectations if each.exact}
    accepted = [each.labels for each in expectations if not each.exact]
    if len(exact) > 1:
        return False
    # With exactly no label over its threshold, any label can still be the top one.
    return not accepted or bool(frozenset.intersection(*accepted, *filter(None, exact)))
