"""Ranking an analysis's labels by doubt, sending the candidates to review, and asking for a second opinion."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from django.db import transaction
from django.urls import reverse

from analysis.actions.analyses import start_analysis
from analysis.models.analyses import Analysis
from analysis.models.mislabels import MislabelCandidate, MislabelSearch
from analysis.models.runs import RunSource
from analysis.queries.evidence import MOST_EVIDENCE, models_to_consult, possible_evidence
from analysis.queries.judges import JudgeState
from analysis.queries.mislabel_reviews import SOURCE, with_plan
from analysis.queries.mislabels import OpinionParams, candidates_of, finished_search
from analysis.queries.true_score import count_wrong_labels
from seal_analysis.frame import Frame
from seal_analysis.mislabels.learning import plan_first_review
from seal_analysis.mislabels.ranking import MODEL_UNDER_TEST, Ranking, rank_mislabels
from seal_analysis.mislabels.reasons import explain
from seal_analysis.mislabels.true_score import MOST_AUDITED, default_audit_size, draw_audit
from seal_platform.bulk import insert_rows
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import EntryDetails, SelectionDetails
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import SiteSettings, User

MOST_OPINIONS = 500


@dataclass(frozen=True, kw_only=True)
class RerankParams(JobParams):
    kind = "analysis.rerank"
    lane = Lane.SHORT

    selection: int


class _NewCandidate(NamedTuple):
    """The fields of a MislabelCandidate, as a row for `insert_rows`."""

    row: int
    item: int
    rank: int | None
    draw: int | None
    chance: float
    log_odds: float
    given: list[str]
    suggested: list[str]
    reasons: dict[str, Any]
    opinion: list[str] | None
    opinion_by: str


class NewSearch(NamedTuple):
    """A search and its candidates, not yet stored."""

    search: MislabelSearch
    candidates: list[_NewCandidate]


def rank(analysis: Analysis, frame: Frame) -> None:
    """Rank the analysis's labels, draw its audit, and replace its stored candidates."""
    reviewed = np.array([bool(status) for status in frame.table.statuses], dtype=bool)
    judge = JudgeState(analysis, labels=frame.outcomes.labels)
    store_search(new_search(analysis, frame, ranking_of(analysis, frame, judge, reviewed), judge))


def ranking_of(analysis: Analysis, frame: Frame, judge: JudgeState, reviewed: np.ndarray) -> Ranking:
    """With what the pretrained judge has read so far. It is never waited for."""
    return rank_mislabels(frame, models_to_consult(analysis, frame), reviewed, judge.readings(frame))


def new_search(
    analysis: Analysis, frame: Frame, ranking: Ranking, judge: JudgeState, keep: Sequence[int] = ()
) -> NewSearch:
    """Explain the candidates and the audit. The rows in `keep` stay candidates, and second opinions are kept."""
    listed = ranking.order[np.isin(ranking.order, [*ranking.candidates, *keep])]
    ranks = {row: position for position, row in enumerate(listed.tolist())}
    drawn = draw_audit(np.sort(ranking.order), frame.outcomes.wrong, MOST_AUDITED, seed=analysis.gold_revision)
    draws = {row: position for position, row in enumerate(drawn.tolist())}
    asked = MislabelCandidate.objects.filter(search__analysis=analysis).exclude(opinion_by="")
    opinions = {row: (labels, by) for row, labels, by in asked.values_list("row", "opinion", "opinion_by")}

    chances, items = ranking.chance, frame.table.item_ids
    candidates = []
    for row in ranks | draws:
        reasons = explain(ranking, frame, row)
        for other in reasons.similar + reasons.copies:
            other["item"] = items[other["row"]]
        opinion, opinion_by = opinions.get(row, (None, ""))
        candidates.append(
            _NewCandidate(
                row=row,
                item=items[row],
                rank=ranks.get(row),
                draw=draws.get(row),
                chance=float(chances[row]),
                log_odds=float(ranking.log_odds[row]),
                given=frame.outcomes.true_labels(row),
                suggested=ranking.suggestion(row),
                reasons=asdict(reasons),
                opinion=opinion,
                opinion_by=opinion_by,
            )
        )

    return NewSearch(_unsaved_search(analysis, ranking, judge), candidates)


@transaction.atomic
def store_search(found: NewSearch) -> None:
    search, fields = found.search, ["search", *_NewCandidate._fields]
    # A re-ranking, which updates the candidates in another order, takes the same lock.
    Analysis.objects.select_for_update(no_key=True).values("pk").get(pk=search.analysis_id)
    MislabelSearch.objects.filter(analysis=search.analysis_id).delete()
    search.save()
    insert_rows(MislabelCandidate, fields, ((search.pk, *candidate) for candidate in found.candidates))


@transaction.atomic
def choose_evidence(user: User, analysis: Analysis, runs: Sequence[int] | None) -> Job:
    """Rank the labels again, with these runs as evidence beside its own model. None leaves the choice to the site."""
    require(user, analysis.project, Can.EDIT)
    chosen = None if runs is None else sorted(set(runs))
    names = dict(possible_evidence(analysis).values_list("pk", "name"))
    if unknown := [pk for pk in chosen or () if pk not in names]:
        raise BadInput(
            f"Run {unknown[0]} cannot be evidence here. Choose among the other finished runs on this dataset, "
            "apart from the linear model."
        )
    if len(chosen or ()) > MOST_EVIDENCE:
        raise BadInput(f"Choose at most {MOST_EVIDENCE} runs as evidence.")
    analysis.evidence = chosen
    analysis.save(update_fields=["evidence"])
    listed = "the newest runs" if chosen is None else ", ".join(names[pk] for pk in chosen) or "no other run"
    record(analysis.project, user, "mislabels.evidence", f"took {listed} as evidence on {analysis}", runs=chosen)
    return cast(Job, start_analysis(analysis.run, user).job)


