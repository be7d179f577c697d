"""Reading an analysis's slices."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.models.slices import Slice, SliceSearch
from analysis.queries.causes import cause_summary
from analysis.queries.frames import load_outcomes
from seal_analysis.clustering import describe_errors
from seal_analysis.slices import rules
from seal_platform.web.tags import count

SLICES = Slice.objects.select_related(
    "analysis__project", "analysis__job", "analysis__run__version__dataset", "analysis__slice_search"
)
SHOW = {"all": "All rows", "errors": "Errors", "typical": "Most typical"}
_HEADLINE_SLICES, _HEADLINE_LABELS = 5, 3


@dataclass(frozen=True)
class Weaknesses:
    """What an analysis confirmed, apart from confusion pairs."""

    slices: list[Slice]
    labels: list[Slice]

    @classmethod
    def among(cls, found: Iterable[Slice]) -> "Weaknesses":
        confirmed = [each for each in found if each.confirmed and not each.only_errors]
        return cls(
            slices=[each for each in confirmed if not each.weak_label],
            labels=[each for each in confirmed if each.weak_label],
        )

    @property
    def label_count(self) -> int:
        return len({label for each in self.labels for label in rules.labels_of(each.definition)})

    @property
    def within_groups(self) -> list[Slice]:
        """The weak labels that are also part of a group of labels that is listed before them."""
        sets = [rules.labels_of(each.definition) for each in self.labels]
        return [each for at, each in enumerate(self.labels) if any(sets[at] < other for other in sets[:at])]

    @property
    def outermost_labels(self) -> list[Slice]:
        inner = self.within_groups
        return [each for each in self.labels if each not in inner]

    def __str__(self) -> str:
        counts = (len(self.slices), "weak slice"), (self.label_count, "weak label")
        return " and ".join(count(number, noun) for number, noun in counts if number) or count(0, "weak slice")


def slices_of(analysis: Analysis) -> QuerySet[Slice]:
    """Most important first, without the dismissed ones, the parts of merged ones and those that were not found."""
    return analysis.slices.filter(dismissed=False, merged_into=None, problem="")


def for_listing(slices: QuerySet[Slice]) -> QuerySet[Slice]:
    """With their causes, so that a long list takes no more queries than a short one."""
    return slices.select_related("explanation__search").defer("explanation__search__neighbours")


def weaknesses(analysis: Analysis) -> Weaknesses:
    return Weaknesses.among(for_listing(slices_of(analysis)).filter(confirmed=True).defer("rows"))


def shelves(analysis: Analysis) -> dict[str, list[Slice]]:
    """The slices as the page lists them: "confirmed", "confusions", "handmade", "leads", "lost" and "dismissed".

    Weak labels are among the "confirmed", and `Weaknesses` parts them from the others.
    """
    found: dict[str, list[Slice]] = {}
    for each in for_listing(analysis.slices.filter(merged_into=None)).defer("rows"):
        shelf = "lost" if each.problem else "handmade" if each.created_by_id else "leads"
        if each.confirmed:
            shelf = "confusions" if each.only_errors else "confirmed"
        found.setdefault("dismissed" if each.dismissed else shelf, []).append(each)
    return found


def search_of(analysis: Analysis) -> SliceSearch | None:
    return getattr(analysis, "slice_search", None)


def rows_of(target: Slice, show: str = "all") -> np.ndarray:
    """Row numbers, worst first unless `show` is "typical"."""
    rows, outcomes = np.array(target.rows, dtype=int), load_outcomes(target.analysis)
    if show == "typical":
        return rows
    rows = rows[np.argsort(-outcomes.loss[rows], kind="stable")]
    return rows[outcomes.weak[rows]] if show == "errors" else rows


def commonest_mistakes(target: Slice) -> list[tuple[str, int]]:
    """Up to three error types in a tester's words, each with its count."""
    outcomes, rows = load_outcomes(target.analysis), rows_of(target, "errors")
    rows = rows[outcomes.wrong[rows]]
    pairs = np.column_stack([outcomes.expected[rows], outcomes.got[rows]])
    _, firsts, counts = np.unique(pairs, axis=0, return_index=True, return_counts=True)
    return [(describe_errors(rows[firsts[[at]]], outcomes), int(counts[at])) for at in np.argsort(-counts)[:3]]


def telling_words(target: Slice) -> list[str]:
    """What to mark in its rows: the phrases of its rule or, for a topic, its keywords."""
    parts = rules.parts(target.definition)
    phrases = [phrase for part in parts if isinstance(part, rules.Phrase) for phrase in part.phrases]
    return phrases + (target.keywords if rules.uses(target.definition, rules.Topic) else [])


def headline(analysis: Analysis) -> dict[str, Any]:
    weak = weaknesses(analysis)
    shown = {"slices": weak.slices[:_HEADLINE_SLICES], "labels": weak.outermost_labels[:_HEADLINE_LABELS]}
    return shown | {"weak": weak, "search": search_of(analysis)}


def summary(analysis: Analysis) -> list[dict[str, Any]]:
    """The `slices` of `seal analyze --json`."""
    return [
        {
            "name": each.name,
            "rows": sorted(each.rows),
            "accuracy": each.accuracy,
            "confirmed": each.confirmed,
            "rule": each.definition.describe(),
            "errors": each.errors,
            "accuracy_interval": each.accuracy_interval,
            "held_out_accuracy": each.held_out_accuracy,
            "share_of_errors": each.share_of_errors,
            "p_value": each.p_value,
            "weak_label": each.weak_label,
            "predicted_errors": each.predicted_errors,
            "causes": cause_summary(each),
        }
        for each in for_listing(slices_of(analysis))
    ]
