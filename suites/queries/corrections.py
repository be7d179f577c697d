"""Which cases are out of date: what they expect is no longer what people have decided, or what their file says.

Nothing is stored when a label changes. It is worked out here, so every way of changing one is covered.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldStatus, Item, item_key
from seal_platform.projects.models import Project
from seal_platform.projects.naming import Naming
from seal_runner.suite import QUESTION_ANSWERING
from suites.methods.for_runner import as_parts
from suites.models.suites import Case, Removed, Suite, SuiteTest
from suites.queries.behaviour.answer_checks import answer_verdicts

_REIMPORTED_ROWS = Row.objects.filter(version__ready=True, version__dataset__current__number__gt=1)
_CURRENT_ROWS = _REIMPORTED_ROWS.filter(version__dataset__current=F("version"))
# The database rules out most cases that are items. A generated case has no item, so its texts are looked up.
_MAY_BE_OUT_OF_DATE = (
    Q(item=None)
    | Q(removed=Removed.BY_DECISION)
    | ~Q(item__gold_status=F("gold_status"))
    | (Q(item__gold_status=GoldStatus.LABELLED) & ~Q(item__gold=F("expect")))
    | (Q(item__gold=None) & Exists(_CURRENT_ROWS.filter(~Q(labels=OuterRef("expect")), item=OuterRef("item"))))
)


@dataclass(frozen=True)
class Correction:
    """What a case should expect now, or None if it should leave. `items` are its texts, as far as they are items."""

    case: Case
    expect: list[str] | None
    items: Sequence[Item]

    @property
    def only_confirms(self) -> bool:
        """Whether the case will expect what it did, and only its provenance changes."""
        return not self.case.removed and self.expect == self.case.expect

    @property
    def reason(self) -> str:
        statuses = {item.gold_status for item in self.items}
        if self.case.removed:
            return "The decision that took it out no longer stands"
        if self.expect is None and (set_aside := statuses.intersection(SET_ASIDE)):
            return f"Marked as {min(set_aside)}"
        if GoldStatus.LABELLED in statuses:
            return "Reviewed since" if self.only_confirms else "People gave it another label"
        if self.case.test.suite.task == QUESTION_ANSWERING:
            return "People found it unsound"
        if self.case.gold_status or not self.items:
            return "Its gold label was withdrawn"
        return "Its file has another label" if self.case.given is None else "Its label has changed again"


def corrections_in(suite: Suite) -> list[Correction]:
    return corrections(suite.project, suite.stored_cases)


def corrections(project: Project, cases: QuerySet[Case] | None = None) -> list[Correction]:
    """For these cases, by default those of every suite. A case that was removed by hand needs none."""
    cases = Case.stored.filter(test__suite__project=project) if cases is None else cases
    suspects, items = _suspects(project, cases.filter(_MAY_BE_OUT_OF_DATE, removed__in=["", Removed.BY_DECISION]))
    if not suspects:
        return []
    files = _Files([*items.values(), *(case.item for case in suspects if case.item)])
    naming = project.naming()
    offered = list(naming.places)
    verdicts = answer_verdicts(project, [case for case in suspects if case.test.suite.task == QUESTION_ANSWERING])
    found = []
    for case in suspects:
        labels = offered if case.test.suite.labels is None else case.test.suite.labels
        own = [case.item] if case.item else [items[key] for key in _keys(case.inputs, case.origin) if key in items]
        if case.item:
            expect = _for_item(case, case.item, labels, files)
        elif case.test.suite.task == QUESTION_ANSWERING:
            expect = None if verdicts.get(case.pk) is False else case.expect
        else:
            expect = _for_generated(case, {item.key: item for item in own}, _spelling(labels, naming), files)
        if _differs(case, expect):
            found.append(Correction(case, expect, own))
    return found


def _differs(case: Case, expect: list[str] | None) -> bool:
    if expect is None or case.removed:
        return (expect is None) != bool(case.removed)
    return set(expect) != set(case.expect) or (case.item is not None and case.item.gold_status != case.gold_status)


def _keys(inputs: Iterable[Any], origin: Any) -> list[str]:
    return list(dict.fromkeys(item_key(*as_parts(one)) for one in (*inputs, *filter(None, [origin]))))


def _suspects(project: Project, cases: QuerySet[Case]) -> tuple[list[Case], dict[str, Item]]:
    """The cases that are worth loading, and by key the reviewed or re-imported items among generated texts."""
    ids, generated = set(), {}
    columns = ("item", "given", "removed", "test__suite__task", "test__behaviour__sent_for_check")
    rows = cases.order_by().values_list("pk", "inputs", "source__changed_from", *columns)
    for pk, inputs, changed_from, item_id, given, removed, task, sent_for_check in rows:
        if item_id or given is not None or removed or (task == QUESTION_ANSWERING and sent_for_check):
            ids.add(pk)
        if not item_id and task != QUESTION_ANSWERING:
            generated[pk] = _keys(inputs, changed_from)
    touched = project.items.filter(~Q(gold_status="") | Exists(_CURRENT_ROWS.filter(item=OuterRef("pk"))))
    keys = {key for own in generated.values() for key in own}
    items = {item.key: item for batch in batched(keys) for item in touched.filter(key__in=batch)}
    ids.update(pk for pk, own in generated.items() if not items.keys().isdisjoint(own))
    suspects = [
        case for batch in batched(sorted(ids)) for case in Case.stored.filter(pk__in=batch).select_related("item")
    ]
    tests = SuiteTest.objects.select_related("suite", "behaviour").in_bulk({case.test_id for case in suspects})
    for case in suspects:
        case.test = tests[case.test_id]
    return suspects, items


class _Files:
    """The labels that datasets which were imported again have given some items."""

    def __init__(self, items: Iterable[Item]) -> None:
        # By item and by the dataset's current version: each row's version and labels.
        self._rows: dict[int, dict[int, list[tuple[int, list[str]]]]] = defaultdict(lambda: defaultdict(list))
        for batch in batched({item.pk for item in items if item.gold is None}):
            rows = _REIMPORTED_ROWS.filter(item__in=batch).exclude(labels=None).order_by("position")
            for item, current, version, labels in rows.values_list(
                "item", "version__dataset__current", "version", "labels"
            ):
                self._rows[item][current].append((version, labels or []))

    def today(self, item: Item, labels: list[str]) -> list[str]:
        """What has become of these labels in the dataset that gave them. Other datasets have no say."""
        for current, rows in sorted(self._rows[item.pk].items(), reverse=True):
            if any(set(given) == set(labels) for _, given in rows):
                now = [given for version, given in rows if version == current]
                return now[0] if now and all(set(given) != set(labels) for given in now) else labels
        return labels


def _for_item(case: Case, item: Item, labels: Collection[str], files: _Files) -> list[str] | None:
    if item.gold is not None:
        expect = item.gold
    elif item.gold_status == case.gold_status:
        expect = case.expect if item.gold_status == GoldStatus.AMBIGUOUS else files.today(item, case.expect)
    elif item.gold_status == GoldStatus.UNREVIEWED and case.given is not None:
        expect = files.today(item, case.given)
    else:
        return None
    return expect if set(expect) <= set(labels) and (expect or case.test.match == "exact") else None


def _spelling(labels: Sequence[str], naming: Naming) -> dict[str, str]:
    """From the project's labels to the suite's, in the suite's order."""
    theirs = {name.casefold(): naming.today(name) for name in naming.ids}
    pairs = ((label if label in naming.places else theirs.get(label.casefold()), label) for label in labels)
    return {name: label for name, label in pairs if name is not None}


