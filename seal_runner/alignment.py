"""Put a model's predictions into the suite's labels."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from seal_runner import nli
from seal_runner.errors import RunError
from seal_runner.labels import namesake
from seal_runner.mapping import LabelMapping, LabelsUnclear, map_answers, map_prediction, respelled, with_old_names
from seal_runner.predictions import Prediction
from seal_runner.strays import OTHER_ANSWERS, describe_strays, find_strays, name_predictions
from seal_runner.suite import QUESTION_ANSWERING, Input, Suite, quote
from seal_runner.validation import check_band

DEFAULT_BAND = (1 / 3, 2 / 3)


class Aligned(NamedTuple):
    """``mapping`` takes each of the model's labels to the suite's; ``notes`` are for the report.

    ``strays`` are the answers that were no label, each with the number of inputs that got it.
    """

    predictions: dict[Input, Prediction]
    mapping: dict[str, str | None]
    notes: list[str]
    strays: dict[str, int]


def align(
    suite: Suite,
    predictions: Mapping[Input, Prediction],
    label_map: LabelMapping | None = None,
    neutral_band: tuple[float, float] | None = None,
    *,
    prompted: bool = False,
) -> Aligned:
    """Rename labels, by ``label_map`` or by name where that is certain, and give a binary model its neutral band.

    A ``prompted`` model was told the labels, so whatever else it says is a stray answer.
    """
    if suite.task == QUESTION_ANSWERING:
        return Aligned(dict(predictions), {}, [], {})
    multi_label, former = suite.multi_label, suite.former_labels
    named, counts = name_predictions(
        list(predictions.values()), suite.labels, multi_label=multi_label, kept=[*former, *(label_map or ())]
    )
    theirs = list(dict.fromkeys(label for one in named for label in one.scores))
    given = with_old_names(respelled(label_map or {}, theirs), theirs, suite.labels, former)
    strays = _strays(counts, theirs, suite.labels, given, answers=len(named), prompted=prompted)
    if OTHER_ANSWERS in given:
        given = {**dict.fromkeys(strays, given[OTHER_ANSWERS]), **given}
    mapping = _mapping(theirs, suite, given, strays)
    strays = {answer: count for answer, count in strays.items() if mapping.get(answer) is None}
    renamed = [f"{label} → {ours or 'left out'}" for label, ours in mapping.items() if label not in (ours, *strays)]
    notes = [f"Labels: {', '.join(renamed)}."] if renamed else []
    if strays:
        notes.append(f"Answers that are no label: {describe_strays(strays)}. --label-map ANSWER=LABEL maps one.")
    if renamed or strays:
        named = [map_prediction(one, mapping, multi_label=multi_label, strays=strays) for one in named]
    aligned = dict(zip(predictions, named))

    answered = [one for key, one in predictions.items() if not aligned[key].is_stray]
    scored = all(one.chosen is None for one in answered) and bool(answered or not strays)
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
    return Aligned(aligned, mapping, notes, strays)


def _strays(
    counts: Mapping[str, int],
    theirs: list[str],
    ours: tuple[str, ...],
    given: LabelMapping,
    *,
    answers: int,
    prompted: bool,
) -> dict[str, int]:
    """A suite cannot gain a label. So once the model has given each of its labels, a further class is a stray too."""
    strays = find_strays(counts, ours, answers=answers, prompted=prompted)
    gives_all = set(ours) <= {*given.values(), *map(namesake(ours), theirs)}
    return {
        answer: count
        for answer, count in find_strays(counts, ours, prompted=True).items()
        # One that is not among theirs has lost its score to a run's mapping already.
        if answer in strays or answer not in theirs or (gives_all and answer not in given)
    }


def _mapping(theirs: list[str], suite: Suite, given: LabelMapping, strays: Collection[str]) -> dict[str, str | None]:
    ours = suite.labels
    for label, target in given.items():
        if target is not None and target not in ours:
            raise RunError(
                f"{quote(label)} is mapped to {quote(target)}, and the suite's labels are {quote(ours, 300)}."
            )
    try:
        return map_answers(theirs, ours, given, strays=strays)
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
