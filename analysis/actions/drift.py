"""Setting a batch beside a reference, and sending a new topic's rows on."""

from django.db import transaction

from analysis.actions.sending import select_rows
from analysis.models.analyses import Analysis
from analysis.models.drift import DriftCheck, DriftParams
from analysis.queries.drift import Pairing, chosen_reference, topic_of
from seal_platform.corpus.models.selections import Selection
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


@transaction.atomic
def check_drift(user: User, analysis: Analysis, reference_id: object = None) -> DriftCheck:
    """Start the comparison, unless it is under way. With no `reference_id`, the most fitting version is used."""
    require(user, analysis.project, Can.EDIT)
    if not analysis.ready:
        raise Conflict("This analysis has not finished. Wait for it, then compare its rows with a reference.")
    reference = chosen_reference(analysis, reference_id)
    if analysis.version.row_count == reference.row_count == Pairing(analysis, reference).shared_rows:
        raise BadInput(f"{analysis.version} and {reference} hold the very same texts. Choose another reference.")
    check, _ = DriftCheck.objects.select_for_update().get_or_create(analysis=analysis, reference=reference)
    if not check.is_running:
        title = f"Comparing {analysis.version} with {reference}"
        check.job = enqueue(DriftParams(check=check.pk), analysis.project, user, title)
        check.save(update_fields=["job"])
        record(analysis.project, user, "drift.checked", f"set {analysis} beside {reference}", analysis=analysis.pk)
    return check


def select_topic(user: User, analysis: Analysis, reference_id: object, number: object) -> Selection:
    """A new topic's rows, the most typical first, ready to go to a queue, a suite or a behavioural test."""
    check = analysis.drift_checks.filter(reference=chosen_reference(analysis, reference_id)).first()
    topic = topic_of(check, number)
    assert check
    return select_rows(user, analysis, topic.rows, f"New topic: {topic.name}", "drift", check.get_absolute_url())
