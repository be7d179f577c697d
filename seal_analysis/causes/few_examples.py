"""The training data has few rows of a label, or few rows like a slice's."""

from collections import Counter

import numpy as np

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.contrast import Contrast
from seal_analysis.causes.pool import Pool
from seal_analysis.causes.region import region_around
from seal_analysis.causes.significance import Share, counted
from seal_analysis.causes.weakness import Weakness

_FEWEST_HERE = 5


def scarce_labels(weakness: Weakness) -> Cause | None:
    """Most errors have labels with under half of the training rows that the other labels usually have."""
    counts = weakness.pool.truth[weakness.pool.in_training].sum(axis=0)
    # Of a multi-label model's errors, only a label that it missed can be one of which it saw too little.
    labels = weakness.expected if weakness.label is None else np.full((weakness.expected == 0).sum(), weakness.label)
    if len(counts) < 3 or not len(labels):
        return None
    others = np.delete(counts, np.bincount(labels).argmax())
    usual = np.median(others[others > 0]) if others.any() else 0
    scarce = Counter(labels[counts[labels] < usual / 2].tolist())
    if scarce.total() < 0.6 * len(weakness.errors) or not weakness.is_partly_learned:
        return None
    names = weakness.pool.frame.outcomes.labels
    first, *rest = [label for label, errors in scarce.most_common(3) if errors >= max(scarce.values()) / 4]
    more = "".join(f" and {counts[label]:,} labelled {names[label]}" for label in rest)
    return _cause(f"Training has {counted(counts[first])} labelled {names[first]}{more}, where {usual:,.0f} is usual.")


def outnumbered_label(weakness: Weakness) -> Cause | None:
    """The model takes a whole label for a larger one, as any model that is fitted to such counts tends to."""
    counts = weakness.truth[weakness.pool.in_training].sum(axis=0)
    index, rival = weakness.main_class, weakness.main_answer
    if not weakness.is_whole_class or (weakness.got == rival).mean() < 0.5 or counts[index] > counts[rival] / 1.5:
        return None
    if not weakness.is_wholly_learned:
        return None
    return _cause(
        f"Training has {counted(counts[index])} {weakness.labelled(index)}, "
        f"against {counts[rival]:,} {weakness.labelled(rival)}, which is what the model mostly answers here."
    )


def scarce_topic(weakness: Weakness, contrast: Contrast) -> Cause | None:
    """Training lacks rows like the errors, and does not have them under other labels."""
    trained, here = contrast.supporting, contrast.supporting_here
    if not contrast.has_gap or here.hits < _FEWEST_HERE or trained.value > 0.6 * here.value:
        return None
    if not (weakness.is_partly_learned if trained.value < here.value / 4 else weakness.is_learned):
        return None
    label = weakness.labelled(weakness.main_class)
    if contrast.is_wide:
        return _shortfall(trained, here, label)
    if weakness.is_one_class:
        return _shortfall(trained, here, f"like these and {label}")
    all_count = trained.hits == len(weakness.alike_in_training) and here.hits == len(weakness.alike_here)
    return _shortfall(trained, here, "like these" if all_count else "like these, with one of their labels")


def scarce_wording(weakness: Weakness) -> Cause | None:
    """Training has under half its share of rows with the words, the form or the length that the slice asks for."""
    if weakness.worded_alike is None or not weakness.is_partly_learned:
        return None
    trained, here = weakness.pool.shares(weakness.worded_alike)
    return _shortfall(trained, here, "worded like these") if here.exceeds(trained, by=here.value / 2) else None


def unfamiliar_rows(pool: Pool, unsure: np.ndarray) -> Cause | None:
    """With no labels: training has under half its share of rows like those on which the model is `unsure`."""
    trained, here = pool.shares(region_around(pool, pool.positions(unsure)))
    return _shortfall(trained, here, "like these") if here.exceeds(trained, by=here.value / 2) else None


def _shortfall(trained: Share, here: Share, kind: str) -> Cause:
    verb = "is" if trained.hits == 1 else "are"
    return _cause(
        f"Of {counted(trained.rows, 'training row')}, {trained.hits:,} ({trained.value:.1%}) {verb} {kind}; "
        f"here, {here.hits:,} of {here.rows:,} ({here.value:.1%})."
    )


def _cause(evidence: str) -> Cause:
    return Cause(kind=CauseKind.FEW_EXAMPLES, evidence=evidence)
