"""How the review of an analysis's candidates stands, and what it says about the model's true score."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.queries.frames import load_outcomes
from analysis.queries.runs import answers_of
from seal_analysis.mislabels.learning import WORTHWHILE, Plan
from seal_analysis.mislabels.true_score import Estimate, estimate_accuracy
from seal_analysis.outcomes import judge_answers
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import Outlook, SelectionDetails, WrongLabels, from_analysis
from seal_runner.metrics import share_right

SOURCE = "mislabels"


def reviews_of(analysis: Analysis) -> QuerySet[Selection]:
    """Newest first."""
    return Selection.objects.filter(from_analysis(analysis.pk), project=analysis.project_id, source=SOURCE)


def review_links(analysis: Analysis) -> list[dict[str, Any]]:
    """The `id` and `name` of the latest queues that were made from its candidates."""
    queues = reviews_of(analysis).filter(queues__isnull=False).values_list("queues", "queues__name")
    return [{"id": pk, "name": name} for pk, name in queues[:5]]


def with_plan(
    details: SelectionDetails, plan: Plan, *, verdicts: int, wrong_labels: WrongLabels | None = None
) -> SelectionDetails:
    """A selection's details, brought up to date with the plan for the rest of its review."""
    outlook = Outlook(
        verdicts=verdicts,
        errors_left=plan.errors_left,
        hit_rate_ahead=plan.hit_rate_ahead,
        worth_stopping=plan.worth_stopping,
        stop_below=WORTHWHILE,
        wrong_labels=wrong_labels,
    )
    return replace(details, due=[None if math.isinf(due) else int(due) for due in plan.due.tolist()], outlook=outlook)


def due_of(selection: Selection) -> np.ndarray:
    return np.array([np.inf if due is None else due for due in selection.info.due or []])


@dataclass(frozen=True)
class Correction:
    """The model's results on some rows, against the file's labels and against today's."""

    name: str
    url: str
    rows: int
    reviewed: int
    errors: int  # against the file's labels
    original: float | None
    corrected: float | None
    labels_fault: int  # of `errors`, those that a corrected label made right
    set_aside: int  # of `errors`, those now ambiguous or excluded
    uncovered: int  # errors that a wrong label had hidden
    errors_reviewed: int

    @property
    def fault_share(self) -> float | None:
        return (self.labels_fault + self.set_aside) / self.errors if self.errors else None


@dataclass(frozen=True)
class TrueScore:
    overall: Correction
    slices: list[Correction]
    estimate: Estimate | None  # of the accuracy, had every row been reviewed
    wrong_labels: WrongLabels | None


@dataclass
class _Results:
    """Masks over all rows."""

    scored_before: np.ndarray
    wrong_before: np.ndarray
    scored_after: np.ndarray
    wrong_after: np.ndarray
    reviewed: np.ndarray
    changed: np.ndarray
    items: np.ndarray  # the item of each reviewed row


def true_score(analysis: Analysis) -> TrueScore:
    """With the gold decisions as they stand now, whether or not the analysis has taken them in."""
    results = _results(analysis)
    groups = analysis.slices.filter(dismissed=False, merged_into=None, problem="")
    slices = [_correction(results, group.name, group.get_absolute_url(), group.rows) for group in groups]
    overall = _correction(results, "All rows", "", slice(None))
    counted, sample = results.scored_before | results.scored_after, _random_rows(analysis, results)
    masks = (results.wrong_before, results.wrong_after, ~results.scored_after, results.reviewed, sample)
    estimate = estimate_accuracy(*(mask[counted] for mask in masks))
    return TrueScore(overall, slices, estimate, _wrong_labels(results, sample))


def count_wrong_labels(analysis: Analysis) -> WrongLabels | None:
    """None until the audit has a verdict on a row that the model gets right, and on one that it gets wrong."""
    if not reviews_of(analysis).exists():
        return None
    results = _results(analysis)
    return _wrong_labels(results, _random_rows(analysis, results))


