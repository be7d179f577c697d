"""The labels' probabilities, from those of the tokens in a language model's reply.

A server lists the likeliest alternatives to each token that the model wrote. Along the written label, each
alternative's share goes to the labels that it could begin, evenly if they are several. So labels that start alike are
told apart at the token where they part. All of it is done on bytes, since a token can end inside a character.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from seal_runner.replies import END_OF_THOUGHT
from seal_runner.textio import encode

_WORD = rb"[A-Za-z0-9\x80-\xff]"
_SPACES = bytes.maketrans(b"_-", b"  ")
_OPENING = b" \t\r\n\"'`*:"
# How far the written label stays ahead of one that the tokens make likelier. Baselines round their probabilities.
_LEAD = 1.01


class Token(NamedTuple):
    """``choices`` has the probability of each token that could have stood here, this one included."""

    text: bytes
    choices: dict[bytes, float]


def parse_tokens(logprobs: Any) -> list[Token]:
    """From a choice's ``logprobs``. Empty if they are absent, list no alternatives, or have a shape of their own."""
    try:
        entries = logprobs["content"]
        if not any(entry["top_logprobs"] for entry in entries):
            return []
        return [
            Token(_bytes_of(entry), {_bytes_of(one): _probability(one) for one in [*entry["top_logprobs"], entry]})
            for entry in entries
        ]
    except (LookupError, TypeError, ValueError, AttributeError):
        return []


def from_reply(tokens: list[Token], reply: str) -> list[Token]:
    """Without the tokens before ``reply``. A server that takes thoughts out of the text may still list their tokens."""
    start = b"".join(token.text for token in tokens).rfind(encode(reply))
    ends = accumulate(len(token.text) for token in tokens)
    return [token for token, end in zip(tokens, ends) if end > start]


def label_probabilities(tokens: Sequence[Token], label: str, labels: Sequence[str]) -> dict[str, float] | None:
    """For a reply that gave ``label``. None if the tokens do not show where it was chosen."""
    text, start = _answer_text(tokens)
    # Servers list the alternatives from before the constraint, which allowed each label only its exact spelling.
    if constrained := re.compile(rb'"label"\s*:\s*"(%s)"' % re.escape(_spell(label))).search(text, start):
        return _follow(tokens, constrained.start(1), label, labels, bytes)
    word = re.compile(b"(?<!%s)%s(?!%s)" % (_WORD, re.escape(_fold(_spell(label))), _WORD))
    places = list(word.finditer(_fold(text), start))
    return _follow(tokens, places[0].start(), label, labels, _fold) if len(places) == 1 else None


def flag_probabilities(tokens: Sequence[Token], labels: Sequence[str]) -> dict[str, float] | None:
    """For a reply such as ``{"joy": true, "fear": false}``: how likely each label's ``true`` was."""
    text, start = _answer_text(tokens)
    scores = {}
    for label in labels:
        found = re.compile(rb'"%s"\s*:\s*(true|false)' % re.escape(_spell(label))).search(text, start)
        if not found:
            return None
        scores[label] = _follow(tokens, found.start(1), found[1].decode(), ("true", "false"), bytes)["true"]
        start = found.end()
    return scores


def _follow(
    tokens: Sequence[Token], start: int, written: str, labels: Sequence[str], fold: Callable[[bytes], bytes]
) -> dict[str, float]:
    """From the byte ``start``, where ``written`` begins. Spellings that ``fold`` makes equal are one label."""
    spellings = {label: fold(_spell(label)) for label in labels}
    scores = dict.fromkeys(labels, 0.0)
    share, so_far, end = 1.0, b"", 0
    for token in tokens:
        end += len(token.text)
        if end <= start:
            continue
        fitting = {choice: _labels_begun(so_far, fold(choice), spellings) for choice in token.choices}
        fitting[token.text] = fitting[token.text] or [written]
        # Tokens that begin no label are left out, as they are when the output is constrained.
        total = sum(p for choice, p in token.choices.items() if fitting[choice])
        for choice, p in token.choices.items():
            for label in fitting[choice] if choice != token.text else ():
                scores[label] += share * p / total / len(fitting[choice])
        share *= token.choices[token.text] / total
        so_far += fold(token.text)[max(0, start - end + len(token.text)) :]
        if len(fitting[token.text]) == 1:
            break
    scores[written] += share
    # What the model wrote is its answer, also where it drew a less likely token or a shared one misled it.
    scores[written] = max(scores[written], *(p * _LEAD for label, p in scores.items() if label != written), 0.0)
    total = sum(scores.values())
    return {label: p / total for label, p in scores.items()}


def _labels_begun(so_far: bytes, choice: bytes, spellings: dict[str, bytes]) -> list[str]:
    """The labels that could be meant if ``choice`` came next."""
    if not choice:  # The end of the reply.
        return [label for label, spelling in spellings.items() if spelling == so_far]
    for text in [so_far + choice] if so_far else [choice, choice.lstrip(_OPENING)]:
        if text.strip() and (begun := [label for label, spelling in spellings.items() if spelling.startswith(text)]):
            return begun
        ended = [
            label
            for label, spelling in spellings.items()
            if len(spelling) >= len(so_far) and text.startswith(spelling) and not re.match(_WORD, text[len(spelling) :])
        ]
        if ended:
            return [max(ended, key=len)]
    return []


def _answer_text(tokens: Sequence[Token]) -> tuple[bytes, int]:
    """The whole reply, and where it goes on after the model's thoughts."""
    text = b"".join(token.text for token in tokens)
    return text, len(text) - len(text.rpartition(END_OF_THOUGHT.encode())[2])


def _spell(label: str) -> bytes:
    return encode(json.dumps(label, ensure_ascii=False)[1:-1])


def _fold(text: bytes) -> bytes:
    """Without case, and of the same length."""
    return text.lower().translate(_SPACES)


def _bytes_of(entry: Any) -> bytes:
    return bytes(entry["bytes"]) if isinstance(entry.get("bytes"), list) else encode(entry["token"])


def _probability(entry: Any) -> float:
    # OpenAI writes -9999 for a token that is very unlikely, and the floor keeps every total above 0.
    return math.exp(min(0.0, max(-50.0, entry["logprob"])))
