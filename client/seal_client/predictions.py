"""A model's output, as a file that the site joins to a dataset by text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from seal_client.errors import SealError
from seal_client.tables import Record, is_data_frame, json_lines

NEEDS_LABELS = "Say which label each column is for, as in labels=model.classes_."


def as_list(values: Any) -> list[Any]:
    if is_data_frame(values):
        return list(values.to_dict("records"))
    return list(values.tolist() if hasattr(values, "tolist") else values)


def predictions_file(outputs: Sequence[Any], labels: Iterable[Any] | None, texts: Sequence[Any]) -> bytes:
    """`outputs` and `texts` have an entry for each row. A text may be a pair."""
    names = None if labels is None else [str(label) for label in as_list(labels)]
    if names and len(set(names)) < len(names):
        raise SealError("Two of the labels are the same. Give each column its own.")
    lines = json_lines(_text(text) | _output(output, names) for text, output in zip(texts, outputs))
    # A text that comes twice needs its prediction once.
    return b"".join(dict.fromkeys(lines.splitlines(keepends=True)))


def _text(text: Any) -> Record:
    return dict(zip(("text", "text_pair"), text)) if isinstance(text, (tuple, list)) else {"text": text}


def _output(output: Any, labels: list[str] | None) -> Record:
    output = output.tolist() if hasattr(output, "tolist") else output
    if output is None:
        return {}
    if isinstance(output, Mapping):
        if "label" in output and "score" in output:
            return {"prediction": output["label"], "confidence": output["score"]}
        own = [str(label) for label in output]
        output, labels = list(output.values()), labels if labels and set(labels) != set(own) else own
    if isinstance(output, float):
        output = [output]
    if not isinstance(output, (list, tuple)):
        return {"prediction": _predicted_label(output, labels)}
    if all(isinstance(each, str) for each in output):
        return {"prediction": list(output)}
    if isinstance(output[0], Mapping):
        return {f"p_{each['label']}": each["score"] for each in output}
    if labels is None:
        raise SealError(NEEDS_LABELS)
    if len(labels) != len(output):
        raise SealError(f"A row has {len(output)} scores, but `labels` has {len(labels)}. {NEEDS_LABELS}")
    return {f"p_{label}": score for label, score in zip(labels, output)}


def _predicted_label(output: Any, labels: list[str] | None) -> Any:
    """A number is a position among the labels, unless the labels are themselves numbers."""
    if labels and type(output) is int and 0 <= output < len(labels) and not all(map(str.isdecimal, labels)):
        return labels[output]
    return output
