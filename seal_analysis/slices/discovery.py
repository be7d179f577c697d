"""Find the slices on which a model is weak, and say which of them cannot be chance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.outcomes import Outcomes
from seal_analysis.slices import rules, sampling
from seal_analysis.slices.candidates import fixed_families
from seal_analysis.slices.confusions import preferences
from seal_analysis.slices.families import Family
from seal_analysis.slices.findings import ALPHA, Discovery, Tally, make_finding, tested_rows
from seal_analysis.slices.scan import evidence_against_average, luckiest_scores, p_value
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


@dataclass(frozen=True)
class Dictionary:
    """Every candidate that can be drawn up before any error is seen."""

    families: list[Family]
    space: Space | None
    label_rows: dict[str, np.ndarray]
    min_rows: int


def build_dictionary(frame: Frame, seed: int = 0, *, embeddings_see_predictions: bool = False) -> Dictionary:
    """Set `embeddings_see_predictions` for a layer of the model under test.

    A "topic" can then mean "predicted positive", and those of its rows that are labelled negative are errors by
    construction, so topics are not tried within labels.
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
    return Dictionary(families, space, label_rows, min_rows)


def discover(
    frame: Frame, dictionary: Dictionary | None = None, seed: int = 0, *, embeddings_see_predictions: bool = False
) -> Discovery:
    """Slices with more errors than the rest or, where no row has a label, with more of the least sure predictions.

    If errors fall on rows at random, the chance that anything is confirmed is at most `ALPHA`.
    """
    rng = np.random.default_rng([seed, 1])
    tested, searched = tested_rows(frame), frame
    errors = (frame.outcomes.weak & tested).sum()
    if tested.sum() < MIN_TESTED or errors in (0, tested.sum()):
        return Discovery([], 0)
    if len(frame) > sampling.MAX_ROWS:
        searched = sampling.case_control_sample(frame, tested, rng)
        tested, dictionary = np.ones(len(searched), dtype=bool), None
    wrong = searched.outcomes.weak & tested
    dictionary = dictionary or build_dictionary(searched, seed, embeddings_see_predictions=embeddings_see_predictions)
    families, space, min_rows = list(dictionary.families), dictionary.space, dictionary.min_rows
    if space and len(searched.clusters):
        families.append(cluster_family(space, searched.clusters, min_rows))
    luckiest = luckiest_scores(families, wrong, tested, min_rows, rng)
    folds = rng.permutation(len(searched)) % FOLDS
    search = Search(families, space, wrong, tested, dictionary.label_rows, min_rows, folds)
    confirmed, unconfirmed = _sorted_picks(search, luckiest)
    findings = [
        make_finding(frame, pick.rule, pick.source, p_value(pick.score, luckiest), sure, _held_out(pick, search, frame))
        for sure, picks in ((True, confirmed), (False, unconfirmed))
        for pick in picks
    ]
    for rule, p in _confusions(searched.outcomes, tested, families, luckiest):
        findings.append(make_finding(frame, rule, "confusion", p, p <= ALPHA))
    return Discovery(sorted(findings, key=lambda finding: not finding.confirmed), sum(map(len, families)))


def _sorted_picks(search: Search, luckiest: np.ndarray) -> tuple[list[ChosenRule], list[ChosenRule]]:
    """The confirmed picks, and the best of the others."""
    confirmed: list[ChosenRule] = []
    unconfirmed: list[ChosenRule] = []
    for pick in search.picks():
        sure = p_value(pick.score, luckiest) <= ALPHA and search.held_out_p_value(pick) <= _HELD_OUT_ALPHA
        (confirmed if sure else unconfirmed).append(pick)
        if len(confirmed) == MAX_SLICES or len(unconfirmed) == MAX_UNCONFIRMED:
            break
    # A wide slice can win first only because it spans two weak ones. Once those are found, it adds nothing.
    for pick in list(confirmed):
        inside = [other for other in confirmed if other is not pick and pick.mask[other.mask].mean() >= 0.5]
        if inside and p_value(search.score_given(pick, inside), luckiest) > ALPHA:
            confirmed.remove(pick)
    return confirmed, unconfirmed


def _held_out(pick: ChosenRule, search: Search, frame: Frame) -> Tally | None:
    """On the scale of the whole frame, of which the search may have seen a sample."""
    if pick.held_out is None:
        return None
    weak = frame.outcomes.weak
    errors = pick.held_out[search.wrong].mean() * weak.sum()
    right = pick.held_out[search.tested & ~search.wrong].mean() * (frame.outcomes.usable & ~weak).sum()
    return Tally(round(errors + right), round(errors))


def _confusions(
    outcomes: Outcomes, tested: np.ndarray, families: list[Family], luckiest: np.ndarray
) -> Iterator[tuple[rules.ConfusionRule, float]]:
    """The commonest pairs, with p-values. The shuffles have already paid for testing each label."""
    if not outcomes.labelled or len(outcomes.labels) < 3:
        return
    counts, preferred = preferences(outcomes, tested)
    wrong = outcomes.wrong & tested
    errors, sizes = outcomes.truth[wrong].sum(axis=0), outcomes.truth[tested].sum(axis=0)
    ratios = evidence_against_average(errors, sizes, int(wrong.sum()), int(tested.sum()))
    cost = next(family.cost for family in families if family.source == "label")
    weak = np.array([p_value(ratio - cost, luckiest) for ratio in ratios])
    p_values = np.maximum(preferred, weak[:, None])
    pairs = np.argwhere((p_values < 1) & (counts >= _FEWEST_CONFUSED)).tolist()
    pairs.sort(key=lambda pair: (p_values[*pair] > ALPHA, -counts[*pair]))
    for label, predicted in pairs[:MAX_CONFUSIONS]:
        yield rules.ConfusionRule(outcomes.labels[label], outcomes.labels[predicted]), float(p_values[label, predicted])
