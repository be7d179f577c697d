"""Acting on a slice's cause: the rows that go to review or to a behavioural test."""

from dataclasses import replace

from django.db import transaction

from analysis.actions.sending import select_rows
from analysis.actions.targets import note_work
from analysis.models.causes import StoredCause
from analysis.models.slices import Slice
from analysis.models.targets import Work
from analysis.queries.causes import causes_of
from analysis.queries.slices import rows_of
from analysis.queries.training import training_versions
from seal_platform.corpus.actions.selections import Pick, create_selection, picks_at
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import EntryDetails, Shortcut
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import User

# Where each kind of work sends its selection.
DESTINATIONS = {Work.TRAINING_REVIEW: "queue", Work.LABEL_REVIEW: "queue", Work.TEST: "test"}


@transaction.atomic
def select_for_cause(user: User, target: Slice, kind: str, work: str) -> Selection:
    """The rows for a `work` of `DESTINATIONS`, on the slice's cause of this `kind`."""
    require(user, target.project, Can.EDIT)
    if work not in DESTINATIONS:
        raise BadInput(f"The work on a cause is one of: {', '.join(DESTINATIONS)}.")
    cause = next((each for each in causes_of(target) or () if each.kind == kind), None)
    if cause is None:
        raise Conflict("That is not a cause of this slice any more. Reload its page.")
    selection = _training_rows(user, target, cause) if work == Work.TRAINING_REVIEW else _own_rows(user, target, cause)
    if work == Work.TEST and cause.word:
        shortcut = Shortcut(word=cause.word, label=cause.labels[0])
        selection.details = replace(selection.info, shortcut=shortcut).to_json()
        selection.save(update_fields=["details"])
    note_work(user, target, Work(work))
    return selection


def _own_rows(user: User, target: Slice, cause: StoredCause) -> Selection:
    rows = cause.rows or rows_of(target, "errors").tolist()
    return select_rows(user, target.analysis, rows, target.name, "slice", target.get_absolute_url())


def _training_rows(user: User, target: Slice, cause: StoredCause) -> Selection:
    if not cause.training_rows:
        raise BadInput("This cause points to no training rows.")
    name, details = f"Training rows behind “{target.name}”", EntryDetails(sentences=[cause.evidence])
    picks: dict[tuple[int, ...], Pick] = {}
    versions = []
    for version in training_versions(target.analysis.run):
        positions = [position for pk, position in cause.training_rows if pk == version.pk]
        versions += [version] if positions else []
        for position, pick in zip(positions, picks_at(version, positions, reason=name), strict=True):
            picks[version.pk, position] = replace(pick, details=details)
    if not picks:
        raise Conflict("Those training rows are no longer in a training set. Look for the causes again.")
    ranked = [picks[tuple(place)] for place in cause.training_rows if tuple(place) in picks]
    return create_selection(
        user, target.project, name, "training", ranked, version=versions[0], source_url=target.get_absolute_url()
    )
