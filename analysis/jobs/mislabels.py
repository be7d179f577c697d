"""Re-ranking a review as its verdicts arrive, and asking a language model about the top candidates."""

import numpy as np
from django.db import connection

from analysis.actions.chat import site_chat
from analysis.actions.mislabels import RERANK
from analysis.methods.mislabels.learning import Candidates, plan_review
from analysis.methods.mislabels.opinion import ask_opinion
from analysis.methods.outcomes import label_matrix
from analysis.models.analyses import Analysis
from analysis.queries.frames import load_embeddings
from analysis.queries.mislabel_reviews import due_of, remembered
from analysis.queries.mislabels import OPINIONS, candidates_of, finished_search
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Lane
from seal_platform.projects.access import find
from seal_platform.projects.models import Mode

# The queues' own job, which serves their tasks in the selection's new order.
REORDER_QUEUES = "annotations.reorder"


def rerank(context: JobContext) -> None:
    selection = Selection.objects.filter(pk=context.params["selection"]).first()
    analysis = Analysis.objects.filter(pk=selection.details["analysis"]).first() if selection else None
    if selection is None or analysis is None:
        return
    fields = ("pk", "item", "rank", "given", "suggested", "item__gold", "item__gold_status")
    first_ranking = ("details__row", "details__log_odds", "details__support", "details__ranked")
    entries = selection.entries.order_by("pk").values_list(*fields, *first_ranking)
    pks, items, ranks, given, suggested, gold, statuses, rows, odds, support, ranked = zip(*entries, strict=True)
    labels = sorted({label for each in given + suggested for label in each})
    index = {item: place for place, item in enumerate(items)}
    candidates = Candidates(
        log_odds=np.array(odds, dtype=float),
        embeddings=load_embeddings(analysis)[list(rows)],
        given=label_matrix(given, labels),
        suggested=label_matrix(suggested, labels),
        support=np.array(support),
        ranked=np.array(ranked, dtype=bool),
        audit=np.array([index[item] for item in selection.details["audit"]], dtype=int),
    )
    reviewed = np.array(statuses) != ""
    # A label that is widened or set aside was not good enough either, and such rows have no equal gold label.
    wrong = np.array([after is None or set(after) != set(before) for before, after in zip(given, gold, strict=True)])
    answered = np.isin(pks, list(selection.entries.filter(tasks__state="done").values_list("pk", flat=True)))
    plan = plan_review(candidates, reviewed, wrong, due_of(selection), answered)
    # Reviewed entries go first, so that one whose verdict is undone comes straight back.
    order = [*sorted(np.flatnonzero(reviewed | answered).tolist(), key=ranks.__getitem__), *plan.order.tolist()]
    moved = [(rank, pks[place]) for rank, place in enumerate(order) if ranks[place] != rank]
    with context.commit(), connection.cursor() as cursor:
        # Two of these jobs take turns here. `bulk_update` would hold SQLite's write lock far longer.
        Selection.objects.select_for_update(no_key=True).get(pk=selection.pk)
        cursor.executemany(f'UPDATE {SelectionEntry._meta.db_table} SET "rank" = %s WHERE id = %s', moved)
        selection.details |= remembered(plan, int(reviewed.sum()))
        selection.save(update_fields=["details"])
        enqueue_once(REORDER_QUEUES, selection.project, None, f"Reordering {selection}", selection=selection.pk)


def second_opinion(context: JobContext) -> None:
    analysis, chat = find(Analysis, context.params["analysis"]), site_chat()
    if chat is None:
        raise BadInput("The chat endpoint has been removed from the site’s settings.")
    labels = dict(analysis.project.labels.filter(retired=False).values_list("name", "description"))
    unasked = candidates_of(finished_search(analysis), status="open").filter(opinion_by="")
    candidates = list(unasked[: context.params["count"]])
    for done, candidate in enumerate(candidates):
        context.progress(done, len(candidates), f"Asking {chat.description}")
        text = "\n".join(filter(None, [candidate.item.text, candidate.item.text_pair]))
        opinion = ask_opinion(chat, text, labels, analysis.project.mode == Mode.MULTI)
        unasked.filter(pk=candidate.pk).update(opinion=opinion, opinion_by=chat.description[:200] or "chat")


KINDS = {RERANK: JobKind(rerank, Lane.SHORT), OPINIONS: JobKind(second_opinion, Lane.BACKGROUND)}
