"""A human check of generated cases: their texts go through a queue, and the decisions come back to the test."""

from django.db import transaction

from seal_platform.corpus.actions.datasets import ensure_items
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import SelectionDetails
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Project, User
from seal_runner.suite import QUESTION_ANSWERING
from suites.actions.corrections import apply_corrections
from suites.actions.suites import editing
from suites.methods.for_runner import as_parts
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Case
from suites.queries.behaviour.answer_checks import QUESTIONS, shown_for_question
from suites.queries.behaviour.checks import Findings, findings
from suites.queries.corrections import corrections


@transaction.atomic
def send_for_check(user: User, behaviour: BehaviourTest) -> Selection:
    """A selection, for a queue, of the texts of the cases that nobody has decided yet."""
    test, project = behaviour.test, behaviour.project
    require(user, project, Can.EDIT)
    cases = findings(behaviour).waiting
    if not cases:
        raise BadInput("Every case of this test has been checked already.")
    expected: dict[tuple[str, ...], list[str]]
    if test.suite.task == QUESTION_ANSWERING:
        expected = {shown: [] for case in cases for shown in shown_for_question(case)}
        details = SelectionDetails(question=QUESTIONS[test.kind])
    else:
        expected, details = _expected_labels(project, cases), SelectionDetails()
    item_ids = ensure_items(project, [(parts[0], "".join(parts[1:])) for parts in expected])
    reason = f"Generated for the test “{test.name}”"
    picks = [Pick(item, given or None, reason=reason) for item, given in zip(item_ids, expected.values(), strict=True)]
    url = behaviour.get_absolute_url()
    behaviour.sent_for_check = create_selection(
        user, project, f"Check: {test.name}", "generated", picks, source_url=url, details=details
    )
    behaviour.save(update_fields=["sent_for_check"])
    return behaviour.sent_for_check


def _expected_labels(project: Project, cases: list[Case]) -> dict[tuple[str, ...], list[str]]:
    active, former = project.active_label_names(), project.naming().former
    offered = {old.casefold(): label for old, label in former.items() if label in active}
    offered |= {label.casefold(): label for label in active}
    expected: dict[tuple[str, ...], list[str]] = {}
    for case in cases:
        labels = [offered[label.casefold()] for label in case.expect if label.casefold() in offered]
        if case.expect and not labels:
            missing = case.expect[0]
            raise BadInput(f"A queue offers the project's labels, which lack “{missing}”. Add it in the settings.")
        expected.update(dict.fromkeys(map(as_parts, case.inputs), labels[:1]))
    return expected


def apply_check(user: User, behaviour: BehaviourTest) -> Findings:
    """Relabel the cases that people labelled otherwise, and remove those that they could not pass themselves."""
    suite = behaviour.test.suite
    with editing(user, suite):
        found = findings(behaviour)
        apply_corrections(user, suite, corrections(suite.project, suite.stored_cases.filter(test=behaviour.test)))
    return found
