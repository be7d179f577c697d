"""Storing, pinning and removing a draft's cases."""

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
from suites.models.suites import Case, Removed, Suite, SuiteTest
from suites.queries.drafts import duplicate_cases, training_fingerprints

_STORED = ["key", "inputs", "expect", "pinned", "group", "source", "in_training", "gold_status", "removed"]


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
    # An excluded item that is asked for takes the place of the case that left with that decision.
    for batch in batched(case.item_id for case in cases if case.item_id):
        Case.stored.filter(test=test, item__in=batch, removed=Removed.BY_DECISION).delete()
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
    """Make a test with these cases, or make `replacing` into one. Pins stay, and so do removals by hand."""
    former = suite.former_labels()
    test = replace(test, label=former.get(test.label, test.label))
    new = [Case(inputs=c.inputs, expect=list(c.expect), pinned=c.pinned, group=c.group, source=c.source) for c in cases]
    for case in new if former else ():
        case.expect = list(dict.fromkeys(former.get(label, label) for label in case.expect))
    if not new:
        raise BadInput("A test needs at least one case.")
    with editing(user, suite):
        stored = replacing or SuiteTest(suite=suite)
        for field, value in asdict(test).items():
            setattr(stored, field, value)
        stored.source, stored.edit_url = source or stored.source, edit_url or stored.edit_url
        save_test(stored)
        _replace_cases(stored, new)
        summary = f"put {runner.count_of(len(new), 'case')} in the test {stored.name} of {suite}"
        record(suite.project, user, "suite.test_saved", summary, suite=suite.pk)
    return stored


def _replace_cases(test: SuiteTest, new: Sequence[Case]) -> None:
    stored = Case.stored.filter(test=test)
    pinned = {case.texts for case in stored if case.pinned}
    in_use = {case.texts: case for case in stored if not case.removed}
    # By origin, since another seed or label makes another case of the same text.
    kept_out = {case.origin: case for case in stored if case.removed in (Removed.BY_HAND, Removed.DORMANT)}
    for case in new:
        case.pinned |= case.texts in pinned
        if (same := in_use.get(case.texts)) and set(same.expect) == set(case.expect):
            case.expect = same.expect
        if not same and case.origin in kept_out:
            case.removed = Removed.BY_HAND
    made_again = {case.origin for case in new if case.removed}
    stored.update(removed="")
    for batch in batched(case.pk for origin, case in kept_out.items() if origin not in made_again):
        stored.filter(pk__in=batch).update(removed=Removed.DORMANT)
    test.cases.all().delete()
    store_cases(test, new)


def case_batches(suite: Suite, cases: Iterable[Case]) -> list[QuerySet[Case]]:
    ids = cases.values_list("pk", flat=True) if isinstance(cases, QuerySet) else (case.pk for case in cases)
    return [suite.stored_cases.filter(pk__in=batch) for batch in batched(ids)]


def pin_cases(user: User, suite: Suite, cases: Iterable[Case], pinned: bool = True) -> int:
    with editing(user, suite):
        count = sum(batch.update(pinned=pinned) for batch in case_batches(suite, cases))
        summary = f"{'pinned' if pinned else 'unpinned'} {runner.count_of(count, 'case')} in {suite}"
        record(suite.project, user, "suite.pinned", summary, suite=suite.pk)
    return count


def remove_cases(user: User, suite: Suite, cases: Iterable[Case]) -> int:
    """They stay out when their test is saved or their source is added again, until they are restored."""
    with editing(user, suite):
        batches = (batch.filter(removed__in=["", Removed.BY_DECISION]) for batch in case_batches(suite, cases))
        count = sum(batch.update(removed=Removed.BY_HAND) for batch in batches)
        summary = f"removed {runner.count_of(count, 'case')} from {suite}"
        record(suite.project, user, "suite.cases_removed", summary, suite=suite.pk)
    return count


def drop_duplicates(user: User, suite: Suite) -> int:
    with editing(user, suite):
        count = sum(batch.delete()[0] for batch in case_batches(suite, duplicate_cases(suite)))
        summary = f"dropped {runner.count_of(count, 'duplicate')} from {suite}"
        record(suite.project, user, "suite.cases_removed", summary, suite=suite.pk)
    return count
