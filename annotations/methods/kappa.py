"""Raw agreement, Fleiss's and Cohen's kappa, and the labels that people confuse.

Every function takes a table in which each item has at least two answers (`AnswerTable.comparable`).
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from annotations.methods.alpha import pairs_within_items
from annotations.methods.answers import AnswerTable


def raw_agreement(table: AnswerTable) -> float | None:
    """Compute how often two people gave an item exactly the same answer, averaged over items."""
    if not len(table):
        return None
    answers = table.answers_per_item
    return float(np.mean((table.value_counts.power(2).sum(axis=1) - answers) / (answers * (answers - 1))))


def fleiss_kappa(table: AnswerTable) -> float | None:
    """Compute the kappa of Fleiss (1971), with each set of labels as a category.

    It is None unless every item has the same number of answers.
    """
    observed = raw_agreement(table)
    if observed is None or len(table.values) < 2 or np.ptp(table.answers_per_item):
        return None
    chance = float(np.sum((np.bincount(table.value) / len(table)) ** 2))
    return (observed - chance) / (1 - chance)


def cohen_kappas(table: AnswerTable, people: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Compute the kappa of Cohen (1960) between every two of `people`, which are indices into `table.people`.

    Returns the kappas, with NaN where one is undefined, and the numbers of items that both answered. Each is (people,
    people). For sets of labels the yes-or-no decisions on all labels are pooled.
    """
    label_matrix = table.membership if table.has_sets else sparse.eye_array(len(table.values), format="csr")
    given = np.full((len(people), len(table.items)), -1, dtype=np.int32)  # value indices, and -1 for no answer
    for row, person in enumerate(people):
        by_person = table.person == person
        given[row, table.item[by_person]] = table.value[by_person]
    kappas = np.full((len(people), len(people)), np.nan)
    shared = np.zeros(kappas.shape, dtype=int)
    for one, other in zip(*np.triu_indices(len(people), 1), strict=True):
        both = (given[one] >= 0) & (given[other] >= 0)
        count = shared[one, other] = shared[other, one] = both.sum()
        if not count:
            continue
        left, right = label_matrix[given[one, both]], label_matrix[given[other, both]]
        left_rates, right_rates = left.sum(axis=0) / count, right.sum(axis=0) / count
        observed_disagreement = abs(left - right).sum() / count
        expected_disagreement = np.sum(left_rates + right_rates - 2 * left_rates * right_rates)
        if expected_disagreement > 1e-12:
            kappas[one, other] = kappas[other, one] = 1 - observed_disagreement / expected_disagreement
    return kappas, shared


def confused_labels(table: AnswerTable, top: int | None = 10) -> list[tuple[str, str, int]]:
    """List the `top` pairs of labels, each with how often one person gave the first and another the second instead."""
    counts, size = table.value_counts, len(table.labels)
    confusion = sparse.csr_array((size, size))
    for left, right in pairs_within_items(table):
        one, other = table.membership[counts.indices[left]], table.membership[counts.indices[right]]
        both = one.multiply(other)
        confusion += (one - both).T @ sparse.diags_array(counts.data[left] * counts.data[right]) @ (other - both)
    upper = sparse.triu(confusion, 1).tocoo()
    worst = np.lexsort((upper.col, upper.row, -upper.data))[:top]
    return [(table.labels[upper.row[index]], table.labels[upper.col[index]], int(upper.data[index])) for index in worst]
