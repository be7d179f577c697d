"""Turns the pooled evidence into a fair chance that a label is wrong. None of it changes the order of the rows.

The noise model errs in two ways on real data. It takes a mistake that labellers make every time for a rule, and so
finds too few errors. And it is sure of a few texts that merely mislead every judge at once.
"""

import numpy as np

from seal_analysis.mislabels.evidence import Evidence
from seal_analysis.mislabels.weighing import sigmoid

_MISLEADING_SHARE = 0.05  # of the rows that are disputed although their label is right
_CORROBORATED_SHARE = 0.8  # of the disputed rows, which are wrong when a pretrained judge and similar rows bear it out
# Where errors were missed, the evidence was also too sure of itself. It is scaled by this, from that shift on.
_FLATTEST, _AMPLE_SHIFT = 0.65, 2.0
_MOST_SHIFT = 6.0


def fair_log_odds(log_odds: np.ndarray, rows: np.ndarray, *, disputed: int, fewest_errors: float) -> np.ndarray:
    """Adjust the `log_odds` (m,) so that none passes a ceiling, and `fewest_errors` are expected among `rows`.

    The ceiling is the share of real errors among the rows that look plainly wrong. The rest of those are misleading
    texts, so it is low where the judges dispute many rows and the noise model finds few errors: on clean, hard data.
    """
    from scipy.optimize import brentq

    visible = sigmoid(log_odds[rows]).sum() + 0.5
    misleading_per_error = _MISLEADING_SHARE * max(disputed - visible, 0.5) / visible

    def adjusted(shift: float) -> np.ndarray:
        raised = np.interp(shift, [0, _AMPLE_SHIFT], [1, _FLATTEST]) * log_odds + shift
        return -np.logaddexp(np.log1p(misleading_per_error) - raised, np.log(misleading_per_error))

    def shortfall(shift: float) -> float:
        return fewest_errors - sigmoid(adjusted(shift)[rows]).sum()

    if shortfall(0) <= 0:
        return adjusted(0)
    return adjusted(brentq(shortfall, 0, _MOST_SHIFT, xtol=0.01) if shortfall(_MOST_SHIFT) < 0 else _MOST_SHIFT)


def count_systematic_errors(
    text_logits: np.ndarray, evidence: Evidence, rows: np.ndarray, corroboration: float
) -> float:
    """Estimate the wrong labels among `rows` (a mask), those that look like a rule included. Each row has one label.

    It is half of what confident learning (Northcutt, Jiang and Chuang, 2021) counts, which on clean but hard data is
    too many. As `corroboration` goes from 0 to 1, it rises to most of the disputed rows.
    """
    from scipy.special import softmax

    given, probabilities = evidence.given, softmax(text_logits, axis=1)
    self_confidence = (probabilities * given).sum(axis=0) / given.sum(axis=0).clip(min=1)
    confident = probabilities >= np.where(given.any(axis=0), self_confidence, 1)
    top_label = probabilities.argmax(axis=1)[:, None]
    confident_errors = np.take_along_axis(confident & ~given, top_label, axis=1)[rows].sum()
    # The rows that are confident of no label are taken to hold errors at the same rate.
    counted = confident_errors / max(confident.any(axis=1).mean(), 0.5) / 2
    disputed = ((probabilities * given).sum(axis=1) < 0.5)[rows].sum()
    return float(counted + corroboration * max(_CORROBORATED_SHARE * disputed - counted, 0))
