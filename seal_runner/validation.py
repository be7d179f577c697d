"""What makes a suite well formed. The runner checks on reading, and the server before it stores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from seal_runner.errors import RunError
from seal_runner.metrics import METRICS
from seal_runner.suite import KINDS, QUESTION_ANSWERING, RULES, TASKS, Case, Gate, Limit, Suite, Test, quote


def check_suite(suite: Suite) -> None:
    _check_choice(suite.task, TASKS, "The task")
    if not suite.labels and suite.task != QUESTION_ANSWERING:
        raise RunError('The suite has no "labels".')
    _check_distinct(suite.labels, "label")
    # A dictionary finds a name at once, and keeps the order for a message.
    labels = dict.fromkeys(suite.labels)
    for name, label in suite.former_labels.items():
        if name in labels or not isinstance(label, str) or label not in labels:
            raise RunError(f'"former_labels" must give each old name a label, and {quote(name)} has {quote(label)}.')
    _check_distinct([test.name for test in suite.tests], "test name")
    _check_distinct([case.id for case in suite.cases], "case id")
    check_gate(suite.gate)
    if suite.neutral_band is not None:
        check_band(suite.neutral_band)
    for test in suite.tests:
        check_test(test, labels, suite.task)
    check_limits(suite)
    tests = {test.name: test for test in suite.tests}
    for case in suite.cases:
        if case.test not in tests:
            raise RunError(f"Case {quote(case.id)} belongs to the test {quote(case.test)}, which the manifest lacks.")
        _check_case(case, tests[case.test], labels, suite.task)


def check_test(test: Test, labels: Collection[str], task: str) -> None:
    where = f"Test {quote(test.name)}"
    if not test.name.strip():
        raise RunError("Every test needs a name.")
    _check_choice(test.kind, KINDS, f"{where}: the kind")
    _check_choice(test.match, ("any", "exact"), f"{where}: match")
    _check_share(test.tolerance, f"{where}: the tolerance")
    if test.max_failure_rate is not None:
        _check_share(test.max_failure_rate, f"{where}: max_failure_rate")
    if test.kind == "dir":
        if task == QUESTION_ANSWERING:
            raise RunError(f"{where}: a directional test follows a label, and question answering has none.")
        _check_choice(test.label, labels, f"{where}: the label")
        _check_choice(test.direction, ("up", "down"), f"{where}: the direction")


def check_gate(gate: Gate) -> None:
    _check_choice(gate.rule, RULES, "The gate's rule")
    _check_share(gate.margin, "The gate's margin")
    if not 0 < gate.alpha < 1:
        raise RunError(f"The gate's alpha must be above 0 and below 1, not {gate.alpha}.")


def check_limits(suite: Suite) -> None:
    labels = dict.fromkeys(suite.labels)
    tests = {test.name for test in suite.tests if test.kind == "mft"}
    for limit in suite.gate.metrics:
        check_limit(limit, labels, tests, suite.task)


def check_limit(limit: Limit, labels: Collection[str], mft_tests: Collection[str], task: str) -> None:
    _check_choice(limit.metric, ["accuracy"] if task == QUESTION_ANSWERING else list(METRICS), "A limit's metric")
    where = f"The limit on {limit.metric}"
    if not METRICS[limit.metric].per_label:
        if limit.label:
            raise RunError(f"{where} is over all labels, so it cannot name the label {quote(limit.label)}.")
    elif limit.label not in labels:
        raise RunError(f"{where} needs one of the labels {quote(list(labels), 300)}, not {quote(limit.label)}.")
    if not mft_tests:
        raise RunError(f"{where} is taken over cases that expect a label (mft), and the suite has none.")
    if limit.test and limit.test not in mft_tests:
        raise RunError(f"{where} names {quote(limit.test)}, which is not a test whose cases expect a label (mft).")
    if limit.min is None and limit.max_drop is None:
        raise RunError(f"{where} needs a floor (min), an allowed drop (max_drop), or both.")
    for name, value in (("min", limit.min), ("max_drop", limit.max_drop)):
        if value is not None:
            _check_share(value, f"{where}: {name}")


def check_band(band: Sequence[float]) -> None:
    if len(band) != 2 or not 0 <= band[0] < band[1] <= 1:
        raise RunError(f"A neutral band is two probabilities, the lower first, not {quote(band)}.")


def _check_case(case: Case, test: Test, labels: Collection[str], task: str) -> None:
    if not case.inputs:
        raise RunError(f'Case {quote(case.id)} has no "inputs".')
    # Under an exact match, expecting no label at all is a real expectation.
    if test.kind == "mft" and test.match == "any" and not case.expect:
        raise RunError(f'Case {quote(case.id)} has nothing in "expect", so it could never pass.')
    if task == QUESTION_ANSWERING:
        if any(isinstance(one, str) for one in case.inputs):
            raise RunError(f"Case {quote(case.id)}: a question-answering input is [context, question].")
        return
    for label in case.expect:
        if label not in labels:
            raise RunError(
                f"Case {quote(case.id)} expects the unknown label {quote(label)}. "
                f"The suite's labels are {quote(sorted(labels), 300)}."
            )


def _check_choice(value: str, choices: Collection[str], what: str) -> None:
    if value not in choices:
        raise RunError(f"{what} must be one of {', '.join(choices)}, not {quote(value)}.")


def _check_share(value: float, what: str) -> None:
    if not 0 <= value <= 1:
        raise RunError(f"{what} must be between 0 and 1, not {value}.")


def _check_distinct(values: Sequence[str], what: str) -> None:
    if len(set(values)) < len(values):
        raise RunError(f"The {what} {quote(Counter(values).most_common(1)[0][0])} is used more than once.")
