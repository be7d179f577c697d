"""Pairs of labels that a model mixes up.

Every row of a pair is an error, so its accuracy proves nothing. A pair counts when two things hold: its label is
weak, and that label's errors go to this one answer more than the other labels' errors do.
"""

import numpy as np

from seal_analysis.outcomes import Outcomes


def preferences(outcomes: Outcomes, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (label, predicted)'s count among the `tested` rows (a mask), and Fisher's p-value for the second claim.

    The p-values are corrected for the number of pairs. With two labels an error has nowhere else to go, so they are 0.
    """
    from scipy.stats import hypergeom

    wrong, labels = outcomes.wrong & tested, len(outcomes.labels)
    missed, extra = (outcomes.truth & ~outcomes.predicted)[wrong], (outcomes.predicted & ~outcomes.truth)[wrong]
    counts = (missed.T.astype(np.float32) @ extra.astype(np.float32)).astype(int)
    if labels < 3:
        return counts, np.zeros(counts.shape)
    errors = missed.sum(axis=0)
    # An error cannot land on one of its row's own labels, so such rows say nothing of how often it is a wrong answer.
    could_land = wrong.sum() - outcomes.truth[wrong].sum(axis=0)
    p_values = np.ones(counts.shape)
    label, predicted = np.nonzero(counts)
    drawn = np.minimum(errors[label], could_land[predicted])
    p_values[label, predicted] = hypergeom.sf(
        counts[label, predicted] - 1, could_land[predicted], extra.sum(axis=0)[predicted], drawn
    )
    return counts, (p_values * labels * (labels - 1)).clip(max=1)
