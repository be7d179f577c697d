"""Pairs of labels that a model mixes up.

Every row of a pair is an error, so its accuracy proves nothing. A pair counts when two things hold: its label is
weak, and that label's errors go to this one answer more than the other labels' errors do.
"""

import numpy as np

from seal_analysis.outcomes import Outcomes


def confusion_tests(outcomes: Outcomes, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each (label, predicted) pair among the `tested` rows (a mask), and test whether it stands out.

    Returns the counts (c, c) and the p-values (c, c) of one-sided Fisher's exact tests that this label's errors go to
    this answer more than other labels' errors do. They are Bonferroni-corrected for the number of pairs. With two
    labels an error has nowhere else to go, so they are 0.
    """
    from scipy.stats import hypergeom

    wrong, label_count = outcomes.wrong & tested, len(outcomes.labels)
    missed = (outcomes.truth & ~outcomes.predicted)[wrong]
    extra = (outcomes.predicted & ~outcomes.truth)[wrong]
    counts = (missed.T.astype(np.float32) @ extra.astype(np.float32)).astype(int)
    if label_count < 3:
        return counts, np.zeros(counts.shape)
    errors = missed.sum(axis=0)
    # An error cannot land on one of its row's own labels, so such rows say nothing of how often it is a wrong answer.
    population = wrong.sum() - outcomes.truth[wrong].sum(axis=0)
    p_values = np.ones(counts.shape)
    label, predicted = np.nonzero(counts)
    draws = np.minimum(errors[label], population[predicted])
    p_values[label, predicted] = hypergeom.sf(
        counts[label, predicted] - 1, population[predicted], extra.sum(axis=0)[predicted], draws
    )
    return counts, (p_values * label_count * (label_count - 1)).clip(max=1)
