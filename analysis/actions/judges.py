"""Setting the pretrained judge to read an analysis's rows, and bringing its word into the reviews under way."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Q

from analysis.actions.mislabels import start_reranking
from analysis.models.analyses import Analysis
from analysis.queries.judges import NO_WORDS, JudgeParams, JudgeState
from analysis.queries.mislabel_reviews import reviews_of
from analysis.queries.mislabels import finished_search, search_of
from seal_analysis.frame import Frame
from seal_analysis.mislabels.ranking import Ranking
from seal_analysis.mislabels.reasons import describe_pretrained, support
from seal_analysis.outcomes import label_matrix
from seal_platform.bulk import update_column
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


def start_judging(user: User | None, analysis: Analysis) -> Job:
    title = f"Judging the labels of {analysis.version}"
    return enqueue_once(JudgeParams(analysis=analysis.pk), analysis.project, user, title)


def after_analysis(user: User | None, analysis: Analysis) -> None:
    """Call it in the transaction that stores new results."""
    state = JudgeState(analysis, search_of(analysis))
    if not (analysis.preliminary or state.unavailable) and state.has_work:
        start_judging(user, analysis)


@transaction.atomic
def ask_judge(user: User, analysis: Analysis, rows: int | None = None) -> Job:
    """Have the judge read `rows` rows in all, now and whenever the analysis is updated. With 0 it loses its say."""
    require(user, analysis.project, Can.EDIT)
    finished_search(analysis)
    state = JudgeState(analysis)
    if rows != 0 and state.unavailable:
        raise BadInput(state.unavailable)
    if not 0 <= (rows or 0) <= state.most_rows:
        raise BadInput(f"The judge can read from 0 to {state.most_rows:,} rows.")
    if rows != 0 and not state.has_words:
        raise BadInput(f"{NO_WORDS} Describe the labels first.")
    if state.must_wait:
        raise Conflict("The judge reads once the analysis is up to date. Wait for its job, or update the analysis.")
    # An analysis that goes by the site's number goes on doing so, unless a number is given.
    if rows is not None or not state.rows:
        analysis.judge_rows = state.site.judge_rows if rows is None else rows
        analysis.save(update_fields=["judge_rows"])
    record(analysis.project, user, "mislabels.judged", f"had a pretrained judge read {state.rows:,} rows of {analysis}")
    return start_judging(user, analysis)


def revise_reviews(analysis: Analysis, frame: Frame, ranking: Ranking) -> None:
    """Give the new odds to each review that is not closed. Call it in the transaction that stores the ranking."""
    reviews = reviews_of(analysis)
    under_way = list(reviews.filter(Q(queues=None) | Q(queues__state__in=("open", "paused"))).distinct())
    for review in under_way:
        update_column(SelectionEntry, "details", _revised_entries(review, frame, ranking))
    # Any review's re-ranking teaches the new candidates all the verdicts so far.
    for review in under_way or reviews[:1]:
        start_reranking(review)


def _revised_entries(review: Selection, frame: Frame, ranking: Ranking) -> dict[int, Any]:
    """An entry keeps its suggestion, which a reviewer may have on screen at this moment."""
    # Locked, or a quotation that is erased meanwhile would be written back.
    entries, labels = list(review.entries.select_for_update()), frame.outcomes.labels
    if not entries or ranking.evidence is None:
        return {}
    rows = np.array([entry.info.row for entry in entries])
    given = label_matrix([list({*(entry.given or ())} & {*labels}) for entry in entries], labels)
    suggested = label_matrix([list({*(entry.suggested or ())} & {*labels}) for entry in entries], labels)
    changes = suggested.astype(int) - given
    # A row that was corrected or set aside before the analysis was last updated has no new odds for its first label.
    is_ranked = (given == frame.outcomes.truth[rows]).all(axis=1) & np.isfinite(ranking.log_odds[rows])
    is_scored = frame.outcomes.scored[rows]
    supports = np.zeros((len(rows), len(ranking.evidence.judges)))
    supports[is_scored] = support(ranking, rows[is_scored], changes[is_scored])
    revised = {}
    for place, entry in enumerate(entries):
        details = replace(entry.info, support=supports[place].round(3).tolist())
        if is_ranked[place]:
            said = describe_pretrained(ranking, int(rows[place]), details.sentences or [])
            details = replace(details, log_odds=float(ranking.log_odds[rows[place]]), sentences=said)
        revised[entry.pk] = details.to_json()
    return revised
