"""Results by capability and kind, down to the cases, for one model or several side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import Count, Q

from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import find
from seal_runner import suite as runner
from seal_runner.judge import FAIL, SKIP, Outcome
from suites.methods.fairness import Gap, Rate, rates, widest_gap
from suites.methods.hardest_words import explaining_words
from suites.methods.recipes import CAPABILITIES
from suites.models.results import SuiteResult
from suites.models.suites import KIND_NAMES, Suite
from suites.queries.results import load_outcomes, results_of
from suites.queries.versions import load_version

MAX_MODELS = 4
UNFILED = "Other"
MAX_SPLITS = 20


@dataclass
class TestLine:
    """`rates` has one entry for each result, and None where that result lacks the test."""

    name: str
    kind: str
    capability: str
    cases: int
    rates: list[Rate | None]
    edit_url: str = ""
    has_run: bool = False
    has_groups: bool = False


@dataclass
class CapabilityCell:
    capability: str
    kind: str
    tests: list[TestLine] = field(default_factory=list)

    @property
    def rates(self) -> list[Rate | None]:
        """For each result, the cases of the cell's tests together."""
        by_result = ([rate for rate in column if rate] for column in zip(*(t.rates for t in self.tests), strict=True))
        return [Rate("", sum(r.failures for r in rs), sum(r.cases for r in rs)) if rs else None for rs in by_result]


def chosen_results(suite: Suite, ids: Sequence[object]) -> list[SuiteResult]:
    """Those asked for, or the latest, which may be a trial."""
    if len(set(ids)) > MAX_MODELS:
        raise BadInput(f"Up to {MAX_MODELS} runs can stand side by side.")
    runs = results_of(suite, trials=True)
    return [find(runs, pk) for pk in dict.fromkeys(ids)] or list(runs[:1])


def matrix(suite: Suite, results: Sequence[SuiteResult]) -> dict[str, list[CapabilityCell]]:
    """A row of cells for each capability. It shows the suite's tests of today, and any others that a result has."""
    lines = {
        test.name: TestLine(test.name, test.kind, test.capability, test.size, [None] * len(results), test.edit_url)
        for test in suite.tests.annotate(size=Count("cases", filter=Q(cases__removed=""))).order_by("pk")
    }
    names = suite.test_names()
    for column, result in enumerate(results):
        for name, test in result.tests_by_name(names).items():
            blank = TestLine(name, test["kind"], test["capability"], test["cases"], [None] * len(results))
            line = lines.setdefault(name, blank)
            line.rates[column] = Rate(str(result), test["failures"], test["cases"]) if test["cases"] else None
            line.has_run, line.has_groups = True, line.has_groups or bool(test["groups"])
    capabilities = dict.fromkeys([*CAPABILITIES, *(line.capability or UNFILED for line in lines.values())])
    rows = {capability: {kind: CapabilityCell(capability, kind) for kind in KIND_NAMES} for capability in capabilities}
    for line in lines.values():
        rows[line.capability or UNFILED][line.kind].tests.append(line)
    return {capability: list(cells.values()) for capability, cells in rows.items()}


@dataclass(frozen=True)
class JudgedCase:
    case: runner.Case
    outcomes: Sequence[Outcome | None]

    @property
    def fails(self) -> bool:
        return any(outcome and outcome.status == FAIL for outcome in self.outcomes)

    @property
    def divides(self) -> bool:
        return len({outcome.status for outcome in self.outcomes if outcome}) > 1

    @property
    def words(self) -> dict[str, str]:
        return self.case.source.get("words", {})


def judged_cases(suite: Suite, results: Sequence[SuiteResult], name: str) -> tuple[runner.Test, list[JudgedCase]]:
    """A test's cases as the first result that has the test knew them, with each result's outcome.

    `name` is the test's of today, or else the one that it had in that result.
    """
    names = suite.test_names()
    for result in results:
        version = load_version(result.version)
        then = result.tests_by_name(names).get(name, {"name": None if name in names.values() else name})["name"]
        if test := next((test for test in version.tests if test.name == then), None):
            outcomes = [load_outcomes(each) for each in results]
            cases = (case for case in version.cases if case.test == then)
            judged = [JudgedCase(case, [each.get(case.id) for each in outcomes]) for case in cases]
            return replace(test, name=name), judged
    raise NotFound(f"No run of a test called “{name}” is among these. Run the suite first.")


@dataclass(frozen=True)
class GroupComparison:
    """Groups' failure rates for one model: over all cases, or over those that have one `word` in a slot."""

    word: str
    groups: list[Rate]
    gap: Gap | None


def _counted(cases: Iterable[JudgedCase], column: int) -> list[tuple[JudgedCase, bool]]:
    outcomes = ((judged, judged.outcomes[column]) for judged in cases)
    return [(judged, outcome.status == FAIL) for judged, outcome in outcomes if outcome and outcome.status != SKIP]


def failure_rate(cases: Sequence[JudgedCase], column: int) -> Rate:
    counted = _counted(cases, column)
    return Rate("", sum(failed for _, failed in counted), len(counted))


def compare_groups(cases: Sequence[JudgedCase], column: int, slot: str = "") -> list[GroupComparison]:
    """One comparison in all, or one for each word of `slot`."""
    by_word: dict[str, list[tuple[str, bool]]] = {}
    for judged, failed in _counted(cases, column):
        if judged.case.group and (not slot or slot in judged.words):
            by_word.setdefault(judged.words.get(slot, ""), []).append((judged.case.group, failed))
    found = [
        GroupComparison(word, groups := rates(each), widest_gap(groups, len(by_word))) for word, each in by_word.items()
    ]
    return sorted(found, key=lambda comparison: -(comparison.gap.difference if comparison.gap else 0))


def splitting_slots(cases: Sequence[JudgedCase]) -> list[str]:
    """Slots with a few words, each of which was tried a few times on several groups."""
    groups: dict[str, dict[str, list[str]]] = {}
    for judged in cases:
        for slot, word in judged.words.items():
            groups.setdefault(slot, {}).setdefault(word, []).append(judged.case.group)
    few = {slot: words for slot, words in groups.items() if 2 <= len(words) <= MAX_SPLITS}
    return [slot for slot, words in few.items() if all(1 < len(set(s)) <= len(s) / 3 for s in words.values())]


def hardest_words(cases: Sequence[JudgedCase], column: int) -> list[Rate]:
    return explaining_words([(judged.words.values(), failed) for judged, failed in _counted(cases, column)])