def _wrong_labels(results: _Results, sample: np.ndarray) -> WrongLabels | None:
    labelled = results.scored_before
    masks = (results.wrong_before, results.changed, ~labelled, results.reviewed, sample)
    if (sound := estimate_accuracy(*(mask[labelled] for mask in masks))) is None:
        return None
    count, low, high = (round((1 - share) * labelled.sum()) for share in (sound.accuracy, sound.high, sound.low))
    return WrongLabels(count, low, high, sound.audited, rough=high > 4 * max(low, 10))


def _results(analysis: Analysis) -> _Results:
    # The stored outcomes are right for every row that no decision has ever touched.
    stored = load_outcomes(analysis)
    nothing = np.zeros(len(stored), dtype=bool)
    masks = (stored.scored, stored.wrong, stored.scored, stored.wrong, nothing, nothing)
    results = _Results(*(mask.copy() for mask in masks), items=np.zeros(len(stored), dtype=int))  # type: ignore[misc]
    decided = GoldDecision.objects.filter(item__project=analysis.project_id).values("item")
    touched = analysis.version.rows.filter(item__in=decided)
    answers = answers_of(analysis.run)
    predicted = answers.has_prediction
    fields = ("position", "item", "labels", "item__gold", "item__gold_status")
    if found := [row for row in touched.values_list(*fields) if predicted[row[0]]]:
        rows, items, given, gold, statuses = map(list, zip(*found, strict=True))
        effective = [before if after is None else after for before, after in zip(given, gold, strict=True)]
        aside = np.isin(statuses, SET_ASIDE)
        before = judge_answers(answers[rows], given, stored.mode)
        after = judge_answers(answers[rows], effective, stored.mode, aside)
        results.scored_before[rows], results.wrong_before[rows] = before.scored, before.wrong
        results.scored_after[rows], results.wrong_after[rows] = after.scored, after.wrong
        results.reviewed[rows], results.items[rows] = [bool(status) for status in statuses], items
        results.changed[rows] = aside | (before.truth != after.truth).any(axis=1)
    return results


def _random_rows(analysis: Analysis, results: _Results) -> np.ndarray:
    """The audits' reviewed rows, one for each text, less those that the ranking has caught up with."""
    first_of_text = np.zeros_like(results.reviewed)
    first_of_text[np.unique(results.items, return_index=True)[1]] = True
    drawn: set[int] = set()
    for review in reviews_of(analysis).filter(queues__isnull=False):
        audit = np.array(review.info.audit or [], dtype=int)
        verdicts = review.entries.exclude(item__gold_status="").exclude(item__in=audit.tolist()).count()
        drawn = {*drawn, *audit.tolist()} - {*audit[due_of(review) < verdicts].tolist()}
        # This review took suspects out of the rows that any earlier audit spoke for.
        if verdicts:
            break
    return results.reviewed & first_of_text & np.isin(results.items, list(drawn))


def _correction(results: _Results, name: str, url: str, rows: list[int] | slice) -> Correction:
    def count(mask: np.ndarray) -> int:
        return int(mask[rows].sum())

    def accuracy(wrong: np.ndarray, scored: np.ndarray) -> float | None:
        return share_right(count(scored), count(wrong))

    return Correction(
        name=name,
        url=url,
        rows=count(results.scored_before),
        reviewed=count(results.reviewed),
        errors=count(results.wrong_before),
        original=accuracy(results.wrong_before, results.scored_before),
        corrected=accuracy(results.wrong_after, results.scored_after),
        labels_fault=count(results.wrong_before & results.scored_after & ~results.wrong_after),
        set_aside=count(results.wrong_before & ~results.scored_after),
        uncovered=count(results.scored_before & ~results.wrong_before & results.wrong_after),
        errors_reviewed=count(results.wrong_before & results.reviewed),
    )
