"""A draft's limits on metrics, and those that are worth proposing."""

from collections import Counter

from django.db.models import Count

from seal_runner.limits import propose_limits
from seal_runner.suite import QUESTION_ANSWERING, Limit
from suites.models.suites import Suite


def limits_of(suite: Suite) -> list[Limit]:
    return [limit.as_runner_limit() for limit in suite.limits.select_related("test")]


def proposed_limits(suite: Suite) -> list[Limit]:
    """Limits for a draft whose classes are unbalanced. They are offered only while it has none."""
    if suite.task == QUESTION_ANSWERING:
        return []
    cases: Counter[str] = Counter()
    expectations = suite.cases.filter(test__kind="mft").order_by().values_list("expect", "test__match")
    for expect, match, count in expectations.annotate(count=Count("pk")):
        # A case that accepts several labels is evidence for none of them in particular.
        if match == "exact" or len(expect) == 1:
            cases.update(dict.fromkeys(expect, count))
    return propose_limits(cases)
