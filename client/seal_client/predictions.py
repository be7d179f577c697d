"""A model's output, as a file that the site joins to a dataset by text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from seal_client.errors import SealError
from seal_client.tables import Record, as_list, is_missing, json_lines

NEEDS_LABELS = "Say which label each column is for, as in labels=model.classes_."


def label_names(labels: Any) -> list[str]:
    """From a list, one name, or a model's `id2label` or `label2id`."""
    if isinstance(labels, (set, frozenset)):
        raise SealError("A set has no order. Give the labels as a list.")
    if isinstance(labels, Mapping):
        has_names = all(isinstance(name, str) for name in labels.values())
        by_id = {int(key): name for key, name in labels.items()} if has_names else {n: key for key, n in labels.items()}
        labels = [by_id[number] for number in sorted(by_id)]
    names = [labels] if isinstance(labels, str) else [str(_whole(label)) for label in as_list(labels)]
    if len(set(names)) < len(names):
        raise SealError("Two of the labels are the same. Give each one once.")
    return names


def predictions_file(outputs: Sequence[Any], labels: Any, texts: Sequence[Any]) -> bytes:
    """`outputs` and `texts` have an entry for each row. A text may be a pair."""
    names = None if labels is None else label_names(labels)
    outputs = [output.tolist() if hasattr(output, "tolist") else output for output in outputs]
    records = [_record(output, names) for output in _bare_values(outputs, names)]
    # A pipeline's `top_k` leaves the other labels out.
    zeros = {column: 0.0 for record in records for column in record if column.startswith("p_")}
    lines: dict[Any, Record] = {}
    for text, record in zip(texts, records):
        cells = (
            list(text.values()) if isinstance(text, Mapping) else text if isinstance(text, (tuple, list)) else [text]
        )
        parts = ["" if is_missing(cell) else str(cell) for cell in cells]
        # The site stores no blank text, ignores white space, and needs a repeated text's prediction once.
        if any(words := tuple(" ".join(part.split()) for part in parts)):
            answer = str([round(cell, 5) if isinstance(cell, float) else cell for cell in record.values()])
            line = dict(zip(("text", "text_pair"), parts)) | (record and zeros | record)
            lines.setdefault((words, tuple(record), answer), line)
    return json_lines(lines.values())


def _bare_values(outputs: list[Any], labels: list[str] | None) -> list[Any]:
    """A number by itself is a probability, a label or a label's position. All rows are read in the same way."""
    outputs = [None if is_missing(output) else output for output in outputs]
    values = [output for output in outputs if output is not None]
    if not all(isinstance(value, (int, float)) for value in values):
        return outputs
    if (labels and len(labels) == 1) or not all(float(value).is_integer() for value in values):
        return [None if output is None else [output] for output in outputs]
    seen = {_whole(value) for value in values}
    are_labels = labels is None or all(str(value) in labels for value in seen)
    if labels and all(0 <= value < len(labels) for value in seen):
        if not are_labels:
            return [None if output is None else labels[int(output)] for output in outputs]
        if any(labels[value] != str(value) for value in seen):
            advice = "If they are labels, leave `labels` out. Otherwise give [labels[i] for i in predictions]."
            raise SealError(f"The predictions could be labels, or positions in `labels`. {advice}")
    if not are_labels:
        raise SealError(
            f"The predictions go from {min(seen)} to {max(seen)}, so they are neither `labels` nor positions in it."
        )
    return list(map(_whole, outputs))


def _whole(value: Any) -> Any:
    """pandas turns whole numbers into floats when one is missing."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _record(output: Any, labels: list[str] | None) -> Record:
    if output is None:
        return {}
    if isinstance(output, Mapping):
        if "label" in output and "score" in output:
            return {"prediction": output["label"], "confidence": output["score"]}
        if "labels" in output and "scores" in output:
            return _scores(output["labels"], output["scores"])
        return _scores(_columns(list(output), labels), list(output.values()))
    if not isinstance(output, (list, tuple)) or all(isinstance(each, str) for each in output):
        return {"prediction": output}
    if isinstance(output[0], Mapping):
        return _scores([each["label"] for each in output], [each["score"] for each in output])
    if labels is None:
        raise SealError(NEEDS_LABELS)
    return _scores(labels, output)


def _columns(keys: list[Any], labels: list[str] | None) -> list[str]:
    """`labels` name the columns only of a DataFrame that merely numbers them."""
    if labels and keys == list(range(len(keys))):
        return labels
    own = [str(key) for key in keys]
    if labels and set(labels) != set(own):
        raise SealError(
            f"The predictions name their own labels, such as “{own[0]}”, and `labels` has others. Leave it out."
        )
    return own


def _scores(labels: Sequence[str], scores: Sequence[Any]) -> Record:
    if len(labels) != len(scores):
        raise SealError(f"A row has {len(scores)} scores, but `labels` has {len(labels)}. {NEEDS_LABELS}")
    return {f"p_{label}": _number(label, score) for label, score in zip(labels, scores)}


def _number(label: str, score: Any) -> float:
    try:
        return math.nan if is_missing(score) else float(score)
    except (TypeError, ValueError):
        raise SealError(f"A score of “{label}” is not a number. Give one number for each row and label.") from None
