"""Floors and allowed drops on a suite's metrics. Like any change to the draft, CI sees them once it is frozen."""

from collections.abc import Sequence
from dataclasses import replace

from seal_platform.errors import BadInput
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner.suite import Limit
from seal_runner.validation import check_limit
from suites.actions.suites import editing
from suites.models.limits import MetricLimit
from suites.models.suites import Suite
from suites.queries.limits import limits_of, limits_to_offer


def set_limits(user: User, suite: Suite, limits: Sequence[Limit], *, keep_others: bool = True) -> None:
    """Each takes the place of any limit on the same metric, label and test."""
    with editing(user, suite):
        former = suite.former_labels()
        limits = [replace(limit, label=former.get(limit.label, limit.label)) for limit in limits]
        tests = {test.name: test for test in suite.tests.filter(kind="mft")}
        for limit in limits:
            check_limit(limit, suite.label_names(), list(tests), suite.task)
        if not keep_others:
            suite.limits.all().delete()
        for limit in limits:
            on = {"metric": limit.metric, "label": limit.label, "test": tests.get(limit.test)}
            bounds = {"min": limit.min, "max_drop": limit.max_drop}
            # After a merge, two limits can be on one label.
            if not suite.limits.filter(**on).update(**bounds):
                suite.limits.create(**on, **bounds)
        described = [limit.describe() for limit in limits]
        record(suite.project, user, "suite.limits_set", f"set limits on {suite}", suite=suite.pk, limits=described)


def accept_proposal(user: User, suite: Suite) -> None:
    if not (limits := limits_to_offer(suite, limits_of(suite))):
        raise BadInput("There is nothing to propose any more: the suite has limits, or its classes are now balanced.")
    set_limits(user, suite, limits)


def remove_limit(user: User, suite: Suite, pk: int) -> None:
    """Removing one that is already gone changes nothing."""
    if limit := MetricLimit.objects.filter(suite=suite, pk=pk).first():
        with editing(user, suite):
            summary = f"removed the limit on {limit.as_runner_limit().title} from {suite}"
            record(suite.project, user, "suite.limit_removed", summary, suite=suite.pk)
            limit.delete()
