"""The model saw only the start of a slice's texts."""

import numpy as np

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.significance import Share
from seal_analysis.outcomes import Outcomes

_FEWEST_WHOLE = 10


def truncation(outcomes: Outcomes, rows: np.ndarray, truncated: np.ndarray) -> Cause | None:
    """Most errors among `rows` were cut, the slice has more than its share of cut rows, and cut rows do worse."""
    inside = np.isin(np.arange(len(outcomes)), rows)
    wrong, cut, whole = outcomes.wrong, outcomes.scored & truncated, outcomes.scored & ~truncated
    of_errors = Share.of(cut[inside & wrong])
    cut_here, whole_here, all_whole = (Share.of(wrong[part]) for part in (cut & inside, whole & inside, whole))
    if of_errors.value < 0.5 or not cut_here.exceeds(all_whole):
        return None
    # A slice whose whole texts fail nearly as often is weak for another reason.
    fail_alike = whole_here.rows >= _FEWEST_WHOLE and whole_here.value > (cut_here.value + all_whole.value) / 2
    is_mostly_cut = Share.of(cut[inside]).exceeds(Share.of(cut[outcomes.scored & ~inside]))
    if not cut_here.exceeds(whole_here) and (fail_alike or not is_mostly_cut):
        return None
    return Cause(
        kind=CauseKind.TRUNCATION,
        evidence=(
            f"The model saw only the start of {cut_here.rows:,} of these {len(rows):,} texts, and gets {cut_here} of "
            f"those wrong, against {all_whole} of the texts that it read whole."
        ),
        rows=[row for row in outcomes.by_loss.tolist() if inside[row] and wrong[row] and cut[row]],
    )
