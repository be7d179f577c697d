"""What the reviews of suspect labels, and their random audits, say about a model's true score."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.models.analyses import Analysis
from analysis.models.runs import RunState
from analysis.queries.batches import batch_for
from analysis.queries.frames import load_outcomes
from analysis.queries.mislabel_reviews import due_of, reviews_of_dataset, reviews_of_version
from analysis.queries.runs import answers_of
from seal_analysis.mislabels.true_score import AccuracyEstimate, estimate_accuracy
from seal_analysis.outcomes import judge_answers
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.selection_details import WrongLabels
from seal_runner.metrics import share_right


@dataclass(frozen=True, kw_only=True)
class CorrectedScore:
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
        """The share of the model's errors that were the labels' fault: corrected, or set aside."""
        return (self.labels_fault + self.set_aside) / self.errors if self.errors else None


@dataclass(frozen=True, kw_only=True)
class TrueScore:
    """How a model's score changes under review: overall, in each slice, and as estimated for a full review."""

    overall: CorrectedScore
    slices: list[CorrectedScore]
    estimate: AccuracyEstimate | None  # of the accuracy, had every row been reviewed
    wrong_labels: WrongLabels | None
    drawn_for: list[str]  # the names of the other runs whose audits the estimate rests on


@dataclass(kw_only=True)
class _RowOutcomes:
    """Masks (n,) of how the model does on each row. "Before" is against the file's labels, "after" against today's."""

    scored_before: np.ndarray
    wrong_before: np.ndarray
    scored_after: np.ndarray
    wrong_after: np.ndarray
    reviewed: np.ndarray
    changed: np.ndarray
    items: np.ndarray  # the item of each reviewed row

    @property
    def strata(self) -> np.ndarray:
        """As an audit for this model sees the rows: 1 is wrong, 0 is right, and -1 cannot be drawn."""
        return np.where(self.scored_before | self.scored_after, self.wrong_before, -1).astype(np.int8)


@dataclass(frozen=True, kw_only=True)
class _Basis:
    """An estimate, with masks (n,) of the rows that count as they are and of those that speak for the rest."""

    reviewed: np.ndarray
    sample: np.ndarray
    # The strata of each analysis that some of the sample was drawn for.
    strata: dict[Analysis, np.ndarray]
    estimate: AccuracyEstimate | None


def true_score(analysis: Analysis) -> TrueScore:
    """Score the model against the gold decisions as they stand now, whether or not the analysis has taken them in."""
    outcomes = _row_outcomes(analysis)
    groups = analysis.slices.filter(dismissed=False, merged_into=None, problem="")
    slices = [_correction(outcomes, group.name, group.get_absolute_url(), group.rows) for group in groups]
    overall = _correction(outcomes, "All rows", "", slice(None))
    basis = _best_basis(analysis, outcomes)
    return TrueScore(
        overall=overall,
        slices=slices,
        estimate=basis.estimate,
        wrong_labels=_wrong_labels(outcomes, basis),
        drawn_for=[each.run.name for each in basis.strata if each != analysis and basis.estimate],
    )


def count_wrong_labels(analysis: Analysis) -> WrongLabels | None:
    """Estimate how many labels a review of every row would change.

    It is None until the audit has a verdict on a row that the model gets right, and on one that it gets wrong.
    """
    if not reviews_of_version(analysis).exists():
        return None
    outcomes = _row_outcomes(analysis)
    return _wrong_labels(outcomes, _best_basis(analysis, outcomes))


def _wrong_labels(outcomes: _RowOutcomes, basis: _Basis) -> WrongLabels | None:
    """Count the wrong labels by estimating the accuracy of the labels themselves, where a changed one is an error."""
    labelled = outcomes.scored_before
    no_row = np.zeros(labelled.sum(), dtype=bool)
    label_accuracy = estimate_accuracy(
        wrong_before=no_row,
        wrong_after=outcomes.changed[labelled],
        left_out=no_row,
        reviewed=basis.reviewed[labelled],
        sample=basis.sample[labelled],
        drawn_by=[each[labelled] for each in basis.strata.values()],
    )
    if label_accuracy is None:
        return None
    shares = (label_accuracy.accuracy, label_accuracy.high, label_accuracy.low)
    # Reviews since the audit may have found more than it expected.
    found = int((outcomes.changed & outcomes.reviewed & labelled).sum())
    count, low, high = (max(found, round((1 - share) * labelled.sum())) for share in shares)
    return WrongLabels(count=count, low=low, high=high, audited=label_accuracy.audited, rough=high > 4 * max(low, 10))


