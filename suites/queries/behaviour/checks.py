"""How far the human check of a test's texts has come."""

from dataclasses import dataclass, field

from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldStatus, item_key
from seal_runner.suite import QUESTION_ANSWERING
from suites.methods.for_runner import as_parts
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Case
from suites.queries.behaviour.answer_checks import answer_verdicts
from suites.queries.corrections import corrections


@dataclass
class Findings:
    confirmed: list[Case] = field(default_factory=list)
    waiting: list[Case] = field(default_factory=list)
    unsound: list[Case] = field(default_factory=list)
    relabelled: list[Case] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(cases) for name, cases in vars(self).items()}


def findings(behaviour: BehaviourTest) -> Findings:
    cases, found = behaviour.test.cases.all(), Findings()
    due = {correction.case.pk: correction.expect for correction in corrections(behaviour.project, cases)}
    decided = _decided(behaviour, list(cases))
    for case in cases:
        if case.pk in due:
            (found.unsound if due[case.pk] is None else found.relabelled).append(case)
        else:
            (found.confirmed if case.pk in decided else found.waiting).append(case)
    return found


def _decided(behaviour: BehaviourTest, cases: list[Case]) -> set[int]:
    """The ids of the cases of which people have decided every text."""
    if behaviour.test.suite.task == QUESTION_ANSWERING:
        return set(answer_verdicts(behaviour.project, cases))
    keys = {case.pk: {item_key(*as_parts(one)) for one in case.inputs} for case in cases}
    items = behaviour.project.items.exclude(gold_status=GoldStatus.UNREVIEWED).values_list("key", flat=True)
    reviewed = {key for batch in batched(set().union(*keys.values())) for key in items.filter(key__in=batch)}
    return {pk for pk, own in keys.items() if own <= reviewed}
