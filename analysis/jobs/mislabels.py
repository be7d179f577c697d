"""Re-ranking a review as its verdicts arrive, and asking a language model about the top candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import connection

from analysis.actions.chat import site_chat
from analysis.actions.mislabels import RerankParams
from analysis.models.analyses import Analysis
from analysis.models.mislabels import MislabelCandidate
from analysis.queries.frames import load_embeddings
from analysis.queries.mislabel_reviews import count_wrong_labels, due_of, with_plan
from analysis.queries.mislabels import OpinionParams, candidates_of, finished_search
from seal_analysis.mislabels.learning import Candidates, Plan, plan_review, relearn
from seal_analysis.mislabels.opinion import ask_opinion
from seal_analysis.outcomes import label_matrix
from seal_platform.corpus.events import selection_reranked
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.corpus.selection_details import RANKING_COLUMNS
from seal_platform.errors import BadInput
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.models import Mode

_LABELS = ("given", "suggested", "item__gold", "item__gold_status")


def rerank(context: JobContext[RerankParams]) -> None:
    selection = Selection.objects.filter(pk=context.params.selection).first()
    analysis = Analysis.objects.filter(pk=selection.info.analysis or 0).first() if selection else None
    if selection is None or analysis is None:
        return
    embeddings = load_embeddings(analysis)
    plan, verdicts, moved = _replan(selection, embeddings)
    details = with_plan(selection.info, plan, verdicts=verdicts, wrong_labels=count_wrong_labels(analysis))
    chances = _relearned_chances(analysis, embeddings)
    with context.commit(), connection.cursor() as cursor:
        # Two of these jobs take turns here. `bulk_update` would hold SQLite's write lock far longer.
        Analysis.objects.select_for_update(no_key=True).values("pk").get(pk=analysis.pk)
        cursor.executemany(f'UPDATE {SelectionEntry._meta.db_table} SET "rank" = %s WHERE id = %s', moved)
        cursor.executemany(f"UPDATE {MislabelCandidate._meta.db_table} SET chance = %s WHERE id = %s", chances)
        selection.details = details.to_json()
        selection.save(update_fields=["details"])
        selection_reranked.send(selection)


def _replan(selection: Selection, embeddings: np.ndarray) -> tuple[Plan, int, list[tuple[int, int]]]:
    """The plan, the number of settled entries, and the new rank and the id of each entry that moves."""
    fields = ("pk", "item", "rank", *RANKING_COLUMNS)
    entries = list(selection.entries.order_by("pk").values_list(*fields, *_LABELS))
    pks, items, ranks, ranked, *evidence = zip(*entries, strict=True)
    suspects, reviewed, wrong = _lessons(embeddings, *evidence)
    index = {item: place for place, item in enumerate(items)}
    audit = np.array([index[item] for item in selection.info.audit or []], dtype=int)
    answered = np.isin(pks, list(selection.entries.filter(tasks__state="done").values_list("pk", flat=True)))
    suspects = replace(suspects, ranked=np.array(ranked, dtype=bool), audit=audit)
    plan = plan_review(suspects, reviewed, wrong, due_of(selection), answered)
    # Reviewed entries go first, so that one whose verdict is undone comes straight back.
    order = [*sorted(np.flatnonzero(reviewed | answered).tolist(), key=ranks.__getitem__), *plan.order.tolist()]
    return plan, int(reviewed.sum()), [(rank, pks[place]) for rank, place in enumerate(order) if ranks[place] != rank]


def _relearned_chances(analysis: Analysis, embeddings: np.ndarray) -> list[tuple[float, int]]:
    """The new chance and the id of each of the analysis's candidates, of which a review may hold only some."""
    fields = ("pk", "row", "log_odds", "reasons__support")
    candidates = MislabelCandidate.objects.filter(search__analysis=analysis).exclude(rank=None)
    if not (found := list(candidates.values_list(*fields, *_LABELS))):
        return []
    pks, *evidence = zip(*found, strict=True)
    suspects, reviewed, wrong = _lessons(embeddings, *evidence)
    return list(zip(relearn(suspects, np.flatnonzero(reviewed), wrong[reviewed]).tolist(), pks, strict=True))


def _lessons(embeddings: np.ndarray, *columns: Sequence[Any]) -> tuple[Candidates, np.ndarray, np.ndarray]:
    """The rows as they were first ranked, a mask of those reviewed since, and one of those that proved wrong."""
    rows, odds, support, given, suggested, gold, statuses = columns
    labels = sorted({label for each in (*given, *suggested) for label in each})
    matrices = label_matrix(given, labels), label_matrix(suggested, labels)
    no_audit = np.ones(len(rows), dtype=bool), np.empty(0, dtype=int)
    suspects = Candidates(np.array(odds, dtype=float), embeddings[list(rows)], *matrices, np.array(support), *no_audit)
    # A label that is widened or set aside was not good enough either, and such rows have no equal gold label.
    wrong = [after is None or set(after) != set(before) for before, after in zip(given, gold, strict=True)]
    return suspects, np.array(statuses) != "", np.array(wrong)


def second_opinion(context: JobContext[OpinionParams]) -> None:
    analysis, chat = find(Analysis, context.params.analysis), site_chat()
    if chat is None:
        raise BadInput("The chat endpoint has been removed from the site’s settings.")
    labels = dict(analysis.project.labels.filter(retired=False).values_list("name", "description"))
    unasked = candidates_of(finished_search(analysis), status="open").filter(opinion_by="")
    candidates = list(unasked[: context.params.count])
    for done, candidate in enumerate(candidates):
        context.progress(done, len(candidates), f"Asking {chat.description}")
        text = "\n".join(filter(None, [candidate.item.text, candidate.item.text_pair]))
        opinion = ask_opinion(chat, text, labels, analysis.project.mode == Mode.MULTI)
        unasked.filter(pk=candidate.pk).update(opinion=opinion, opinion_by=chat.description[:200] or "chat")


KINDS = [JobKind(RerankParams, rerank), JobKind(OpinionParams, second_opinion)]
