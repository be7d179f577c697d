"""The training data has few rows of a label, or few rows like a slice's."""

import numpy as np

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.contrast import Contrast
from seal_analysis.causes.pool import Pool
from seal_analysis.causes.region import region_around
from seal_analysis.causes.significance import Share, counted
from seal_analysis.causes.weakness import Weakness


def scarce_label(weakness: Weakness) -> Cause | None:
    """The errors' label has less than half of the training rows that the other labels usually have."""
    index, counts = weakness.main_class, weakness.pool.truth[weakness.pool.in_training].sum(axis=0)
    label = index if weakness.label is None else weakness.label
    if not weakness.is_whole_class or len(counts) < 3 or (weakness.label is not None and index):
        return None
    others = np.delete(counts, label)
    usual = np.median(others[others > 0]) if others.any() else 0
    if counts[label] >= usual / 2 or not weakness.is_partly_learned:
        return None
    return _cause(f"Training has {counted(counts[label])} {weakness.labelled(index)}, where {usual:,.0f} is usual.")


def outnumbered_label(weakness: Weakness) -> Cause | None:
    """The model takes a whole label for a larger one, as any model that is fitted to such counts tends to."""
    counts = weakness.truth[weakness.pool.in_training].sum(axis=0)
    index, rival = weakness.main_class, np.bincount(weakness.got).argmax()
    if not weakness.is_whole_class or (weakness.got == rival).mean() < 0.5 or counts[index] > counts[rival] / 1.5:
        return None
    # The references miss much of a minority label whatever the model does, so they must share nearly all its errors.
    if weakness.reproduced < 0.7:
        return None
    return _cause(
        f"Training has {counted(counts[index])} {weakness.labelled(index)}, "
        f"against {counts[rival]:,} {weakness.labelled(rival)}, which is what the model mostly answers here."
    )


def scarce_topic(weakness: Weakness, contrast: Contrast) -> Cause | None:
    """Training lacks rows like the errors, and does not have them under other labels."""
    is_deep = contrast.supporting.value < contrast.supporting_here.value / 4
    if not contrast.has_gap or not (weakness.is_partly_learned if is_deep else weakness.is_learned):
        return None
    kind = "" if contrast.is_wide else " like these"
    if weakness.is_one_class:
        kind += f" {weakness.labelled(weakness.main_class)}"
    elif contrast.supporting.hits < len(weakness.alike_in_training):
        kind += " with the same labels"
    return _shortfall(contrast.supporting, contrast.supporting_here, kind)


def unfamiliar_rows(pool: Pool, unsure: np.ndarray) -> Cause | None:
    """With no labels: training has under half its share of rows like those on which the model is `unsure`."""
    region = region_around(pool, pool.positions(unsure))
    trained, here = Share.of(region[pool.in_training]), Share.of(region[~pool.in_training])
    return _shortfall(trained, here, " like these") if here.exceeds(trained, by=here.value / 2) else None


def _shortfall(trained: Share, here: Share, kind: str) -> Cause:
    return _cause(
        f"Training has {counted(trained.hits)}{kind}, "
        f"where the {here.hits:,} here would lead one to expect {here.value * trained.rows:,.0f}."
    )


def _cause(evidence: str) -> Cause:
    return Cause(kind=CauseKind.FEW_EXAMPLES, evidence=evidence)
