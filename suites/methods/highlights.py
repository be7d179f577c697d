"""Split a text into the stretches that a reader should notice, and the rest."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

_TOKEN = re.compile(r"\w+(?:['’]\w+)?|\s+|.", re.DOTALL)
# Characters of unchanged text that are kept on each side of a change.
CONTEXT = 90


class Stretch(NamedTuple):
    text: str
    marked: bool


def changed_words(text: str, others: Iterable[str]) -> list[Stretch]:
    """The text, with the words marked that one of the others lacks in that place."""
    tokens = _TOKEN.findall(text)
    marked = [False] * len(tokens)
    for other in map(_TOKEN.findall, others):
        # Most changes are local, and difflib is quadratic, so the common ends are set aside first.
        head = _common_start(tokens, other)
        tail = _common_start(tokens[head:][::-1], other[head:][::-1])
        ours, theirs = tokens[head : len(tokens) - tail], other[head : len(other) - tail]
        for tag, start, end, _, _ in SequenceMatcher(str.isspace, ours, theirs).get_opcodes():
            if tag != "equal":
                marked[head + start : head + end] = [True] * (end - start)
    runs = groupby(zip(tokens, marked, strict=True), key=lambda pair: pair[1])
    return [Stretch("".join(token for token, _ in run), mark) for mark, run in runs]


def filled_words(text: str, words: Iterable[str]) -> list[Stretch]:
    """The text, with the words marked that a template's slots put there."""
    options = "|".join(re.escape(word) for word in sorted(filter(None, words), key=len, reverse=True))
    pieces = re.split(rf"(?<!\w)({options})(?!\w)", text, flags=re.IGNORECASE) if options else [text]
    return [Stretch(piece, position % 2 == 1) for position, piece in enumerate(pieces) if piece]


def shortened(stretches: list[Stretch]) -> list[Stretch]:
    """Cut the middle out of long unmarked stretches, so that a typo can be found in a long review."""
    return [
        Stretch(f"{text[:CONTEXT]} […] {text[-CONTEXT:]}" if not marked and len(text) > 3 * CONTEXT else text, marked)
        for text, marked in stretches
    ]


def _common_start(first: list[str], second: list[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
