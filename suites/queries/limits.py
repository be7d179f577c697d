"""A draft's limits on metrics, and those that are worth proposing."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count

from seal_runner.limits import propose_limits
from seal_runner.suite import QUESTION_ANSWERING, Limit
from suites.models.suites import Suite


def limits_of(suite: Suite) -> list[Limit]:
    return [limit.as_runner_limit() for limit in suite.limits.select_related("test")]


def proposed_limits(suite: Suite) -> list[Limit]:
    """Limits for a draft whose classes are unbalanced."""
    if suite.task == QUESTION_ANSWERING:
        return []
    cases: Counter[str] = Counter()
    expectations = suite.cases.filter(test__kind="mft").order_by().values_list("expect", "test__match")
    for expect, match, count in expectations.annotate(count=Count("pk")):
        # A case that accepts several labels is evidence for none of them in particular.
        if match == "exact" or len(expect) == 1:
            cases.update(dict.fromkeys(expect, count))
    return propose_limits(cases)


def idle_labels(suite: Suite, limits: Sequence[Limit]) -> set[str]:
    """The labels that have a limit and no case, as one that was split has."""
    limited = {limit.label for limit in limits if limit.label}
    if not limited:
        return set()
    expected = suite.cases.filter(test__kind="mft").order_by().values_list("expect", flat=True).distinct()
    return limited.difference(*expected)


def limits_to_offer(suite: Suite, limits: Sequence[Limit]) -> list[Limit]:
    """The proposal while the draft has no `limits`, and that for its other labels while one of them is idle."""
    if not limits:
        return proposed_limits(suite)
    if not idle_labels(suite, limits):
        return []
    return [one for one in proposed_limits(suite) if one.label and all(one.label != limit.label for limit in limits)]
