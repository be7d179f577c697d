"""People's answers as arrays: the input of every agreement and consensus method."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True, kw_only=True)
class AnswerTable:
    """One entry of `item`, `person` and `value` for each answer; they index `items`, `people` and `values`.

    A value is a set of labels, so the order of ticking never matters. The empty set is an answer; a skip is absent.
    """

    item: np.ndarray
    person: np.ndarray
    value: np.ndarray
    items: list[Any]
    people: list[Any]
    values: list[frozenset[str]]
    labels: list[str]

    @classmethod
    def of(
        cls, answers: Iterable[tuple[Hashable, Hashable, Iterable[str]]], order: Sequence[str] = ()
    ) -> "AnswerTable":
        """Build a table from (item, person, labels), keeping each person's last answer. `order` sorts the labels."""
        items: dict[Hashable, int] = {}
        people: dict[Hashable, int] = {}
        latest: dict[tuple[int, int], frozenset[str]] = {}
        seen: dict[frozenset[str], frozenset[str]] = {}
        for item, person, labels in answers:
            given = frozenset(labels)
            key = items.setdefault(item, len(items)), people.setdefault(person, len(people))
            latest[key] = seen.setdefault(given, given)
        values: dict[frozenset[str], int] = {}
        value = np.array([values.setdefault(given, len(values)) for given in latest.values()], dtype=np.int64)
        keys = np.array(list(latest), dtype=np.int64).reshape(-1, 2)
        return cls(
            item=keys[:, 0],
            person=keys[:, 1],
            value=value,
            items=list(items),
            people=list(people),
            values=list(values),
            labels=_in_order(set().union(*values), order),
        )

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def membership(self) -> sparse.csr_array:
        """Sparse (values, labels): 1 where the value holds the label."""
        column = {label: index for index, label in enumerate(self.labels)}
        indices = [index for value in self.values for index in sorted(column[label] for label in value)]
        starts = np.cumsum([0, *map(len, self.values)])
        return sparse.csr_array((np.ones(len(indices)), indices, starts), shape=(len(self.values), len(self.labels)))

    @cached_property
    def value_counts(self) -> sparse.csr_array:
        """Sparse (items, values): how many people gave each value."""
        shape = len(self.items), len(self.values)
        return sparse.csr_array((np.ones(len(self)), (self.item, self.value)), shape=shape)

    @cached_property
    def votes(self) -> sparse.csr_array:
        """Sparse (items, labels): how many people ticked each label."""
        return (self.value_counts @ self.membership).sorted_indices()

    @cached_property
    def answers_per_item(self) -> np.ndarray:
        return np.bincount(self.item, minlength=len(self.items))

    @property
    def has_sets(self) -> bool:
        """Whether anyone gave several labels at once."""
        return any(len(value) > 1 for value in self.values)

    def where(self, keep: np.ndarray) -> "AnswerTable":
        """Keep the answers in the mask `keep` (answers,). People and labels keep their indices."""
        items, item = np.unique(self.item[keep], return_inverse=True)
        values, value = np.unique(self.value[keep], return_inverse=True)
        return replace(
            self,
            item=item,
            person=self.person[keep],
            value=value,
            items=[self.items[index] for index in items],
            values=[self.values[index] for index in values],
        )

    def comparable(self) -> "AnswerTable":
        """Keep the items that at least two people answered, since only those say anything about agreement."""
        return self.where(self.answers_per_item[self.item] >= 2)

    def coarsened(self, groups: Mapping[str, str]) -> "AnswerTable":
        """Replace each label by its group. A label with no group stands for itself."""
        merged: dict[frozenset[str], int] = {}
        coarse = (frozenset(groups.get(label) or label for label in value) for value in self.values)
        new_index = np.array([merged.setdefault(value, len(merged)) for value in coarse], dtype=np.int64)
        labels = list(dict.fromkeys(groups.get(label) or label for label in self.labels))
        return replace(self, value=new_index[self.value], values=list(merged), labels=labels)

    def merged(self, label: str, into: str, order: Sequence[str]) -> "AnswerTable":
        """Replace `label` by `into`, which keeps its own place in `order`."""
        table = self.coarsened({label: into})
        return replace(table, labels=_in_order(set(table.labels), order))


def _in_order(labels: set[str], order: Sequence[str]) -> list[str]:
    return [label for label in order if label in labels] + sorted(labels.difference(order))
