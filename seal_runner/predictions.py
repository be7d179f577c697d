"""A model's answer for one input, and the JSON shapes in which it arrives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from seal_runner.errors import RunError
from seal_runner.suite import Input, count_of, parse_input, quote
from seal_runner.textio import json_lines

_ROUNDING = 0.001  # Files hold rounded probabilities, such as 1.00002.
_NOISE = 0.01  # One text scored in two batches can differ in its last digits.


class Prediction(NamedTuple):
    """``chosen`` is set when the model gave labels with no probabilities; each then scores 1."""

    scores: dict[str, float]
    chosen: tuple[str, ...] | None = None

    @property
    def is_stray(self) -> bool:
        """Whether the mapping found no label in it. ``chosen`` then holds what the model said, and nothing scores."""
        return bool(self.chosen) and not self.scores

    def as_record(self) -> dict[str, Any]:
        """As JSON that ``parse_prediction`` reads back."""
        return {"scores": self.scores} if self.chosen is None else {"labels": list(self.chosen)}


def parse_prediction(raw: Any, where: str) -> Prediction:
    """Read a label, a list of labels, ``{label: p}``, a record of a predictions file, or a pipeline's output."""
    if isinstance(raw, dict):
        if isinstance(raw.get("scores"), dict):
            return _scored(raw["scores"], where)
        if _is_pipeline_entry(raw):
            return _scored({raw["label"]: raw["score"]}, where)
        for key in ("label", "labels", "answer"):
            if _is_label(raw.get(key)) or isinstance(raw.get(key), list):
                return parse_prediction(raw[key], where)
        if "input" not in raw:
            return _scored(raw, where)
    elif _is_label(raw):
        return _chosen([raw])
    elif isinstance(raw, list):
        if all(_is_label(one) for one in raw):
            return _chosen(raw)
        if all(_is_pipeline_entry(one) for one in raw):
            return _scored({one["label"]: one["score"] for one in raw}, where)
    raise RunError(f'{where}: expected "scores": {{label: probability}} or a "label", not {quote(raw)}.')


def read_predictions(text: str, inputs: Sequence[Input], name: str) -> dict[Input, Prediction]:
    """Match JSON Lines to ``inputs`` by their text. Other lines are ignored, and a missing one is refused."""
    wanted = set(inputs)
    found: dict[Input, Prediction] = {}
    for where, record in json_lines(text, name):
        if not isinstance(record, dict) or "input" not in record:
            raise RunError(f'{where}: "input" is missing. Predictions are matched by input, never by position.')
        key = parse_input(record["input"], where)
        if key in wanted:
            prediction = parse_prediction(record, where)
            earlier = found.setdefault(key, prediction)
            if earlier is not prediction and _disagree(earlier, prediction):
                raise RunError(f"{where}: a second, different prediction for {quote(key)}.")
    if len(found) < len(wanted):
        raise RunError(_describe_missing([one for one in inputs if one not in found], len(wanted), name))
    return found


def in_input_order(answers: Any, inputs: Sequence[Input], name: str) -> list[Prediction]:
    """Match a model's answers to the inputs that it was just sent: by input where they echo it, else in order."""
    if not isinstance(answers, list):
        raise RunError(f"{name} must answer with a list of predictions, not {quote(answers)}.")
    if len(answers) != len(inputs):
        raise RunError(f"{name} gave {count_of(len(answers), 'answer')} for {count_of(len(inputs), 'input')}.")
    found = {}
    for sent, answer in zip(inputs, answers):
        key = parse_input(answer["input"], name) if isinstance(answer, dict) and "input" in answer else sent
        found[key] = parse_prediction(answer, f"{name}, on {quote(key, 60)}")
    if missing := [one for one in inputs if one not in found]:
        raise RunError(_describe_missing(missing, len(inputs), name))
    return [found[one] for one in inputs]


def no_and_yes_labels(label: str) -> list[str]:
    """The two labels of a model with one logit, which answers a yes-or-no question."""
    return ["LABEL_0", "LABEL_1"] if label == "LABEL_0" else [f"not {label}", label]


def _describe_missing(missing: list[Input], total: int, name: str) -> str:
    shown = "".join(f"\n  {quote(one, 200)}" for one in missing[:5])
    more = f"\n  and {len(missing) - 5:,} more" if len(missing) > 5 else ""
    return (
        f"{name} is missing a prediction for {len(missing):,} of {count_of(total, 'input')}:{shown}{more}\n"
        "Was it made for another version of the suite? --write-inputs FILE lists every input that is needed."
    )


def _is_label(value: object) -> bool:
    return type(value) in (str, int)


def _is_pipeline_entry(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("label"), str) and "score" in value and "input" not in value


def _chosen(labels: list[Any]) -> Prediction:
    scores = {str(label): 1.0 for label in labels}
    return Prediction(scores, tuple(scores))


def _scored(scores: dict[str, Any], where: str) -> Prediction:
    if not scores:
        raise RunError(f"{where}: the scores are empty.")
    for label, score in scores.items():
        # NaN fails this comparison too.
        if type(score) not in (float, int) or not -_ROUNDING <= score <= 1 + _ROUNDING:
            raise RunError(f"{where}: {quote(label)} scores {quote(score)}. Scores are probabilities, from 0 to 1.")
    return Prediction(scores)


def _disagree(first: Prediction, second: Prediction) -> bool:
    labels = {*first.scores, *second.scores}
    return any(abs(first.scores.get(label, 0) - second.scores.get(label, 0)) > _NOISE for label in labels)
