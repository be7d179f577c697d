"""Bringing out-of-date cases in line with what people have decided."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seal_platform.bulk import batched
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner.suite import count_of
from suites.actions.cases import case_batches, case_key
from suites.actions.suites import editing
from suites.models.suites import Case, Removed, Suite
from suites.queries.corrections import Correction, corrections, corrections_in
from suites.queries.sources import provenance


class Updated(NamedTuple):
    changed: int = 0
    removed: int = 0

    @property
    def summary(self) -> str:
        return f"Updated {count_of(self.changed, 'case')} and removed {self.removed:,}."


def update_cases(user: User, suite: Suite) -> Updated:
    """Relabel, remove or bring back every case that is out of date."""
    with editing(user, suite):
        return apply_corrections(user, suite, corrections_in(suite))


def restore_cases(user: User, suite: Suite, cases: Iterable[Case]) -> int:
    """Put back cases that were removed by hand, with what people have decided about them meanwhile."""
    with editing(user, suite):
        count = 0
        for batch in case_batches(suite, cases):
            count += batch.filter(removed=Removed.BY_HAND).update(removed="")
            apply_corrections(user, suite, corrections(suite.project, batch))
        summary = f"put {count_of(count, 'case')} back in {suite}"
        record(suite.project, user, "suite.cases_restored", summary, suite=suite.pk)
    return count


def apply_corrections(user: User, suite: Suite, due: Sequence[Correction]) -> Updated:
    """Call it while `editing`, with corrections that were found under that lock."""
    leaving = [correction.case.pk for correction in due if correction.expect is None]
    for ids in batched(leaving):
        Case.stored.filter(pk__in=ids).update(removed=Removed.BY_DECISION)
    merged: set[int] = set()
    for batch in batched((each.case, each.expect) for each in due if each.expect is not None):
        origins = provenance([case.item_id for case, _ in batch if case.item_id])
        for case, expect in batch:
            if case.pk in merged:
                continue
            if case.item:
                case.source = {"from": case.source.get("from"), **origins[case.item.pk]}
            _relabel(case, expect)
            # A test can hold one item twice, from before its label was corrected and after.
            if twin := Case.stored.filter(test=case.test, key=case.key).exclude(pk=case.pk).first():
                case.pinned |= twin.pinned
                merged.add(twin.pk)
                twin.delete()
            case.save()
    updated = Updated(changed=len(due) - len(leaving), removed=len(leaving))
    if due:
        counts = f"updated {updated.changed:,} and removed {count_of(updated.removed, 'case')}"
        record(suite.project, user, "suite.cases_updated", f"{counts} of {suite} after labels changed", suite=suite.pk)
    return updated


def _relabel(case: Case, expect: list[str]) -> None:
    if case.given is None and not case.gold_status:
        case.given = case.expect
    if case.given == expect and not case.item:
        case.given = None
    case.expect, case.removed = expect, ""
    case.gold_status = case.item.gold_status if case.item else ""
    case.key = case_key(case.test, case)