def _row_outcomes(analysis: Analysis) -> _RowOutcomes:
    # The stored outcomes are right for every row that no decision has ever touched.
    stored = load_outcomes(analysis)
    outcomes = _RowOutcomes(
        scored_before=stored.scored.copy(),
        wrong_before=stored.wrong.copy(),
        scored_after=stored.scored.copy(),
        wrong_after=stored.wrong.copy(),
        reviewed=np.zeros(len(stored), dtype=bool),
        changed=np.zeros(len(stored), dtype=bool),
        items=np.zeros(len(stored), dtype=int),
    )
    decided = GoldDecision.objects.filter(item__project=analysis.project_id).values("item")
    touched = analysis.version.rows.filter(item__in=decided)
    answers = answers_of(analysis.run)
    predicted = answers.has_prediction
    fields = ("position", "item", "labels", "item__gold", "item__gold_status")
    if found := [row for row in touched.values_list(*fields) if predicted[row[0]]]:
        rows, items, given, gold, statuses = map(list, zip(*found, strict=True))
        effective = [before if after is None else after for before, after in zip(given, gold, strict=True)]
        aside = np.isin(statuses, SET_ASIDE)
        # A row that was labelled because it was chosen corrects nothing, and says nothing of the others.
        batch = batch_for(analysis.run, load_table(analysis.version)) if analysis.version.unlabelled_count else None
        unfair = batch.left_out[rows] if batch else np.zeros(len(rows), dtype=bool)
        before = judge_answers(answers[rows], given, stored.mode, unfair)
        after = judge_answers(answers[rows], effective, stored.mode, aside | unfair)
        outcomes.scored_before[rows], outcomes.wrong_before[rows] = before.scored, before.wrong
        outcomes.scored_after[rows], outcomes.wrong_after[rows] = after.scored, after.wrong
        outcomes.reviewed[rows], outcomes.items[rows] = [bool(status) for status in statuses], items
        outcomes.changed[rows] = aside | (before.truth != after.truth).any(axis=1)
    return outcomes


def _best_basis(analysis: Analysis, outcomes: _RowOutcomes) -> _Basis:
    """Of the rounds of review, take the one that gives the narrowest interval. On a tie it is the latest."""
    counted = outcomes.scored_before | outcomes.scored_after
    first_of_text = np.zeros_like(outcomes.reviewed)
    first_of_text[np.unique(outcomes.items, return_index=True)[1]] = True
    reviews = list(reviews_of_version(analysis).exclude(queues=None))
    strata = {
        analysis: outcomes.strata,
        **{each: _row_outcomes(each).strata for each in _sharing_audits(analysis, reviews)},
    }
    bases = []
    for drawn, decided_later, drawn_for in _rounds(reviews, {each.pk for each in strata}):
        used = {each: of_rows for each, of_rows in strata.items() if each.pk in drawn_for}
        reviewed = outcomes.reviewed & ~np.isin(outcomes.items, list(decided_later))
        sample = reviewed & first_of_text & np.isin(outcomes.items, list(drawn))
        estimate = estimate_accuracy(
            wrong_before=outcomes.wrong_before[counted],
            wrong_after=outcomes.wrong_after[counted],
            left_out=~outcomes.scored_after[counted],
            reviewed=reviewed[counted],
            sample=sample[counted],
            drawn_by=[each[counted] for each in used.values()],
        )
        bases.append(_Basis(reviewed=reviewed, sample=sample, strata=used, estimate=estimate))
    return min(bases, key=lambda basis: basis.estimate.high - basis.estimate.low if basis.estimate else math.inf)


