"""What a rule can ask of a row besides its words and meaning: its length, its form, and its metadata."""

import re
from collections.abc import Mapping

import numpy as np

from seal_analysis.cell_numbers import parse_column
from seal_analysis.frame import Frame
from seal_analysis.keywords import tokenize

LENGTH = "length"
OVERLAP = "overlap"
METADATA = "metadata"

# The patterns are fixed, so a stored rule never carries a regular expression.
FORMS: Mapping[str, tuple[str, re.Pattern[str]]] = {
    "negation": ("a negation", re.compile(r"(?i)n(?:['’]t\b|(?<!\wn)(?:ot?|ever|one|othing|obody|either|or)\b)")),
    "question": ("a question mark", re.compile(r"[?？]")),
    "exclamation": ("an exclamation mark", re.compile(r"[!！]")),
    "number": ("a number", re.compile(r"\d")),
    "money": ("a currency sign", re.compile(r"[$€£¥₹]")),
    "capitals": ("a word in capitals", re.compile(r"[A-Z]{4}")),
    "quotation": ("quotation marks", re.compile(r'["“„«]')),
    "ellipsis": ("an ellipsis", re.compile(r"\.\.\.|…")),
    "emoji": ("an emoji", re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]")),
    "link": ("a link", re.compile(r"https?://|www\.")),
}


def has_form(frame: Frame, form: str) -> np.ndarray:
    """Mark the rows whose text holds the pattern that `FORMS` lists under `form`."""
    search = FORMS[form][1].search
    return np.array([search(text) is not None for text in frame.texts], dtype=bool)


def metadata_columns(frame: Frame) -> list[str]:
    """List the names of the metadata columns, in order of first appearance."""
    return list(dict.fromkeys(column for row in frame.metadata for column in row))


def metadata_values(frame: Frame, column: str) -> list[str]:
    """Return each row's cell in `column` as text, which is empty where the row has none."""
    values = (row.get(column) for row in frame.metadata)
    return ["" if value is None else str(value) for value in values] or [""] * len(frame.outcomes)


def measure(frame: Frame, what: str, column: str = "") -> np.ndarray:
    """Return a number (n,) for each row, or NaN where it has none.

    `what` is `LENGTH` for its number of words, `OVERLAP` for the percentage of words that a pair of texts shares, or
    `METADATA` for its cell in `column`.
    """
    if what == LENGTH:
        return frame.terms.lengths.astype(float)
    if what == OVERLAP:
        return np.array([np.nan if isinstance(pair, str) else _overlap(*pair) for pair in frame.inputs])
    return np.array(parse_column(metadata_values(frame, column)))


def _overlap(first: str, second: str) -> int:
    """The Jaccard index of two texts' words, in percent."""
    left, right = set(tokenize(first)), set(tokenize(second))
    return round(100 * len(left & right) / max(len(left | right), 1))
