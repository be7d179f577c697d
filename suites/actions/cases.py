"""Storing, pinning, relabelling and removing a draft's cases."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from django.db.models import QuerySet

from seal_platform.bulk import batched, insert_rows
from seal_platform.errors import BadInput
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner import suite as runner
from seal_runner.validation import check_suite
from suites.actions.suites import editing, save_test
from suites.export.overlap import overlaps
from suites.models.suites import Case, Suite, SuiteTest
from suites.queries.drafts import duplicate_cases, training_fingerprints

_STORED = ["key", "inputs", "expect", "pinned", "group", "source", "in_training", "gold_status"]


def case_key(test: SuiteTest, case: Case) -> str:
    judged_by = [test.pk, test.kind, test.match, test.label, test.direction, float(test.tolerance)]
    content = json.dumps([judged_by, case.inputs, sorted(case.expect), case.group])
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def store_cases(test: SuiteTest, cases: Sequence[Case]) -> None:
    """Add unsaved cases to a test, leaving out those that it has already. Call it while `editing`."""
    training = training_fingerprints(test.suite)
    for case in cases:
        case.key, case.in_training = case_key(test, case), overlaps(case.texts, training)
    _check_cases(test, cases)
    rows = ((test.pk, case.item_id, *(getattr(case, name) for name in _STORED)) for case in cases)
    insert_rows(Case, ["test", "item", *_STORED], rows)


def _check_cases(test: SuiteTest, cases: Sequence[Case]) -> None:
    checked = (runner.Case(str(at), test.name, case.texts, tuple(case.expect)) for at, case in enumerate(cases, 1))
    suite = runner.Suite("", tuple(test.suite.label_names()), (test.as_runner_test(),), tuple(checked))
    check_suite(replace(suite, task=test.suite.task))


def put_test(
    user: User,
    suite: Suite,
    test: runner.Test,
    cases: Iterable[runner.Case],
    *,
    replacing: SuiteTest | None = None,
    source: dict[str, Any] | None = None,
    edit_url: str = "",
) -> SuiteTest:
    """Make a test with exactly these cases, or make `replacing` into one. Cases that stay keep their pins."""
    new = [Case(inputs=c.inputs, expect=list(c.expect), pinned=c.pinned, group=c.group, source=c.source) for c in cases]
    if not new:
        raise BadInput("A test needs at least one case.")
    with editing(user, suite):
        stored = replacing or SuiteTest(suite=suite)
        for field, value in asdict(test).items():
            setattr(stored, field, value)
        stored.source, stored.edit_url = source or stored.source, edit_url or stored.edit_url
        save_test(stored)
        pinned = {case.texts for case in stored.cases.filter(pinned=True)}
        for case in new:
            case.pinned = case.pinned or case.texts in pinned
        stored.cases.all().delete()
        store_cases(stored, new)
        summary = f"put {runner.count_of(len(new), 'case')} in the test {stored.name} of {suite}"
        record(suite.project, user, "suite.test_saved", summary, suite=suite.pk)
    return stored


def _batches(suite: Suite, cases: Iterable[Case]) -> list[QuerySet[Case]]:
    ids = cases.values_list("pk", flat=True) if isinstance(cases, QuerySet) else (case.pk for case in cases)
    return [suite.cases.filter(pk__in=batch) for batch in batched(ids)]


def pin_cases(user: User, suite: Suite, cases: Iterable[Case], pinned: bool = True) -> int:
    with editing(user, suite):
        count = sum(batch.update(pinned=pinned) for batch in _batches(suite, cases))
        summary = f"{'pinned' if pinned else 'unpinned'} {runner.count_of(count, 'case')} in {suite}"
        record(suite.project, user, "suite.pinned", summary, suite=suite.pk)
    return count


def remove_cases(user: User, suite: Suite, cases: Iterable[Case]) -> int:
    with editing(user, suite):
        count = sum(batch.delete()[1].get(Case._meta.label, 0) for batch in _batches(suite, cases))
        summary = f"removed {runner.count_of(count, 'case')} from {suite}"
        record(suite.project, user, "suite.cases_removed", summary, suite=suite.pk)
    return count


def drop_duplicates(user: User, suite: Suite) -> int:
    return remove_cases(user, suite, duplicate_cases(suite))


def relabel_case(user: User, case: Case, expect: Sequence[str]) -> Case:
    """For a generated case. One that is a reviewed item follows its gold label."""
    test = case.test
    with editing(user, test.suite):
        if case.item_id:
            raise BadInput("This case follows its item's gold label. Change that, then update the suite.")
        case.expect = list(expect)
        case.key = case_key(test, case)
        _check_cases(test, [case])
        test.cases.filter(key=case.key).exclude(pk=case.pk).delete()
        case.save()
        record(test.project, user, "suite.relabelled", f"relabelled a case in the test {test.name} of {test.suite}")
    return case