def _unsaved_search(analysis: Analysis, ranking: Ranking, judge: JudgeState) -> MislabelSearch:
    """Summarise a ranking as a MislabelSearch, which also holds the whole order in compressed arrays."""
    order, packed = ranking.order, io.BytesIO()
    chances = ranking.chance[order]
    np.savez_compressed(packed, rows=order, chance=chances, suggested=ranking.suggested[order], labels=ranking.labels)
    judges = ranking.evidence.judges if ranking.evidence else []
    return MislabelSearch(
        analysis=analysis,
        checked=len(order),
        expected_errors=float(chances.sum()),
        disputed=ranking.disputed,
        pairs=ranking.pairs,
        warnings=ranking.warnings,
        in_sample=MODEL_UNDER_TEST in ranking.in_sample and analysis.run.source != RunSource.LINEAR,
        judges=[{"name": each.name, "weight": weight} for each, weight in zip(judges, ranking.weights, strict=True)],
        hearing=ranking.hearing and asdict(ranking.hearing),
        judged_as=judge.fingerprint,
        ranking=packed.getvalue(),
    )


def select_candidates(user: User, analysis: Analysis, size: int | None = None, audit: int | None = None) -> Selection:
    """Create a selection of the `size` likeliest wrong labels (by default, all) with `audit` random rows mixed in."""
    require(user, analysis.project, Can.EDIT)
    search = finished_search(analysis)
    audit = default_audit_size(search.checked) if audit is None else audit
    if size is not None and size < 0:
        raise BadInput("The number of candidates cannot be negative.")
    if not 0 <= audit <= MOST_AUDITED:
        raise BadInput(f"The random audit takes from 0 to {MOST_AUDITED} rows.")
    suspects = list(candidates_of(search, status="open").select_related(None)[:size])
    drawn = list(search.candidates.filter(item__gold_status="").exclude(draw=None).order_by("draw")[:audit])
    # People review a text once, however many rows hold it.
    by_item: dict[int, MislabelCandidate] = {}
    for candidate in [*suspects, *drawn]:
        by_item.setdefault(candidate.item_id, candidate)
    if not by_item:
        raise BadInput("No candidates are left to review. Analyse again to rank the rows that remain.")
    chosen = list(by_item.values())
    position_of = {item: position for position, item in enumerate(by_item)}
    ranked = np.arange(len(chosen)) < len({candidate.item_id for candidate in suspects})
    audited = np.array(list(dict.fromkeys(position_of[candidate.item_id] for candidate in drawn)), dtype=int)
    log_odds = np.array([candidate.log_odds for candidate in chosen])
    plan = plan_first_review(log_odds=log_odds, ranked=ranked, audit=audited)
    details = SelectionDetails(
        analysis=analysis.pk,
        audit=[chosen[position].item_id for position in audited],
        score_url=reverse("analysis:true-score", args=[analysis.pk]),
    )
    return create_selection(
        user,
        analysis.project,
        f"{'Likely wrong labels in' if suspects else 'Random audit of'} {analysis.version}",
        SOURCE,
        (_pick(chosen[position], bool(ranked[position])) for position in plan.order),
        version=analysis.version,
        source_url=reverse("analysis:mislabels", args=[analysis.pk]),
        details=with_plan(details, plan, verdicts=0, wrong_labels=count_wrong_labels(analysis)),
    )


def start_reranking(selection: Selection) -> None:
    """Rank a review of suspect labels again, in the light of its verdicts so far."""
    if selection.source == SOURCE:
        enqueue_once(RerankParams(selection=selection.pk), selection.project, None, f"Re-ranking {selection.name}")


def _pick(candidate: MislabelCandidate, ranked: bool) -> Pick:
    details = replace(
        EntryDetails.from_json(candidate.reasons),
        sentences=candidate.sentences,
        ranked=ranked,
        row=candidate.row,
        log_odds=candidate.log_odds,
    )
    return Pick(
        candidate.item_id,
        given=candidate.given,
        suggested=candidate.suggested,
        reason=" ".join(candidate.sentences),
        details=details,
    )


@transaction.atomic
def ask_second_opinion(user: User, analysis: Analysis, count: int = 50) -> Job:
    """Have the site's chat endpoint label the top candidates that it has not seen yet. Their texts are sent to it."""
    require(user, analysis.project, Can.EDIT)
    finished_search(analysis)
    if not 1 <= count <= MOST_OPINIONS:
        raise BadInput(f"Ask about 1 to {MOST_OPINIONS} candidates.")
    if not SiteSettings.load().chat_url:
        raise BadInput("A second opinion needs a chat endpoint. An administrator can set one in the site’s settings.")
    record(analysis.project, user, "mislabels.asked", f"asked for a second opinion on {count} labels of {analysis}")
    params = OpinionParams(analysis=analysis.pk, count=count)
    return enqueue_once(params, analysis.project, user, "Asking for a second opinion")
