"""Reading a language model's reply: what it said once its thoughts are dropped, and which labels that names."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from seal_runner.labels import label_finder

# A reasoning model spends tokens on thought before its answer, and they count against the same limit.
THINKING_TOKENS = 2000
END_OF_THOUGHT = "</think>"

_FENCE = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)
_ANNOUNCED = re.compile(
    r"(?:^|[.!?]\s)[\W_]*(?:(?:the|my|final)\s+)*(?:answer|labels?|class|classification|category|sentiment)"
    r"(?:[*_]*\s*:|\s+is\b:?)(?P<said>.+)",
    re.IGNORECASE,
)
# Small models copy the tags that the prompt puts around the text.
_TAGGED = re.compile(r"<(\w+)>(?P<said>[^<>]*)</\1>")
_NOTHING = ("none", "no labels", "no label")


def clean_reply(content: Any) -> str:
    """The text of a message's ``content``, without the model's thoughts."""
    if isinstance(content, list):
        # Mistral's reasoning models send chunks, of which only some are the answer.
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    # DeepSeek-R1 and QwQ leave out the opening tag, and a thought that never ends leaves no answer.
    return (content or "").rpartition(END_OF_THOUGHT)[2].partition("<think>")[0].strip()


def read_label(reply: str, labels: Sequence[str]) -> str:
    """The label that a clean reply gives, or else what it said. A label in mid-sentence is no answer."""
    match = _matcher(labels)
    if label := match(reply):
        return label
    if (found := _json_in(reply)) is not None:
        values = _values_of(found)
        return (match(values[0]) or values[0]) if len(values) == 1 else reply
    if label := match(_announced(reply)):
        return label
    alone = {label for line in reply.splitlines() if (label := match(line))}
    return alone.pop() if len(alone) == 1 else reply


def read_labels(reply: str, labels: Sequence[str]) -> list[str]:
    """Every label that a clean reply lists, with any other item as it was said. A reply that lists none is one item."""
    match = _matcher(labels)
    if (found := _json_in(reply)) is not None:
        return [match(value) or value for value in _values_of(found)]
    listed = _untagged(_announced(reply) or reply)
    if listed.strip() == "[]" or (not match(listed) and _matcher(_NOTHING)(listed)):
        return []
    items: list[str] = []
    for line in listed.splitlines():
        # A label may hold a comma itself.
        items += [line] if match(line) else [part.strip() for part in re.split("[,;]", line) if part.strip()]
    return [match(item) or item for item in items] if any(map(match, items)) else [reply]


def _matcher(labels: Sequence[str]) -> Callable[[str], str | None]:
    find = label_finder(labels)
    return lambda said: (find(said.strip()) or find(_untagged(said).strip())) if said.strip() else None


def _untagged(said: str) -> str:
    return found["said"] if (found := _TAGGED.fullmatch(said.strip())) else said


def _announced(reply: str) -> str:
    """What follows "Answer:" or the like on the last line, as a model ends when it reasons aloud."""
    found = _ANNOUNCED.search(reply.rpartition("\n")[2][-500:])
    return found["said"] if found else ""


def _json_in(reply: str) -> dict[str, Any] | list[Any] | None:
    """An object or a list that is the whole reply, its last block of code, or its last line."""
    for text in (reply, *map(str.strip, _FENCE.findall(reply)[-1:]), reply.rpartition("\n")[2]):
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(found, (dict, list)):
            return found
    return None


def _values_of(found: Any) -> list[str]:
    if isinstance(found, dict) and found:
        if all(isinstance(value, bool) for value in found.values()):
            return [label for label, applies in found.items() if applies]
        if keys := [key for key in found if key.lower() in ("label", "labels", "answer") or len(found) == 1]:
            found = found[keys[0]]
    values = found if isinstance(found, list) else [found]
    return [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values]
