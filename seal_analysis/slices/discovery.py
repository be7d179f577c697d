"""Find the labels and the slices on which a model is weak, and say which of them cannot be chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.outcomes import Outcomes
from seal_analysis.slices import rules, sampling
from seal_analysis.slices.candidates import fixed_families
from seal_analysis.slices.confusions import confusion_tests
from seal_analysis.slices.families import Family, smallest_slice
from seal_analysis.slices.findings import (
    ALPHA,
    LABEL_ALPHA,
    Discovery,
    Finding,
    Tally,
    holds_nearly_all,
    make_finding,
    tally,
    tested_rows,
    with_distinct_names,
)
from seal_analysis.slices.scan import Scan, log_likelihood_ratio_against_average, null_max_scores, permutation_p_value
from seal_analysis.slices.search import FOLDS, ChosenRule, Search
from seal_analysis.slices.strata import label_strata
from seal_analysis.slices.topics import Space, cluster_family, principal_space, topic_family
from seal_analysis.slices.weak_labels import WeakLabel, find_weak_labels

MIN_TESTED = 20
MAX_SLICES = 15
MAX_UNCONFIRMED = 5
MAX_CONFUSIONS = 6
_FEWEST_CONFUSED = 5
_HELD_OUT_ALPHA = 0.05
# A label that holds this share of the rows is searched even if it is not weak.
_COMMON_LABEL = 0.2
# The allowance for false alarms within the common labels and within the weak ones, relative to that over all rows.
_COMMON_LABELS_SHARE, _WEAK_LABELS_SHARE = 0.2, 0.4


@dataclass(frozen=True, kw_only=True)
class CandidatePool:
    """Every candidate that can be drawn up before any error is seen."""

    families: list[Family]
    space: Space | None


def build_candidates(frame: Frame, seed: int = 0) -> CandidatePool:
    """List every candidate slice of `frame`, without looking at its errors."""
    rng = np.random.default_rng(seed)
    min_rows = smallest_slice(len(frame))
    families = fixed_families(frame, min_rows)
    space = principal_space(frame.embeddings, rng)
    if space and len(topics := topic_family(space, frame.terms, min_rows, rng)):
        families.append(topics)
    return CandidatePool(families=[replace(family, min_rows=min_rows) for family in families], space=space)


def discover(
    frame: Frame, pool: CandidatePool | None = None, seed: int = 0, *, embeddings_see_predictions: bool = False
) -> Discovery:
    """Find the weak labels, and the slices with more errors than their labels predict.

    Where no row has a label, the least sure predictions stand for errors. If errors depend on nothing but the labels,
    the chance that any slice is confirmed is at most `ALPHA`. Pass a `pool` from `build_candidates` to search the same
    rows several times; by default one is built.

    Set `embeddings_see_predictions` for a layer of the model under test. A "topic" can then mean "predicted positive",
    and those of its rows that are labelled negative are errors by construction. So topics are not tried within labels,
    and must also be clearly worse than all the other rows.
    """
    rng = np.random.default_rng([seed, 1])
    tested, searched = tested_rows(frame), frame
    errors = (frame.outcomes.weak & tested).sum()
    if tested.sum() < MIN_TESTED or errors in (0, tested.sum()):
        return Discovery(findings=[], tried=0)
    weak_labels = find_weak_labels(frame, tested)
    about_labels = [
        make_finding(frame, each.rule, source="label", p_value=each.p_value, confirmed=each.confirmed)
        for each in weak_labels
    ]
    for rule, p_value in _confusions(frame.outcomes, tested, weak_labels):
        confirmed = p_value <= LABEL_ALPHA
        about_labels.append(make_finding(frame, rule, source="confusion", p_value=p_value, confirmed=confirmed))

    if len(frame) > sampling.MAX_ROWS:
        searched = sampling.case_control_sample(frame, tested, rng)
        tested, pool = np.ones(len(searched), dtype=bool), None
    pool = pool or build_candidates(searched, seed)
    label_shares = _labels_to_search(frame.outcomes, weak_labels)
    label_rows = {label: rules.Labelled((label,)).mask(searched) for label in label_shares}
    families = pool.families + [
        family.within(label, label_rows[label], share)
        for family in pool.families
        if not (embeddings_see_predictions and family.source == "topic")
        for label, share in label_shares.items()
    ]
    min_rows = smallest_slice(len(searched))
    if pool.space and len(searched.clusters):
        families.append(replace(cluster_family(pool.space, searched.clusters, min_rows), min_rows=min_rows))

    strata = label_strata(searched.outcomes, tested)
    scans = [Scan.of(family, strata) for family in families if len(family)]
    null_maxima = null_max_scores(scans, strata, rng)
    folds = rng.permutation(len(searched)) % FOLDS
    search = Search(scans=scans, strata=strata, space=pool.space, label_rows=label_rows, folds=folds)
    slices = [
        make_finding(
            frame,
            pick.rule,
            source=pick.source,
            p_value=permutation_p_value(pick.score, null_maxima),
            confirmed=is_confirmed,
            held_out=_held_out_tally(pick, search, frame),
        )
        for is_confirmed, picks in zip((True, False), _confirm_picks(search, null_maxima), strict=True)
        for pick in picks
    ]
    if embeddings_see_predictions:
        slices = [each for each in slices if not rules.uses(each.rule, rules.Topic) or _worse_than_rest(frame, each)]
    # The search saw each text once, and perhaps only a sample, so a rule's width is checked again on all the rows.
    findings = [each for each in [*slices, *about_labels] if not holds_nearly_all(frame, each.rule, each.rows)]
    findings.sort(key=_order)
    return Discovery(findings=with_distinct_names(frame, findings), tried=sum(map(len, families)))


def _order(finding: Finding) -> tuple[bool, bool, float]:
    """Confirmed findings keep their order. Leads follow, the least likely to be chance first, and then their pairs."""
    is_lead = not finding.confirmed
    return is_lead, finding.source == "confusion", is_lead * (finding.p_value or 0)


def _labels_to_search(outcomes: Outcomes, weak_labels: Sequence[WeakLabel]) -> dict[str, float]:
    """Name the labels to search within, each with its part of the allowance for false alarms.

    Choosing them by their errors is fair, since the shuffles leave every label as weak as it is.
    """
    shares = outcomes.truth[outcomes.usable].mean(axis=0)
    common = [outcomes.labels[label] for label in np.argsort(-shares)[:4] if _COMMON_LABEL <= shares[label] < 0.95]
    weak = list(dict.fromkeys(label for each in weak_labels for label in each.rule.labels))
    allowance = {label: _COMMON_LABELS_SHARE / len(common) for label in common}
    return allowance | {label: allowance.get(label, 0) + _WEAK_LABELS_SHARE / len(weak) for label in weak}


def _worse_than_rest(frame: Frame, finding: Finding) -> bool:
    inside, overall = finding.tally, tally(frame, np.arange(len(frame)))
    return bool(log_likelihood_ratio_against_average(inside.errors, inside.rows, overall.errors, overall.rows))


def _confirm_picks(search: Search, null_maxima: np.ndarray) -> tuple[list[ChosenRule], list[ChosenRule]]:
    """Run the search, and return the picks that pass both tests, and the best of the others."""
    confirmed: list[ChosenRule] = []
    unconfirmed: list[ChosenRule] = []
    for pick in search.picks():
        is_confirmed = (
            permutation_p_value(pick.score, null_maxima) <= ALPHA and search.held_out_p_value(pick) <= _HELD_OUT_ALPHA
        )
        (confirmed if is_confirmed else unconfirmed).append(pick)
        if len(confirmed) == MAX_SLICES or len(unconfirmed) == MAX_UNCONFIRMED:
            break
    # A wide slice can win first only because it spans two weak ones. Once those are found, it adds nothing.
    for pick in list(confirmed):
        inside = [other for other in confirmed if other is not pick and pick.mask[other.mask].mean() >= 0.5]
        if inside and permutation_p_value(search.score_given(pick, inside), null_maxima) > ALPHA:
            confirmed.remove(pick)
    return confirmed, unconfirmed


def _held_out_tally(pick: ChosenRule, search: Search, frame: Frame) -> Tally | None:
    """Count a fitted rule's held-out rows and errors, scaled from the searched sample up to the whole frame."""
    if pick.held_out is None:
        return None
    weak = frame.outcomes.weak
    errors = pick.held_out[search.strata.wrong].mean() * weak.sum()
    right = pick.held_out[search.strata.tested & ~search.strata.wrong].mean() * (frame.outcomes.usable & ~weak).sum()
    return Tally(rows=round(errors + right), errors=round(errors))


def _confusions(
    outcomes: Outcomes, tested: np.ndarray, weak_labels: Sequence[WeakLabel]
) -> Iterator[tuple[rules.ConfusionRule, float]]:
    """Yield the commonest confusions of the weak labels, each with the larger of its own and its label's p-value."""
    if not weak_labels or len(outcomes.labels) < 3:
        return
    counts, pair_p_values = confusion_tests(outcomes, tested)
    alone = {each.rule.labels: each.p_value for each in weak_labels}
    p_values = np.maximum(pair_p_values, [[alone.get((label,), 1)] for label in outcomes.labels])
    pairs = np.argwhere((p_values < 1) & (counts >= _FEWEST_CONFUSED)).tolist()
    pairs.sort(key=lambda pair: (p_values[*pair] > LABEL_ALPHA, -counts[*pair]))
    for label, predicted in pairs[:MAX_CONFUSIONS]:
        yield rules.ConfusionRule(outcomes.labels[label], outcomes.labels[predicted]), float(p_values[label, predicted])
