"""A pretrained judge reading an analysis's rows. Each job is one round, so that other background work gets its turn."""

import numpy as np

from analysis.actions.judges import revise_reviews, start_judging
from analysis.actions.mislabels import new_search, ranking_of, store_search
from analysis.models.analyses import Analysis
from analysis.models.mislabels import JudgeScore, MislabelSearch
from analysis.queries.analyses import ANALYSES
from analysis.queries.frames import load_frame
from analysis.queries.judges import JudgeParams, JudgeState
from analysis.queries.mislabels import search_of, stored_ranking
from seal_analysis.clustering import automatic_clusters
from seal_analysis.frame import Frame
from seal_analysis.mislabels.ranking import Ranking
from seal_platform.bulk import insert_rows
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind

_ROWS_A_ROUND = 500
_ROWS_AT_ONCE = 8


def judge(context: JobContext[JudgeParams]) -> None:
    """Rank the labels with all that the judge has read, then have it read on, and leave the rest to another job."""
    analysis = ANALYSES.filter(pk=context.params.analysis).first()
    search = analysis and search_of(analysis)
    if not (analysis and search) or JudgeState(analysis).must_wait:
        return
    context.progress(note="Ranking the labels")
    frame = load_frame(analysis)
    state = JudgeState(analysis, search, frame.outcomes.labels)
    frame.clusters = automatic_clusters(frame.outcomes, frame.embeddings)
    # The frame holds the labels as they were analysed, so later verdicts are left to the review's own learning.
    reviewed = ~np.isin(np.arange(len(frame)), stored_ranking(search)["rows"])
    ranking = ranking_of(analysis, frame, state, reviewed)
    is_news = search.judged_as != state.fingerprint or ranking.hearing != state.hearing
    if is_news and not _store(context, search, frame, ranking, state):
        return
    if len(ranking.unread.rows):
        _read(context, frame, ranking, state)
    with context.commit() as result:
        following = start_judging(context.user, analysis) if len(ranking.unread.rows) else None
        result.update(analysis=analysis.pk, next_job=following and following.pk)


def _as_it_is_now(state: JudgeState) -> JudgeState | None:
    """None if the analysis is gone, or is being made again."""
    analysis = ANALYSES.filter(pk=state.analysis.pk).first()
    now = JudgeState(analysis, labels=list(state.labels)) if analysis else None
    return now if now and not now.must_wait else None


def _store(context: JobContext, search: MislabelSearch, frame: Frame, ranking: Ranking, state: JudgeState) -> bool:
    """Replace `search`, unless something else has done so meanwhile."""
    analysis = state.analysis
    # Rows that have had their verdict stay listed, and go on teaching the ranking.
    decided = search.candidates.exclude(rank=None).exclude(item__gold_status="").values_list("row", flat=True)
    found = new_search(analysis, frame, ranking, state, keep=list(decided))
    with context.interim():
        Analysis.objects.select_for_update(no_key=True).filter(pk=analysis.pk).values("pk").first()
        if not MislabelSearch.objects.filter(pk=search.pk).exists() or _as_it_is_now(state) is None:
            return False
        store_search(found)
        revise_reviews(analysis, frame, ranking)
    return True


def _read(context: JobContext, frame: Frame, ranking: Ranking, state: JudgeState) -> None:
    """Each answer is stored as it arrives, so nothing is read twice after a crash or a cancellation."""
    assert state.judge and ranking.hearing
    (rows, asked), items = ranking.unread, frame.table.item_ids
    done, total = ranking.hearing.read, ranking.hearing.read + ranking.hearing.left
    step = 1 if state.site.judge_by_chat else _ROWS_AT_ONCE
    for start in range(0, min(len(rows), _ROWS_A_ROUND), step):
        context.progress(done + start, total, f"{state.judge.name} is reading the rows")
        # A call may cost money, so a change of the judge or of a label's wording ends the round at once.
        if (now := _as_it_is_now(state)) is None or now.fingerprint != state.fingerprint:
            return
        part = rows[start : start + step]
        scores = state.judge.read([frame.inputs[row] for row in part], asked[start : start + step])
        cells = np.argwhere(~np.isnan(scores))
        found = [(items[part[row]], state.keys[label], float(scores[row, label])) for row, label in cells]
        insert_rows(JudgeScore, ["item", "question", "score"], found)


KINDS = [JobKind(JudgeParams, judge)]
