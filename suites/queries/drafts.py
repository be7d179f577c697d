"""Reading a suite's draft."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from seal_analysis.fingerprints import unpack
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.roles import fingerprints_in_role
from seal_platform.jobs.artifacts import open_file
from seal_runner import suite as runner
from suites.models.suites import Case, Suite
from suites.queries.limits import limits_of


def load_draft(suite: Suite) -> runner.Suite:
    """The draft as the runner would read it. Tests with no cases are left out, and so are the limits on them."""
    tests = {test.pk: test.as_runner_test() for test in suite.tests.all()}
    cases = tuple(as_runner_case(case, tests[case.test_id].name) for case in suite.cases.filter(test__in=list(tests)))
    used = {case.test for case in cases}
    measured = {test.name for test in tests.values() if test.kind == "mft" and test.name in used}
    limits = tuple(limit for limit in limits_of(suite) if (limit.test in measured if limit.test else measured))
    content = with_content(suite, tuple(test for test in tests.values() if test.name in used), cases)
    return replace(content, gate=replace(suite.gate, metrics=limits))


def with_content(suite: Suite, tests: tuple[runner.Test, ...], cases: tuple[runner.Case, ...]) -> runner.Suite:
    """These tests and cases, under the suite's labels."""
    labels = tuple(suite.label_names())
    return runner.Suite(
        name=suite.name,
        labels=labels,
        tests=tests,
        cases=cases,
        task=suite.task,
        # A merge or a split can leave it with other than the three labels that a band needs.
        neutral_band=tuple(suite.neutral_band) if suite.neutral_band and len(labels) == 3 else None,
        former_labels=suite.former_labels(),
    )


def as_runner_case(case: Case, test_name: str) -> runner.Case:
    source = {**case.source, "in_training": True} if case.in_training else case.source
    return runner.Case(case.key, test_name, case.texts, tuple(case.expect), case.pinned, case.group, source)


def sameness(inputs: Sequence[runner.Input], expect: Iterable[str] = ()) -> tuple[object, ...]:
    """Equal for cases that differ only in spacing or letter case. Punctuation can change a meaning, so it counts."""
    parts = [part for one in inputs for part in ([one] if isinstance(one, str) else one)]
    return (*(" ".join(part.casefold().split()) for part in parts), frozenset(expect))


def duplicate_cases(suite: Suite) -> list[Case]:
    """Reviewed items that repeat another. The copy that stays is a pinned one, else the earliest.

    Generated cases are left alone: a change of letter case may be what they test. So is a random sample, which
    would no longer be one without the rows that other tests hold.
    """
    seen: set[tuple[object, ...]] = set()
    repeats = []
    samples = [test for test in suite.tests.all() if test.is_random_sample]
    for case in (
        suite.cases.exclude(item=None).exclude(test__in=samples).order_by("-pinned", "pk").only("inputs", "expect")
    ):
        key = sameness(case.inputs, case.expect)
        if key in seen:
            repeats.append(case)
        seen.add(key)
    return repeats


def training_fingerprints(suite: Suite) -> set[bytes]:
    """Of the project's training sets, and of the file that the suite was last checked against."""
    found = fingerprints_in_role(suite.project, DatasetRole.TRAINING)
    if suite.training is None:
        return found
    with open_file(suite.training) as file:
        return found | unpack(file.read())
