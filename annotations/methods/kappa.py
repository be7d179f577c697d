"""Raw agreement, Fleiss's and Cohen's kappa, and the labels that people confuse.

Every function takes a table in which each item has at least two answers (`AnswerTable.comparable`).
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from annotations.methods.alpha import pairs_within_items
from annotations.methods.answers import AnswerTable


def raw_agreement(table: AnswerTable) -> float | None:
    """How often two people gave an item exactly the same answer, averaged over items."""
    if not len(table):
        return None
    answers = table.answers_per_item
    return float(np.mean((table.value_counts.power(2).sum(axis=1) - answers) / (answers * (answers - 1))))


def fleiss_kappa(table: AnswerTable) -> float | None:
    """Fleiss (1971), with each label set as a category. None unless every item has the same number of answers."""
    observed = raw_agreement(table)
    if observed is None or len(table.values) < 2 or np.ptp(table.answers_per_item):
        return None
    chance = float(np.sum((np.bincount(table.value) / len(table)) ** 2))
    return (observed - chance) / (1 - chance)


def cohen_kappas(table: AnswerTable, people: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """people × people: Cohen's kappa (NaN where undefined), and the number of items that both answered.

    For label sets the yes-or-no decisions on all labels are pooled, which for single labels is Cohen's own kappa.
    """
    ticks = table.membership if table.has_sets else sparse.eye_array(len(table.values), format="csr")
    given = np.full((len(people), len(table.items)), -1, dtype=np.int32)
    for row, person in enumerate(people):
        theirs = table.person == person
        given[row, table.item[theirs]] = table.value[theirs]
    kappas = np.full((len(people), len(people)), np.nan)
    shared = np.zeros(kappas.shape, dtype=int)
    for one, other in zip(*np.triu_indices(len(people), 1), strict=True):
        both = (given[one] >= 0) & (given[other] >= 0)
        count = shared[one, other] = shared[other, one] = both.sum()
        if not count:
            continue
        left, right = ticks[given[one, both]], ticks[given[other, both]]
        p, q = left.sum(axis=0) / count, right.sum(axis=0) / count
        if (expected := np.sum(p + q - 2 * p * q)) > 1e-12:
            kappas[one, other] = kappas[other, one] = 1 - abs(left - right).sum() / count / expected
    return kappas, shared


def confused_labels(table: AnswerTable, top: int = 10) -> list[tuple[str, str, int]]:
    """Pairs of labels, with how often one person gave the first and another the second instead; most first."""
    counts, size = table.value_counts, len(table.labels)
    confusion = sparse.csr_array((size, size))
    for left, right in pairs_within_items(table):
        one, other = table.membership[counts.indices[left]], table.membership[counts.indices[right]]
        both = one.multiply(other)
        confusion += (one - both).T @ sparse.diags_array(counts.data[left] * counts.data[right]) @ (other - both)
    upper = sparse.triu(confusion, 1).tocoo()
    worst = np.lexsort((upper.col, upper.row, -upper.data))[:top]
    return [(table.labels[upper.row[at]], table.labels[upper.col[at]], int(upper.data[at])) for at in worst]
