from collections.abc import Iterable

from django.urls import reverse

from analysis.models.analyses import Analysis
from analysis.queries.examples import ExampleFilter, filter_examples
from analysis.queries.frames import load_batch_rows, load_outcomes
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import EntryDetails, SelectionDetails
from seal_platform.projects.models import User
from seal_runner.decision import AnswerKind


def select_rows(
    user: User, analysis: Analysis, positions: Iterable[int], name: str, source: str, source_url: str = ""
) -> Selection:
    """Rows of an analysis, in the order given, ready to go to a queue, a suite or a behavioural test."""
    rows, outcomes = list(positions), load_outcomes(analysis)
    labelled = load_batch_rows(analysis, outcomes).labelled
    picks = picks_at(analysis.version, rows, reason=name)
    # The labels may have changed since it was analysed.
    renaming = analysis.project.naming().renaming()
    for row, pick in zip(rows, picks, strict=True):
        # Also where the model is right: if only its errors had a suggestion, having one would give the label away.
        if (outcomes.usable[row] or labelled[row]) and outcomes.kinds[row] == AnswerKind.LABELS:
            pick.suggested = renaming.in_turn(outcomes.predicted_labels(row))
        if pick.given is not None and pick.suggested is not None and set(pick.suggested) != set(pick.given):
            pick.details = EntryDetails(sentences=[f"From: {name}", "The suggestion is the model’s own answer."])
    return create_selection(
        user,
        analysis.project,
        name,
        source,
        picks,
        version=analysis.version,
        source_url=source_url or analysis.get_absolute_url(),
        details=SelectionDetails(analysis=analysis.pk),
    )


def select_examples(user: User, analysis: Analysis, wanted: ExampleFilter, name: str = "") -> Selection:
    """The rows of a cluster or of a filter, worst first."""
    rows = filter_examples(analysis, wanted)
    if wanted.cluster is None:
        url = f"{reverse('analysis:examples', args=[analysis.pk])}?{wanted.as_query()}"
        return select_rows(user, analysis, rows, name or str(wanted), "examples", url)
    cluster = analysis.clusters.get(pk=wanted.cluster)
    # A first look's clusters are about to be replaced.
    url = "" if analysis.preliminary else cluster.get_absolute_url()
    return select_rows(user, analysis, rows, name or cluster.name, "cluster", url)
