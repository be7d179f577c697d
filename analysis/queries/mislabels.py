"""Reading an analysis's mislabel candidates."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.models.mislabels import MislabelCandidate, MislabelSearch
from analysis.queries.true_score import count_wrong_labels
from seal_analysis.mislabels.ranking import LEAST_CHANCE
from seal_platform.errors import Conflict
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams

_MATRIX_LABELS = 4
_LISTED_PAIRS = 8
_LISTED_ROWS = 100


@dataclass(frozen=True, kw_only=True)
class OpinionParams(JobParams):
    kind = "analysis.second_opinion"
    lane = Lane.BACKGROUND

    analysis: int
    count: int


def search_of(analysis: Analysis) -> MislabelSearch | None:
    return MislabelSearch.objects.defer("ranking").filter(analysis=analysis).first()


def finished_search(analysis: Analysis) -> MislabelSearch:
    """Return the analysis's search for wrong labels, or refuse if it has not run yet."""
    search = search_of(analysis)
    if search is None:
        raise Conflict("This analysis has not finished. Wait for its job, or start it from the Errors tab.")
    return search


def candidates_of(
    search: MislabelSearch, given: str = "", suggested: str = "", status: str = ""
) -> QuerySet[MislabelCandidate]:
    """List a search's candidates, most suspect first.

    `given` keeps those whose suggestion drops that label, and `suggested` those whose suggestion adds that one.
    `status` is "open", "reviewed", or blank for both.
    """
    candidates = search.candidates.exclude(rank=None).select_related("item").order_by("-chance", "rank")
    if status:
        candidates = (candidates.filter if status == "open" else candidates.exclude)(item__gold_status="")
    if given or suggested:
        # The labels at issue are those that the suggestion drops and adds.
        matching = [
            pk
            for pk, before, after in candidates.values_list("pk", "given", "suggested")
            if (not given or given in {*before} - {*after}) and (not suggested or suggested in {*after} - {*before})
        ]
        candidates = candidates.filter(pk__in=matching)
    return candidates


def stored_ranking(search: MislabelSearch) -> dict[str, np.ndarray]:
    """All the checked `rows`, most suspect first, with each one's `chance`, and `suggested` as a mask of `labels`."""
    with np.load(io.BytesIO(search.ranking), allow_pickle=False) as stored:
        return dict(stored)


def summary(analysis: Analysis, limit: int | None = None) -> list[dict[str, Any]]:
    """The `limit` most suspect rows, whatever their scores. By default, the first hundred that are in any doubt."""
    stored = stored_ranking(finished_search(analysis))
    if limit is None:
        limit = min(_LISTED_ROWS, int((stored["chance"] >= LEAST_CHANCE).sum()))
    top = zip(*(stored[name][:limit] for name in ("rows", "chance", "suggested")), strict=True)
    labels = stored["labels"]
    return [{"row": int(row), "score": float(score), "suggested": labels[mask].tolist()} for row, score, mask in top]


def headline(analysis: Analysis) -> dict[str, Any]:
    """Gather what an overview shows of the search: its three most suspect open rows, and the count of wrong labels."""
    search = search_of(analysis)
    top = list(candidates_of(search, status="open")[:3]) if search else []
    return {"search": search, "top": top, "wrong_labels": count_wrong_labels(analysis)}


def commonest_pairs(search: MislabelSearch) -> list[dict[str, Any]]:
    """List the commonest (given, true) kinds of wrong label, each with its `share`. The counts are only a floor."""
    total = sum(pair["errors"] for pair in search.pairs)
    return [pair | {"share": pair["errors"] / total} for pair in search.pairs[:_LISTED_PAIRS]]


def noise_matrix(search: MislabelSearch) -> dict[str, Any] | None:
    """Shares of the expected errors, by given and true label; None where a list of the top pairs reads better."""
    errors = {(pair["given"], pair["true"]): pair["errors"] for pair in search.pairs}
    involved = {label for pair in errors for label in pair}
    if None in involved or not 2 < len(involved) <= _MATRIX_LABELS:
        return None
    labels, most = sorted(involved), max(errors.values())

    def cell(given: str, true: str) -> dict[str, Any]:
        count = errors.get((given, true), 0)
        return {
            "true": true,
            "share": count / sum(errors.values()),
            "heat": round(5 * count / most),
            "same": given == true,
        }

    return {"labels": labels, "rows": [(given, [cell(given, true) for true in labels]) for given in labels]}
