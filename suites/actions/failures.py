"""Sending a build's new failures back to people: the model may be wrong, or the expected label may be."""

from django.db import transaction

from seal_platform.corpus.actions.datasets import ensure_items
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import EntryDetails
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.models import User
from seal_runner.suite import QUESTION_ANSWERING
from suites.models.results import SuiteResult
from suites.queries.results import compare, load_report


@transaction.atomic
def select_new_failures(user: User, result: SuiteResult, against: SuiteResult | None = None) -> Selection:
    """The inputs that newly fail, since the build's own baseline or since `against`, ready for a queue."""
    project = result.project
    require(user, project, Can.EDIT)
    if against and against.suite != result.suite:
        raise NotFound(NOT_YOURS)
    report = compare(against, result) if against else load_report(result)
    if report.suite.task == QUESTION_ANSWERING:
        raise BadInput("A queue asks for labels, so question-answering cases cannot go to one.")
    failures = [report.cases[case_id] for test in report.verdict.tests for case_id in test.newly_failing]
    if not failures:
        raise BadInput("No case newly fails in this build, so there is nothing to review.")
    naming = project.naming()
    labels, renaming = set(naming.ids), naming.renaming()
    # Whether a change should alter the answer can be told only with the label of the text before it.
    originals = {test.name: [] if test.kind == "mft" else [0] for test in report.suite.tests}
    failed_at = {case.id: sorted({*originals[case.test], *report.outcomes[case.id].failed_at}) for case in failures}
    places = [(case, at) for case in failures for at in failed_at[case.id] or [0]]
    inputs = [case.inputs[at] for case, at in places]
    item_ids = ensure_items(project, [(one, "") if isinstance(one, str) else one for one in inputs])
    picks = []
    for (case, at), item_id in zip(places, item_ids, strict=True):
        answer = report.outcomes[case.id].answers[at][0]
        picks.append(
            Pick(
                item_id,
                given=renaming.as_set(case.expect) if case.expect and labels.issuperset(case.expect) else None,
                suggested=[renaming.name(answer)] if case.expect and answer in labels else None,
                reason=f"Newly fails “{case.test}” with {result}",
                details=EntryDetails(case=case.id, result=result.pk),
            )
        )
    name = f"New failures of {result.title}"
    return create_selection(user, project, name, "build", picks, source_url=result.get_absolute_url())
