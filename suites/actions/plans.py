"""Deciding which of a source's items are new to a suite."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from seal_platform.corpus.models.items import Item
from suites.methods.for_runner import as_parts
from suites.models.suites import Case, Removed, SuiteTest
from suites.queries.corrections import Correction
from suites.queries.drafts import sameness

ALREADY_IN = "already in the suite"


@dataclass
class Plan:
    """What adding sources will do. `left_out` counts items by the reason."""

    new: list[tuple[SuiteTest, list[Case]]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # The ids of the suite's out-of-date cases that the sources have news of.
    corrected: set[int] = field(default_factory=set)
    # The tests that hold those, or an item that was left out for a reason which is no mistake.
    holders: list[SuiteTest] = field(default_factory=list)


class Contents:
    """What a suite holds already, once these corrections are made, and what was removed from it by hand."""

    def __init__(self, tests: Collection[SuiteTest], due: Sequence[Correction], keep_duplicates: bool) -> None:
        self._keep_duplicates = keep_duplicates
        self._items: dict[str, set[tuple[object, ...]]] = defaultdict(set)
        self._generated: dict[tuple[object, ...], SuiteTest] = {}
        self._removed: dict[tuple[object, ...], SuiteTest] = {}
        by_id = {test.pk: test for test in tests if test.kind == "mft"}
        corrected = {correction.case.pk: correction.expect for correction in due}
        rows = Case.stored.filter(test__in=list(by_id)).values_list("pk", "test", "item", "inputs", "expect", "removed")
        for pk, test_id, item_id, inputs, expect, removed in rows:
            test, expect = by_id[test_id], corrected.get(pk, None if removed else expect)
            if removed in (Removed.BY_HAND, Removed.DORMANT):
                self._removed.update((sameness([one]), test) for one in inputs)
            elif expect is not None and item_id:
                self._in(test).add(sameness(inputs, expect))
            elif expect is not None and not keep_duplicates:
                self._generated.update(((as_parts(one), frozenset(expect)), test) for one in inputs)

    def _in(self, test: SuiteTest) -> set[tuple[object, ...]]:
        return self._items[test.name if self._keep_duplicates else ""]

    def admits(self, test: SuiteTest, item: Item, expect: list[str], plan: Plan) -> bool:
        """Whether the item is new to the suite. If not, the plan is told why."""
        if (key := sameness([item.input], expect)) in self._in(test):
            plan.left_out[ALREADY_IN] += 1
        elif holder := self._generated.get((as_parts(item.input), frozenset(expect))):
            plan.left_out["already in a behavioural test"] += 1
            plan.holders.append(holder)
        elif holder := self._removed.get(sameness([item.input])):
            plan.left_out["removed earlier"] += 1
            plan.holders.append(holder)
        else:
            self._in(test).add(key)
            return True
        return False
