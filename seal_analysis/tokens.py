"""The words and phrases that are over-represented in a group of rows."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.keywords import Terms

_LEAST_RATIO = 1.2
_LEAST_LIKELIHOOD = 1.92  # half of G = 3.84, the 5% point for one word alone


@dataclass(frozen=True)
class Token:
    token: str
    rows: int  # in the group
    share: float  # of the group's rows
    overall_rows: int
    overall_share: float
    ratio: float  # share / overall_share


def over_represented(terms: Terms, rows: np.ndarray, top: int = 20) -> list[Token]:
    """Ranked by Dunning's log-likelihood, which favours neither rare words, as a ratio does, nor common ones."""
    total, size = terms.matrix.shape[0], len(rows)
    if not 0 < size < total:
        return []
    found, inside = terms.counts_in(rows)
    overall = terms.row_counts[found]
    # Among so many terms, some rare ones always fall inside the group by chance.
    keep = (inside >= max(2, np.sqrt(size) / 2)) & (inside / size > _LEAST_RATIO * overall / total)
    found, inside, overall = found[keep], inside[keep], overall[keep]
    observed = np.array([inside, size - inside, overall - inside, total - size - overall + inside], dtype=float)
    expected = np.array([overall, total - overall] * 2) * np.array([[size], [size], [total - size], [total - size]])
    likelihood = (observed * np.log(observed.clip(1) * total / expected)).sum(axis=0)
    tokens: list[Token] = []
    shown: list[tuple[set[int], int]] = []
    for index in np.argsort(-likelihood, kind="stable"):
        if likelihood[index] < _LEAST_LIKELIHOOD:
            break
        count, everywhere = int(inside[index]), int(overall[index])
        words = set(terms.parts[found[index]].tolist())
        # “exchange”, “rate” and “exchange rate” in the same rows are one finding.
        if any((words < other or other < words) and 0.75 < count / held < 1.33 for other, held in shown):
            continue
        shown.append((words, count))
        share, overall_share = count / size, everywhere / total
        tokens.append(
            Token(terms.vocabulary[found[index]], count, share, everywhere, overall_share, share / overall_share)
        )
        if len(tokens) == top:
            break
    return tokens
