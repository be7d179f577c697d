"""The label mapping: which of the data's labels each of a model's labels stands for, and what becomes of its scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Optional, TypeVar

from seal_runner.elementwise import FLOATS, Column, Elementwise
from seal_runner.errors import RunError
from seal_runner.labels import LabelMatch, label_finder, match_labels
from seal_runner.predictions import Prediction

T = TypeVar("T")

LabelMapping = Mapping[str, Optional[str]]
"""From each of a model's labels to one of the data's, or to None to leave it out."""

# Files hold rounded probabilities, so scores that add up to within this of 1 are a whole distribution.
_ROUNDING = 0.02


class LabelsUnclear(RunError):
    """A person must say which label is which. ``match`` is a suggestion, and ``unknown`` the labels in doubt."""

    def __init__(self, match: LabelMatch, unknown: Sequence[str], message: str = "") -> None:
        super().__init__(message or match.explain())
        self.match, self.unknown = match, list(unknown)


def complete_mapping(
    model_labels: Sequence[str], data_labels: Sequence[str], given: LabelMapping, *, may_add: bool = False
) -> dict[str, str | None]:
    """A target for every label of the model: the ``given`` one, else the label that it certainly means.

    With ``may_add``, a class that only the model has keeps its name, provided that all of the data's labels are
    accounted for. Data with no labels always takes the model's. Raises ``LabelsUnclear`` for anything else.
    """
    mapping = {label: given[label] for label in model_labels if label in given}
    rest = [label for label in model_labels if label not in mapping]
    # All together first, since 0 and 1 only mean no and yes as a pair.
    for labels in [rest, *([label] for label in rest)]:
        if (match := match_labels(labels, data_labels)).certain:
            mapping = {**match.mapping, **mapping}
    whole = match_labels(model_labels, data_labels)
    if whole.certain:
        mapping = {**{k: ours for k, ours in whole.mapping.items() if ours not in mapping.values()}, **mapping}
    unknown = [label for label in model_labels if label not in mapping]
    only_adds = may_add and not whole.guessed and set(data_labels) <= set(mapping.values())
    if unknown and data_labels and not only_adds:
        suggestion = {label: given.get(label, whole.mapping[label]) for label in model_labels}
        raise LabelsUnclear(replace(whole, mapping=suggestion), unknown)
    return {label: mapping.get(label, label) for label in model_labels}


def map_answers(
    model_labels: Sequence[str],
    data_labels: Sequence[str],
    given: LabelMapping,
    *,
    strays: Collection[str] = (),
    unused: Collection[str] = (),
    may_add: bool = False,
) -> dict[str, str | None]:
    """``complete_mapping`` for a model that may have answered in words. Its ``strays`` map to nothing unless given.

    ``unused`` are labels of the data that it never answered. It may have other names for those, so it then adds none.
    """
    classes = [label for label in model_labels if label not in strays]
    mapping = complete_mapping(classes, data_labels, given, may_add=may_add and not unused)
    return {label: mapping.get(label, given.get(label)) for label in model_labels}


def respelled(given: LabelMapping, model_labels: Sequence[str]) -> dict[str, str | None]:
    """The same mapping with its keys spelled as the model's labels are. An exact key outranks a near one."""
    find = label_finder(model_labels)
    near = {find(label) or label: target for label, target in given.items()}
    return {**near, **{label: target for label, target in given.items() if label in near}}


def with_old_names(
    given: LabelMapping, model_labels: Sequence[str], data_labels: Sequence[str], former: Mapping[str, str]
) -> dict[str, str | None]:
    """The mapping, where a model's label or a target that is a ``former`` name stands for that label of today."""
    find = label_finder([*data_labels, *former])
    known = {label: former[name] for label in model_labels if former and (name := find(label) or "") in former}
    return {**known, **{label: target and former.get(target, target) for label, target in given.items()}}


def by_todays_names(thresholds: Mapping[str, T], former: Mapping[str, str]) -> dict[str, T]:
    """One that is given under a label's own name outranks one under a ``former`` name."""
    renamed = {former.get(label, label): p for label, p in thresholds.items()}
    return {**renamed, **{label: p for label, p in thresholds.items() if label not in former}}


def map_scores(
    scores: Mapping[str, Column], mapping: LabelMapping, *, multi_label: bool, ops: Elementwise = FLOATS
) -> dict[str, Column]:
    """A model's scores under the data's labels. Labels that no label of the model maps to are absent.

    Where the scores are shares of one whole, merged labels ("4 stars" and "5 stars") add up, and what a left-out label
    had is shared among the others in proportion. If it had everything, they all stay at 0. Independent scores, as in
    a multi-label task or wherever they add up to more than 1, are not rescaled; merged, the strongest counts.
    """
    total = sum(scores.values())
    are_shares = False if multi_label else total <= 1 + _ROUNDING
    mapped: dict[str, Column] = {}
    for label, score in scores.items():
        target = mapping[label]
        if target in mapped:
            mapped[target] = ops.where(are_shares, mapped[target] + score, ops.maximum(mapped[target], score))
        elif target is not None:
            mapped[target] = score
    if all(mapping[label] is not None for label in scores):
        return mapped
    # A pipeline gives only its top scores unless asked, and the labels that it did not name keep their share.
    unnamed = ops.where(total < 1 - _ROUNDING, 1 - total, 0.0)
    remaining = sum(mapped.values()) + unnamed
    divisor = ops.where(are_shares & (remaining > 0), remaining, 1.0)
    return {label: score / divisor for label, score in mapped.items()}


def map_prediction(
    prediction: Prediction, mapping: LabelMapping, *, multi_label: bool, strays: Collection[str] = ()
) -> Prediction:
    """``map_scores`` for one prediction, which may be bare labels. With no label but ``strays``, it ``is_stray``."""
    if prediction.is_stray:
        return prediction
    is_bare = prediction.chosen is not None
    scores = map_scores(prediction.scores, mapping, multi_label=multi_label or is_bare)
    if not scores and (said := [label for label in prediction.chosen or () if label in strays]):
        return Prediction({}, tuple(said))
    return Prediction(scores, tuple(scores) if is_bare or not scores else None)
