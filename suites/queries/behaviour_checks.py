"""What the people who checked a test's texts have decided about its cases."""

from dataclasses import dataclass, field

from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldStatus, item_key
from suites.methods.for_runner import as_parts
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Case, SuiteTest


@dataclass
class Findings:
    confirmed: list[Case] = field(default_factory=list)
    waiting: list[Case] = field(default_factory=list)
    unsound: list[Case] = field(default_factory=list)
    relabelled: list[tuple[Case, list[str]]] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(cases) for name, cases in vars(self).items()}


def findings(behaviour: BehaviourTest) -> Findings:
    test, found = behaviour.test, Findings()
    keys = [(case, [item_key(*as_parts(one)) for one in case.inputs]) for case in test.cases.all()]
    reviewed = behaviour.project.items.exclude(gold_status=GoldStatus.UNREVIEWED)
    gold: dict[str, list[str] | None] = {}
    for batch in batched({key for _, own in keys for key in own}):
        gold.update(reviewed.filter(key__in=batch).values_list("key", "gold"))
    spelling = {label.casefold(): label for label in test.suite.label_names()}
    for case, own in keys:
        if not all(key in gold for key in own):
            found.waiting.append(case)
            continue
        # An ambiguous or excluded text has no label.
        given = [{spelling.get(label.casefold(), label) for label in gold[key] or ()} for key in own]
        agreed = [label for label in spelling.values() if all(label in labels for labels in given)]
        if all(given) and _holds(test, case, given):
            found.confirmed.append(case)
        elif test.kind == "mft" and agreed:
            found.relabelled.append((case, agreed))
        else:
            found.unsound.append(case)
    return found


def _holds(test: SuiteTest, case: Case, given: list[set[str]]) -> bool:
    """Whether people's own labels would pass the case."""
    first, *later = given
    if test.kind == "mft":
        return all(labels.intersection(case.expect) for labels in given)
    if test.kind == "inv":
        return all(labels & first for labels in later)
    moves = [(test.label in labels) - (test.label in first) for labels in later]
    return (-1 if test.direction == "up" else 1) not in moves
