"""Combines several people's answers into one set of labels for each item."""

from itertools import pairwise
from typing import Literal

import numpy as np

from annotations.methods.answers import AnswerTable
from annotations.methods.reliability import Votes, class_probabilities
from annotations.methods.verdicts import ASIDE_MARKS

Rule = Literal["any", "at_least", "majority", "unanimous", "weighted"]


def consensus(table: AnswerTable, rule: Rule = "weighted", k: int = 2) -> list[list[str] | None]:
    """Decide the labels of each of `table.items`, most given first, or None where the rule settles nothing.

    The counting rules judge each label on its own, and "none of these" wins when no label does and it passes the same
    test. "at_least" needs `k` votes, and "unanimous" identical answers. For "weighted", see `reliability`.
    No rule settles an item that someone would set aside.
    """
    if not len(table):
        return []
    marks = [index for index, label in enumerate(table.labels) if label in ASIDE_MARKS.values()]
    set_aside = table.votes[:, marks].sum(axis=1)
    return [None if aside else labels for labels, aside in zip(_by_rule(table, rule, k), set_aside, strict=True)]


def _by_rule(table: AnswerTable, rule: Rule, k: int) -> list[list[str] | None]:
    if rule == "weighted":
        return list(_weighted_sets(table) if table.has_sets else _weighted_classes(table))
    answers = table.answers_per_item
    fixed = np.full(len(answers), k if rule == "at_least" else 1)
    needed = {"majority": answers // 2 + 1, "unanimous": answers}.get(rule, fixed)
    empty = _empty_answers(table)
    identical = np.diff(table.value_counts.indptr) == 1
    decided: list[list[str] | None] = []
    for index, votes in enumerate(ranked_votes(table)):
        labels = [label for label, count in votes.items() if count >= needed[index]]
        settled = identical[index] if rule == "unanimous" else labels or empty[index] >= needed[index]
        decided.append(labels if settled else None)
    return decided


def ranked_votes(table: AnswerTable) -> list[dict[str, int]]:
    """Count, for each item, how many people ticked each label, most first. Ties keep the labels' order."""
    votes = table.votes
    starts, labels, counts = votes.indptr.tolist(), votes.indices.tolist(), votes.data.astype(int).tolist()
    return [
        {
            table.labels[labels[entry]]: counts[entry]
            for entry in sorted(range(start, end), key=lambda entry: -counts[entry])
        }
        for start, end in pairwise(starts)
    ]


def _empty_answers(table: AnswerTable) -> np.ndarray:
    """Count the answers "none of these" on each item, as (items,)."""
    return table.value_counts @ (np.diff(table.membership.indptr) == 0).astype(float)


def _weighted_classes(table: AnswerTable) -> list[list[str]]:
    """Choose each item's likeliest answer, where no answer holds several labels."""
    if len(table.items) * len(table.values) > 10_000_000:
        winners = table.value_counts.argmax(axis=1)  # thousands of classes: too few answers on each to weigh people
    else:
        votes = Votes(item=table.item, person=table.person, answer=table.value, class_count=len(table.values))
        winners = class_probabilities(votes).argmax(axis=0)
    return [list(table.values[winner]) for winner in winners]


def _weighted_sets(table: AnswerTable) -> list[list[str]]:
    """Decide each label as a yes or no of its own. Where none wins but most people gave some, the likeliest does."""
    membership = table.membership.tocsc()
    chances: list[dict[str, float]] = [{} for _ in table.items]
    for column, label in enumerate(table.labels):
        ticked = membership[:, [column]].toarray().ravel().astype(np.int64)[table.value]
        yes = class_probabilities(Votes(item=table.item, person=table.person, answer=ticked, class_count=2))[1]
        for item in np.unique(table.item[ticked == 1]).tolist():
            chances[item][label] = yes[item]
    mostly_labelled = _empty_answers(table) * 2 < table.answers_per_item
    decided = []
    for chance, needs_one in zip(chances, mostly_labelled, strict=True):
        ranked = sorted(chance, key=chance.__getitem__, reverse=True)
        decided.append([label for label in ranked if chance[label] > 0.5] or (ranked[:1] if needs_one else []))
    return decided
