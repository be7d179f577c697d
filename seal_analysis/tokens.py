"""The words and phrases that are over-represented in a group of rows."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.keywords import Terms

_LEAST_RATIO = 1.2
_LEAST_LOG_LIKELIHOOD_RATIO = 1.92  # half of G = 3.84, the 5% point for one word alone


@dataclass(frozen=True, kw_only=True)
class Token:
    """A word or phrase, with how often it occurs in a group and in all rows."""

    token: str
    rows: int  # in the group
    share: float  # of the group's rows
    overall_rows: int
    overall_share: float
    ratio: float  # share / overall_share


def over_represented(terms: Terms, rows: np.ndarray, top: int = 20) -> list[Token]:
    """List the `top` terms that the row numbers `rows` hold more often than the other rows do, stop words aside.

    They are ranked by the log likelihood ratio of Dunning (1993), which favours neither rare words, as a plain ratio
    does, nor common ones.
    """
    total, size = terms.matrix.shape[0], len(rows)
    if not 0 < size < total:
        return []
    found, inside = terms.counts_in(rows)
    overall = terms.row_counts[found]
    # Among so many terms, some rare ones always fall inside the group by chance.
    keep = (inside >= max(2, np.sqrt(size) / 2)) & (inside / size > _LEAST_RATIO * overall / total)
    keep &= terms.is_topical[found]
    found, inside, overall = found[keep], inside[keep], overall[keep]

    # Each term's 2×2 table as a column: in the group with and without the term, then outside it likewise.
    observed = np.array([inside, size - inside, overall - inside, total - size - overall + inside], dtype=float)
    term_margins = np.array([overall, total - overall] * 2)
    group_margins = np.array([[size], [size], [total - size], [total - size]])
    log_likelihood_ratio = (observed * np.log(observed.clip(1) * total / (term_margins * group_margins))).sum(axis=0)

    tokens: list[Token] = []
    shown: list[tuple[set[int], int]] = []
    for index in np.argsort(-log_likelihood_ratio, kind="stable"):
        if log_likelihood_ratio[index] < _LEAST_LOG_LIKELIHOOD_RATIO:
            break
        count, overall_count = int(inside[index]), int(overall[index])
        words = set(terms.parts[found[index]].tolist())
        # “exchange”, “rate” and “exchange rate” in the same rows are one finding.
        if any((words < other or other < words) and 0.75 < count / other_count < 1.33 for other, other_count in shown):
            continue
        shown.append((words, count))
        share, overall_share = count / size, overall_count / total
        tokens.append(
            Token(
                token=terms.vocabulary[found[index]],
                rows=count,
                share=share,
                overall_rows=overall_count,
                overall_share=overall_share,
                ratio=share / overall_share,
            )
        )
        if len(tokens) == top:
            break
    return tokens
