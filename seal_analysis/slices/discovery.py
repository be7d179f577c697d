"""Find the slices on which a model is weak, and say which of them cannot be chance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.outcomes import Outcomes
from seal_analysis.slices import rules, sampling
from seal_analysis.slices.candidates import fixed_families
from seal_analysis.slices.confusions import confusion_tests
from seal_analysis.slices.families import Family
from seal_analysis.slices.findings import ALPHA, Discovery, Tally, make_finding, tested_rows
from seal_analysis.slices.scan import log_likelihood_ratio_against_average, null_max_scores, permutation_p_value
from seal_analysis.slices.search import FOLDS, ChosenRule, Search
from seal_analysis.slices.topics import Space, cluster_family, principal_space, topic_family

MIN_TESTED = 20
MAX_SLICES = 15
MAX_UNCONFIRMED = 5
MAX_CONFUSIONS = 6
_FEWEST_CONFUSED = 5
_HELD_OUT_ALPHA = 0.05
# A label must hold this share of the rows for the other candidates to be tried within it.
_COMMON_LABEL = 0.2


@dataclass(frozen=True, kw_only=True)
class CandidatePool:
    """Every candidate that can be drawn up before any error is seen."""

    families: list[Family]
    space: Space | None
    label_rows: dict[str, np.ndarray]  # a mask for each label that a family is cut down to
    min_rows: int  # the smallest slice worth reporting


def build_candidates(frame: Frame, seed: int = 0, *, embeddings_see_predictions: bool = False) -> CandidatePool:
    """List every candidate slice of `frame`, without looking at its errors.

    Set `embeddings_see_predictions` for a layer of the model under test. A "topic" can then mean "predicted positive",
    and those of its rows that are labelled negative are errors by construction, so topics are not tried within labels.
    """
    rng = np.random.default_rng(seed)
    min_rows = max(6, round(np.sqrt(len(frame)) / 5))
    families = fixed_families(frame, min_rows)
    space = principal_space(frame.embeddings, rng)
    if space and len(topics := topic_family(space, frame.terms, min_rows, rng)):
        families.append(topics)
    outcomes = frame.outcomes
    shares = outcomes.truth.mean(axis=0)
    common = [label for label in np.argsort(-shares)[:4] if _COMMON_LABEL <= shares[label] < 0.95]
    label_rows = {outcomes.labels[label]: outcomes.truth[:, label] for label in common}
    skipped = {"label", "topic"} if embeddings_see_predictions else {"label"}
    families += [
        family.within(label, rows, 0.2 / len(label_rows))
        for family in families
        if family.source not in skipped
        for label, rows in label_rows.items()
    ]
    return CandidatePool(families=families, space=space, label_rows=label_rows, min_rows=min_rows)


def discover(
    frame: Frame, pool: CandidatePool | None = None, seed: int = 0, *, embeddings_see_predictions: bool = False
) -> Discovery:
    """Find the slices with more errors than the rest or, where no row has a label, more of the least sure predictions.

    If errors fall on rows at random, the chance that anything is confirmed is at most `ALPHA`. Pass a `pool` from
    `build_candidates` to search the same rows several times; by default one is built.
    """
    rng = np.random.default_rng([seed, 1])
    tested, searched = tested_rows(frame), frame
    errors = (frame.outcomes.weak & tested).sum()
    if tested.sum() < MIN_TESTED or errors in (0, tested.sum()):
        return Discovery(findings=[], tried=0)
    if len(frame) > sampling.MAX_ROWS:
        searched = sampling.case_control_sample(frame, tested, rng)
        tested, pool = np.ones(len(searched), dtype=bool), None
    wrong = searched.outcomes.weak & tested
    pool = pool or build_candidates(searched, seed, embeddings_see_predictions=embeddings_see_predictions)
    families, space, min_rows = list(pool.families), pool.space, pool.min_rows
    if space and len(searched.clusters):
        families.append(cluster_family(space, searched.clusters, min_rows))

    null_maxima = null_max_scores(families, wrong=wrong, tested=tested, min_rows=min_rows, rng=rng)
    folds = rng.permutation(len(searched)) % FOLDS
    search = Search(
        families=families,
        space=space,
        wrong=wrong,
        tested=tested,
        label_rows=pool.label_rows,
        min_rows=min_rows,
        folds=folds,
    )
    confirmed, unconfirmed = _confirm_picks(search, null_maxima)

    findings = [
        make_finding(
            frame,
            pick.rule,
            source=pick.source,
            p_value=permutation_p_value(pick.score, null_maxima),
            confirmed=is_confirmed,
            held_out=_held_out_tally(pick, search, frame),
        )
        for is_confirmed, picks in ((True, confirmed), (False, unconfirmed))
        for pick in picks
    ]
    for rule, p_value in _confusions(searched.outcomes, tested, families, null_maxima):
        findings.append(make_finding(frame, rule, source="confusion", p_value=p_value, confirmed=p_value <= ALPHA))
    findings.sort(key=lambda finding: not finding.confirmed)
    return Discovery(findings=findings, tried=sum(map(len, families)))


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
    errors = pick.held_out[search.wrong].mean() * weak.sum()
    right = pick.held_out[search.tested & ~search.wrong].mean() * (frame.outcomes.usable & ~weak).sum()
    return Tally(rows=round(errors + right), errors=round(errors))


def _confusions(
    outcomes: Outcomes, tested: np.ndarray, families: list[Family], null_maxima: np.ndarray
) -> Iterator[tuple[rules.ConfusionRule, float]]:
    """Yield the commonest confusions of two labels, with p-values. The shuffles already allow for each label."""
    if not outcomes.labelled or len(outcomes.labels) < 3:
        return
    counts, pair_p_values = confusion_tests(outcomes, tested)
    wrong = outcomes.wrong & tested
    errors, label_sizes = outcomes.truth[wrong].sum(axis=0), outcomes.truth[tested].sum(axis=0)
    ratios = log_likelihood_ratio_against_average(errors, label_sizes, int(wrong.sum()), int(tested.sum()))
    penalty = next(family.penalty for family in families if family.source == "label")
    label_p_values = np.array([permutation_p_value(ratio - penalty, null_maxima) for ratio in ratios])
    p_values = np.maximum(pair_p_values, label_p_values[:, None])
    pairs = np.argwhere((p_values < 1) & (counts >= _FEWEST_CONFUSED)).tolist()
    pairs.sort(key=lambda pair: (p_values[*pair] > ALPHA, -counts[*pair]))
    for label, predicted in pairs[:MAX_CONFUSIONS]:
        yield rules.ConfusionRule(outcomes.labels[label], outcomes.labels[predicted]), float(p_values[label, predicted])
