"""What the people who checked a test's texts have decided about its cases."""

from dataclasses import dataclass, field

from annotations.models.answers import Answer
from annotations.models.queues import YES
from annotations.models.tasks import Task
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldStatus, item_key
from seal_runner.suite import QUESTION_ANSWERING
from suites.methods.for_runner import as_parts
from suites.methods.perturbations import Parts
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Case, SuiteTest

# An answer is no label, so question-answering cases are put to people as a yes-or-no question, by the test's kind.
QUESTIONS = {"mft": "Is this answer right?", "inv": "Do both texts have the same answer?"}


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
    return _by_votes(behaviour) if behaviour.test.suite.task == QUESTION_ANSWERING else _by_gold(behaviour)


def shown_for_question(test: SuiteTest, case: Case) -> list[Parts]:
    """The items that stand for a question-answering case. They hold its answer, so a new answer is checked anew."""
    first, *later = texts = [f"{context}\n\nQuestion: {question}" for context, question in case.inputs]
    if test.kind == "mft":
        return [(f"{text}\nAnswer: {' / '.join(case.expect)}",) for text in texts]
    return [(first, changed) for changed in later]


def _by_votes(behaviour: BehaviourTest) -> Findings:
    """A case stands if more than half of the people said yes to each of its items."""
    test, found = behaviour.test, Findings()
    keys = [(case, [item_key(*shown) for shown in shown_for_question(test, case)]) for case in test.cases.all()]
    finished = Answer.objects.standing().filter(task__item__project=behaviour.project, task__state=Task.State.DONE)
    # By item and person, since someone may have met an item in two queues.
    votes: dict[str, dict[int, bool]] = {}
    for batch in batched({key for _, own in keys for key in own}):
        answers = finished.filter(task__item__key__in=batch).order_by("pk")
        for key, user, labels in answers.values_list("task__item__key", "user", "labels"):
            votes.setdefault(key, {})[user] = labels == [YES]
    for case, own in keys:
        if any(2 * sum(votes[key].values()) <= len(votes[key]) for key in own if key in votes):
            found.unsound.append(case)
        else:
            (found.confirmed if all(key in votes for key in own) else found.waiting).append(case)
    return found


def _by_gold(behaviour: BehaviourTest) -> Findings:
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
