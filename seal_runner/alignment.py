"""Put a model's predictions into the suite's labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from seal_runner import nli
from seal_runner.errors import RunError
from seal_runner.mapping import LabelMapping, LabelsUnclear, complete_mapping, map_prediction
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Input, Suite, quote
from seal_runner.validation import check_band

DEFAULT_BAND = (1 / 3, 2 / 3)


class Aligned(NamedTuple):
    """``mapping`` takes each of the model's labels to the suite's; ``notes`` are for the report."""

    predictions: dict[Input, Prediction]
    mapping: dict[str, str | None]
    notes: list[str]


def align(
    suite: Suite,
    predictions: Mapping[Input, Prediction],
    label_map: LabelMapping | None = None,
    neutral_band: tuple[float, float] | None = None,
) -> Aligned:
    """Rename labels, by ``label_map`` or by name where that is certain, and give a binary model its neutral band."""
    if suite.task == QUESTION_ANSWERING:
        return Aligned(dict(predictions), {}, [])
    theirs = list(dict.fromkeys(label for one in predictions.values() for label in one.scores))
    mapping = _mapping(theirs, suite, label_map or {})
    renamed = [f"{label} → {ours or 'left out'}" for label, ours in mapping.items() if label != ours]
    notes = [f"Labels: {', '.join(renamed)}."] if renamed else []
    aligned = dict(predictions)
    if renamed:
        multi_label = suite.multi_label
        aligned = {key: map_prediction(one, mapping, multi_label=multi_label) for key, one in predictions.items()}

    scored = all(one.chosen is None for one in predictions.values())
    never_given = [label for label in suite.labels if label not in mapping.values()]
    binary = scored and len(suite.labels) == 3 and len(never_given) == 1
    if neutral_band and not binary:
        raise RunError("A neutral band needs a suite with three labels, and probabilities for exactly two of them.")
    # The suite's own band is for binary models. One that has a neutral class is judged as it is.
    if binary and (band := neutral_band or suite.neutral_band):
        check_band(band)
        neutral = never_given[0]
        low_label, high_label = (label for label in suite.labels if label != neutral)
        aligned = {key: _with_band(one, low_label, neutral, high_label, band) for key, one in aligned.items()}
        notes.append(f"P({high_label}) between {band[0]:.3g} and {band[1]:.3g} counts as {neutral}.")
    elif scored and never_given:
        hint = " A neutral band (--neutral-band) gives it to the unsure answers." if binary else ""
        notes.append(f"The model never scores {quote(never_given, 200)}.{hint}")
    if not scored and any(test.kind != "mft" for test in suite.tests):
        notes.append("The model gave labels with no probabilities, so each of its answers counts as certain.")
    return Aligned(aligned, mapping, notes)


def _mapping(theirs: list[str], suite: Suite, given: LabelMapping) -> dict[str, str | None]:
    ours = suite.labels
    for label, target in given.items():
        if target is not None and target not in ours:
            raise RunError(
                f"{quote(label)} is mapped to {quote(target)}, and the suite's labels are {quote(ours, 300)}."
            )
    try:
        return complete_mapping(theirs, ours, given)
    except LabelsUnclear as unclear:
        if nli.wants_zero_shot(theirs, has_pairs=not all(isinstance(one, str) for one in suite.inputs())):
            raise RunError(nli.ADVICE) from None
        unknown = unclear.unknown
        raise RunError(
            f"Unknown label from the model: {quote(unknown, 300)}. The suite's labels are {quote(ours, 300)}. "
            f"Say which is which with a label mapping, as in --label-map {quote(f'{unknown[0]}={ours[0]}')}."
        ) from None


def _with_band(prediction: Prediction, below: str, neutral: str, above: str, band: tuple[float, float]) -> Prediction:
    """CheckList's scheme: neutral falls from 1 in the middle of the band to 1/2 at its edges, and is 0 outside."""
    if not any(prediction.scores.values()):
        return prediction
    p = prediction.scores.get(above, 1 - prediction.scores.get(below, 0.0))
    low, high = band
    if not low < p < high:
        return Prediction({below: 1 - p, neutral: 0.0, above: p})
    offset = (p - (low + high) / 2) / (high - low)
    return Prediction({below: max(0.0, -offset), neutral: 1 - abs(offset), above: max(0.0, offset)})
