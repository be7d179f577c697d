"""Find the slices on which a model is weak, and say which of them cannot be chance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from analysis.methods.frame import Frame
from analysis.methods.slices import rules
from analysis.methods.slices.candidates import fixed_families
from analysis.methods.slices.families import Family
from analysis.methods.slices.findings import ALPHA, Finding, Tally, make_finding, tested_rows
from analysis.methods.slices.scan import evidence_against_average, luckiest_scores, p_value
from analysis.methods.slices.search import FOLDS, Pick, Search
from analysis.methods.slices.topics import Space, cluster_family, principal_space, topic_family

MIN_TESTED = 20
MAX_SLICES = 15
MAX_UNCONFIRMED = 5
MAX_CONFUSIONS = 8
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


@dataclass(frozen=True)
class Discovery:
    findings: list[Finding]  # confirmed first, then by strength; confusion pairs come after the other rules
    tried: int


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


def discover(frame: Frame, dictionary: Dictionary | None = None, seed: int = 0) -> Discovery:
    """Slices with more errors than the rest or, where no row has a label, with more of the least sure predictions.

    If errors fall on rows at random, the chance that anything is confirmed is at most `ALPHA`.
    """
    tested = tested_rows(frame)
    wrong = frame.outcomes.weak & tested
    if tested.sum() < MIN_TESTED or wrong.sum() in (0, tested.sum()):
        return Discovery([], 0)
    dictionary = dictionary or build_dictionary(frame, seed)
    families, space, min_rows = list(dictionary.families), dictionary.space, dictionary.min_rows
    if space and len(frame.clusters):
        families.append(cluster_family(space, frame.clusters, min_rows))
    rng = np.random.default_rng([seed, 1])
    luckiest = luckiest_scores(families, wrong, tested, min_rows, rng)
    folds = rng.permutation(len(frame)) % FOLDS
    findings: list[Finding] = []
    for pick in Search(families, space, wrong, tested, dictionary.label_rows, min_rows, folds).picks():
        findings.append(_judge(frame, pick, tested, luckiest))
        if len(findings) == MAX_SLICES or sum(not finding.confirmed for finding in findings) == MAX_UNCONFIRMED:
            break
    findings += _confusions(frame, tested, families, luckiest)
    return Discovery(sorted(findings, key=lambda finding: not finding.confirmed), sum(map(len, families)))


def _judge(frame: Frame, pick: Pick, tested: np.ndarray, luckiest: np.ndarray) -> Finding:
    p = p_value(pick.score, luckiest)
    confirmed, held_out = p <= ALPHA, None
    if pick.held_out is not None:
        weak = frame.outcomes.weak
        held_out = Tally(int((pick.held_out & tested).sum()), int((pick.held_out & tested & weak).sum()))
        confirmed &= binom.sf(held_out.errors - 1, held_out.rows, weak[tested].mean()) <= _HELD_OUT_ALPHA
    return make_finding(frame, pick.rule, pick.source, p, bool(confirmed), held_out)


def _confusions(frame: Frame, tested: np.ndarray, families: list[Family], luckiest: np.ndarray) -> Iterator[Finding]:
    """Pairs of labels that the model mixes up.

    Every row of a pair is an error, so its accuracy proves nothing. The test is whether this one mistake, with no
    other, makes the label weaker than average. That is never easier than the test of the label itself, which the
    shuffles have already paid for.
    """
    outcomes = frame.outcomes
    if not outcomes.labelled or len(outcomes.labels) < 3:
        return
    wrong = outcomes.wrong & tested
    missed, extra = (outcomes.truth & ~outcomes.predicted)[wrong], (outcomes.predicted & ~outcomes.truth)[wrong]
    counts = missed.T.astype(np.float32) @ extra.astype(np.float32)
    sizes = outcomes.truth[tested].sum(axis=0)[:, None]
    ratios = evidence_against_average(counts, sizes, int(wrong.sum()), int(tested.sum())) * (counts >= 5)
    cost = next(family.cost for family in families if family.source == "label")
    for flat in np.argsort(-ratios, axis=None)[: min(MAX_CONFUSIONS, np.count_nonzero(ratios))]:
        label, predicted = divmod(int(flat), len(outcomes.labels))
        p = p_value(ratios[label, predicted] - cost, luckiest)
        rule = rules.Confusion(outcomes.labels[label], outcomes.labels[predicted])
        yield make_finding(frame, rule, "confusion", p, p <= ALPHA)