def _rounds(
    reviews: Sequence[Selection], usable: Container[int | None]
) -> Iterator[tuple[set[int], set[int], set[int | None]]]:
    """Yield the rounds, latest first: the sample's items, those that later rounds decided, and the analyses that drew.

    A round is a review of suspects with the plain audits that follow it. The next such review takes suspects out of
    the rows that its sample spoke for, so the sample is fair only for the file as it stood before that. An audit for
    an analysis that is not `usable` counts as such a review too.
    """
    drawn: set[int] = set()
    decided: set[int] = set()
    later: set[int] = set()
    drawn_for: set[int | None] = set()
    for review in reviews:
        audit = np.array(review.info.audit or [] if review.info.analysis in usable else [], dtype=int)
        own = set(review.entries.exclude(item__gold_status="").values_list("item", flat=True))
        verdicts = len(own - later - set(audit.tolist()))
        # Rows that the ranking has caught up with are suspects like any other.
        overtaken = set(audit[due_of(review) < verdicts].tolist()) if audit.size else set()
        if own.intersection(audit.tolist()) and review.info.analysis not in drawn_for:
            # Another model's audit brings more cells to fill, so the later ones may do better by themselves.
            if drawn_for:
                yield drawn, later - drawn, drawn_for
            drawn_for = {*drawn_for, review.info.analysis}
        drawn = {*drawn, *audit.tolist()} - overtaken
        decided |= own
        if verdicts:
            yield drawn, later - drawn - overtaken, drawn_for
            drawn, later, drawn_for = set(), set(decided), set()
    yield drawn, later - drawn, drawn_for


def _correction(outcomes: _RowOutcomes, name: str, url: str, rows: list[int] | slice) -> CorrectedScore:
    def count(mask: np.ndarray) -> int:
        return int(mask[rows].sum())

    def accuracy(wrong: np.ndarray, scored: np.ndarray) -> float | None:
        return share_right(count(scored), count(wrong))

    return CorrectedScore(
        name=name,
        url=url,
        rows=count(outcomes.scored_before),
        reviewed=count(outcomes.reviewed),
        errors=count(outcomes.wrong_before),
        original=accuracy(outcomes.wrong_before, outcomes.scored_before),
        corrected=accuracy(outcomes.wrong_after, outcomes.scored_after),
        labels_fault=count(outcomes.wrong_before & outcomes.scored_after & ~outcomes.wrong_after),
        set_aside=count(outcomes.wrong_before & ~outcomes.scored_after),
        uncovered=count(outcomes.scored_before & ~outcomes.wrong_before & outcomes.wrong_after),
        errors_reviewed=count(outcomes.wrong_before & outcomes.reviewed),
    )


def why_not_others_audit(analysis: Analysis) -> str:
    """If a random audit was drawn for another run on its dataset, what keeps that from serving this one."""
    reviews = reviews_of_dataset(analysis).exclude(queues=None)
    audits = [each for each in reviews if each.info.audit and each.info.analysis != analysis.pk]
    if not audits:
        return ""
    if analysis.version.dataset.role != DatasetRole.TEST:
        return "this is not a test set, so the model may have been trained on the rows that were audited"
    if not (on_version := [each for each in audits if each.version_id == analysis.run.version_id]):
        return "it was drawn from another version, so some of these rows had no chance to be in it"
    if not (others := _sharing_audits(analysis, on_version)):
        return "that run has been deleted, and its errors decided each row’s chance to be drawn"
    if all(each.run.is_sampled for each in others):
        return "that run answered only a sample, so the other rows had no chance to be in it"
    return ""


def _sharing_audits(analysis: Analysis, reviews: Sequence[Selection]) -> list[Analysis]:
    """The other analyses whose audits, among these reviews of its version, are fair to its model too."""
    ids = {each.info.analysis for each in reviews if each.info.audit and each.info.analysis} - {analysis.pk}
    if not ids or analysis.version.dataset.role != DatasetRole.TEST:
        return []
    others = Analysis.objects.filter(pk__in=ids, run__state=RunState.DONE).select_related(
        "run__project", "run__version"
    )
    return [each for each in others if each.ready]
