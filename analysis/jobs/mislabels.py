"""Re-ranking a review as its verdicts arrive, and asking a language model about the top candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.actions.chat import site_chat
from analysis.actions.mislabels import RerankParams
from analysis.models.analyses import Analysis
from analysis.models.mislabels import MislabelCandidate
from analysis.queries.frames import load_embeddings
from analysis.queries.mislabel_reviews import due_of, with_plan
from analysis.queries.mislabels import OpinionParams, candidates_of, finished_search
from analysis.queries.true_score import count_wrong_labels
from seal_analysis.mislabels.learning import Candidates, ReviewPlan, plan_review, relearn
from seal_analysis.mislabels.opinion import ask_opinion
from seal_analysis.outcomes import label_matrix
from seal_platform.bulk import update_column
from seal_platform.corpus.events import selection_reranked
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.corpus.selection_details import RANKING_COLUMNS
from seal_platform.errors import BadInput
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.models import Mode

_LABELS = ("given", "suggested", "item__gold", "item__gold_status")
_SETTLED_LOG_ODDS = -4.0


class _StoredCandidate(NamedTuple):
    """A candidate as it was first ranked, with the gold decision on it since. The last four fields are `_LABELS`."""

    row: int
    log_odds: float
    support: list[float]
    given: list[str]
    suggested: list[str]
    gold: list[str] | None
    gold_status: str

    @property
    def doubt(self) -> float:
        """Its log odds. Once its label is merged with the one that was suggested, little is left against it."""
        return min(self.log_odds, _SETTLED_LOG_ODDS) if set(self.given) == set(self.suggested) else self.log_odds

    @property
    def proved_wrong(self) -> bool:
        """Whether its review changed the label. One that was widened or set aside was not good enough either."""
        return self.gold is None or set(self.gold) != set(self.given)


def rerank(context: JobContext[RerankParams]) -> None:
    """Reorder a review's remaining entries, and update each candidate's chance of being wrong, from the verdicts."""
    selection = Selection.objects.filter(pk=context.params.selection).first()
    analysis = Analysis.objects.filter(pk=selection.info.analysis or 0).first() if selection else None
    if selection is None or analysis is None:
        return
    embeddings = load_embeddings(analysis)
    plan, verdicts, moved = _replan(selection, embeddings)
    details = with_plan(selection.info, plan, verdicts=verdicts, wrong_labels=count_wrong_labels(analysis))
    chances = _relearned_chances(analysis, embeddings)
    with context.commit():
        # Two of these jobs take turns here.
        Analysis.objects.select_for_update(no_key=True).values("pk").get(pk=analysis.pk)
        update_column(SelectionEntry, "rank", moved)
        update_column(MislabelCandidate, "chance", chances)
        selection.details = details.to_json()
        selection.save(update_fields=["details"])
        selection_reranked.send(selection)


def _replan(selection: Selection, embeddings: np.ndarray) -> tuple[ReviewPlan, int, dict[int, int]]:
    """Plan the rest of a review. Returns the plan, the number of verdicts, and each moved entry's new rank by id."""
    entries = selection.entries.order_by("pk").values_list("pk", "item", "rank", *RANKING_COLUMNS, *_LABELS)
    pks, items, ranks, ranked, *columns = zip(*entries, strict=True)
    stored = list(map(_StoredCandidate, *columns))
    position_of = {item: position for position, item in enumerate(items)}
    reviewed = np.array([bool(candidate.gold_status) for candidate in stored])
    entry_ids = selection.entries.values_list("pk", flat=True)
    answered = np.isin(pks, list(entry_ids.filter(tasks__state="done")))
    begun = np.isin(pks, list(entry_ids.filter(tasks__answered__gt=0)))
    plan = plan_review(
        _as_arrays(stored, embeddings),
        ranked=np.array(ranked, dtype=bool),
        audit=np.array([position_of[item] for item in selection.info.audit or []], dtype=int),
        reviewed=reviewed,
        wrong=np.array([candidate.proved_wrong for candidate in stored]),
        due=due_of(selection),
        answered=answered,
    )
    # Reviewed entries go first, so that one whose verdict is undone comes straight back.
    done = sorted(np.flatnonzero(reviewed | answered).tolist(), key=ranks.__getitem__)
    # Then come those that wait for another reviewer, or the verdicts that they already have would settle nothing.
    waits = begun[plan.order]
    order = [*done, *plan.order[waits].tolist(), *plan.order[~waits].tolist()]
    moved = {pks[position]: rank for rank, position in enumerate(order) if ranks[position] != rank}
    return plan, int(reviewed.sum()), moved


def _relearned_chances(analysis: Analysis, embeddings: np.ndarray) -> dict[int, float]:
    """Return by id the new chance of being wrong for all the analysis's candidates, of which a review may hold some."""
    candidates = MislabelCandidate.objects.filter(search__analysis=analysis).exclude(rank=None)
    found = list(candidates.values_list("pk", "row", "log_odds", "reasons__support", *_LABELS))
    if not found:
        return {}
    pks, *columns = zip(*found, strict=True)
    stored = list(map(_StoredCandidate, *columns))
    reviewed = np.flatnonzero([bool(candidate.gold_status) for candidate in stored])
    wrong = np.array([candidate.proved_wrong for candidate in stored])
    chances = relearn(_as_arrays(stored, embeddings), train=reviewed, wrong=wrong[reviewed])
    return dict(zip(pks, chances.tolist(), strict=True))


def _as_arrays(stored: Sequence[_StoredCandidate], embeddings: np.ndarray) -> Candidates:
    """Put stored candidates in the form that the learning takes. `embeddings` (n, d) covers all the version's rows."""
    labels = sorted({label for candidate in stored for label in (*candidate.given, *candidate.suggested)})
    return Candidates(
        log_odds=np.array([candidate.doubt for candidate in stored], dtype=float),
        embeddings=embeddings[[candidate.row for candidate in stored]],
        given=label_matrix([candidate.given for candidate in stored], labels),
        suggested=label_matrix([candidate.suggested for candidate in stored], labels),
        support=np.array([candidate.support for candidate in stored]),
    )


def second_opinion(context: JobContext[OpinionParams]) -> None:
    """Ask the site's chat endpoint to label the most suspect open candidates that it has not seen."""
    analysis, chat = find(Analysis, context.params.analysis), site_chat()
    if chat is None:
        raise BadInput("The chat endpoint has been removed from the site’s settings.")
    labels = dict(analysis.project.labels.filter(retired=False).values_list("name", "description"))
    unasked = candidates_of(finished_search(analysis), status="open").filter(opinion_by="")
    candidates = list(unasked[: context.params.count])
    for done, candidate in enumerate(candidates):
        context.progress(done, len(candidates), f"Asking {chat.description}")
        text = "\n".join(filter(None, [candidate.item.text, candidate.item.text_pair]))
        opinion = ask_opinion(chat, text, labels, multi_label=analysis.project.mode == Mode.MULTI)
        # By its row, since the pretrained judge may have replaced the candidates meanwhile.
        same = MislabelCandidate.objects.filter(search__analysis=analysis, row=candidate.row, opinion_by="")
        same.update(opinion=opinion, opinion_by=chat.description[:200] or "chat")


KINDS = [JobKind(RerankParams, rerank), JobKind(OpinionParams, second_opinion)]