def _for_generated(
    case: Case, items: Mapping[str, Item], spelling: Mapping[str, str], files: _Files
) -> list[str] | None:
    """People's labels must pass the case. Where they do not, it takes the label that they agree on, or leaves."""
    test, expect = case.test, case.expect if case.given is None else case.given
    row = items.get(item_key(*case.origin))
    if row and _expects_its_rows_label(test):
        if row.gold_status in SET_ASIDE:
            return None
        theirs = files.today(row, _in_project(expect, spelling)) if row.gold is None else row.gold
        expect = [label for name, label in spelling.items() if name in theirs] or expect
    decided = dict(_decided(case, items, spelling))
    if not all(decided.values()):
        return None
    if test.kind != "mft":
        return expect if 0 not in decided or _allows_change(test, decided.pop(0), decided.values()) else None
    if all(labels.intersection(expect) for labels in decided.values()):
        return expect
    return [label for label in spelling.values() if all(label in labels for labels in decided.values())] or None


def _in_project(labels: Collection[str], spelling: Mapping[str, str]) -> list[str]:
    return [name for name, label in spelling.items() if label in labels]


def _expects_its_rows_label(test: SuiteTest) -> bool:
    recipe = test.behaviour.recipe if hasattr(test, "behaviour") else None
    return test.kind == "mft" and recipe is not None and not recipe["patterns"] and not recipe["expect"]


def _decided(case: Case, items: Mapping[str, Item], spelling: Mapping[str, str]) -> Iterator[tuple[int, set[str]]]:
    """The place and labels of each input that has a decision. An ambiguous or excluded text has no labels."""
    for at, one in enumerate(case.inputs):
        item = items.get(item_key(*as_parts(one)))
        # Where suite and project share no label, people were answering another question.
        if item and (item.gold_status in SET_ASIDE or (item.gold_status and spelling)):
            yield at, {spelling.get(name, name) for name in item.gold or ()}


def _allows_change(test: SuiteTest, first: set[str], later: Iterable[set[str]]) -> bool:
    if test.kind == "inv":
        return all(labels & first for labels in later)
    moves = [(test.label in labels) - (test.label in first) for labels in later]
    return (-1 if test.direction == "up" else 1) not in moves
