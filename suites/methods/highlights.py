"""Split a text into the stretches that a reader should notice, and the rest."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

_TOKEN = re.compile(r"\w+(?:['’]\w+)?|\S")
# Characters of unchanged text that are kept on each side of a change.
CONTEXT = 60
# At worst, difflib looks at every pair of equal words once for each word. Beyond this, their order is not compared.
_MOST_STEPS = 30_000_000


class Stretch(NamedTuple):
    """A run of text, which is either highlighted or not."""

    text: str
    marked: bool


def changed_words(text: str, others: Iterable[str]) -> list[Stretch]:
    """Split `text` into stretches, marking the words that one of the `others` lacks in that place."""
    found = list(_TOKEN.finditer(text))
    tokens = [token[0] for token in found]
    marked = [False] * len(tokens)
    for other in map(_TOKEN.findall, others):
        # Most changes are local, and difflib is quadratic, so the common ends are set aside first.
        head = _common_start(tokens, other)
        tail = _common_start(tokens[head:][::-1], other[head:][::-1])
        ours, theirs = tokens[head : len(tokens) - tail], other[head : len(other) - tail]
        for start, end in _differing(ours, theirs):
            marked[head + start : head + end] = [True] * (end - start)
    edges = [0]
    for is_marked, run in groupby(zip(found, marked, strict=True), key=lambda pair: pair[1]):
        if is_marked:
            spans = [token.span() for token, _ in run]
            edges += [spans[0][0], spans[-1][1]]
    return _alternating([text[start:end] for start, end in pairwise([*edges, len(text)])])


def _differing(ours: list[str], theirs: list[str]) -> list[tuple[int, int]]:
    known = Counter(theirs)
    if len(ours) * sum(known[token] for token in ours) > _MOST_STEPS:
        return [(place, place + 1) for place, token in enumerate(ours) if token not in known]
    steps = SequenceMatcher(None, ours, theirs, autojunk=len(ours) > 1000).get_opcodes()
    return [(start, end) for tag, start, end, _, _ in steps if tag != "equal"]


def filled_words(text: str, words: Iterable[str]) -> list[Stretch]:
    """Split `text` into stretches, marking the `words` that a template's slots put there."""
    options = "|".join(re.escape(word) for word in sorted(filter(None, words), key=len, reverse=True))
    pieces = re.split(rf"(?<!\w)({options})(?!\w)", text, flags=re.IGNORECASE) if options else [text]
    return _alternating(pieces)


def shortened(stretches: list[Stretch]) -> list[Stretch]:
    """Cut long unmarked stretches down to the words beside a change, so that a typo can be found in a long review."""
    short = []
    for position, (text, marked) in enumerate(stretches):
        if not marked and len(text) > 3 * CONTEXT:
            start = text[:CONTEXT].rsplit(" ", 1)[0] if position > 0 or len(stretches) == 1 else ""
            end = text[-CONTEXT:].split(" ", 1)[-1] if position < len(stretches) - 1 or len(stretches) == 1 else ""
            text = " ".join(filter(None, [start, "[…]", end]))
        short.append(Stretch(text, marked))
    return short


def _alternating(pieces: list[str]) -> list[Stretch]:
    """Mark every second piece, starting with an unmarked one."""
    return [Stretch(piece, position % 2 == 1) for position, piece in enumerate(pieces) if piece]


def _common_start(first: list[str], second: list[str]) -> int:
    """Count the tokens with which both lists start."""
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
