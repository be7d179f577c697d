"""A rule together with how the model does on its rows."""

from dataclasses import dataclass

import numpy as np

from analysis.methods.frame import Frame
from analysis.methods.keywords import distinctive_words, keyword_name
from analysis.methods.slices.rules import AnyOf, Rule, Topic, Within

ALPHA = 0.02


@dataclass(frozen=True)
class Tally:
    rows: int
    errors: int


@dataclass(frozen=True)
class Finding:
    rule: Rule
    source: str  # the kind of candidate that proposed it
    name: str
    keywords: list[str]
    rows: np.ndarray  # every row that the rule takes
    tally: Tally  # over those of them that can be scored. With no labels, "errors" are the least sure predictions
    p_value: float | None
    confirmed: bool
    held_out: Tally | None = None  # for a fitted boundary: the rows it took when it was fitted without them


def make_finding(
    frame: Frame, rule: Rule, source: str, p_value: float | None, confirmed: bool, held_out: Tally | None = None
) -> Finding:
    rows = np.flatnonzero(rule.mask(frame))
    keywords = distinctive_words(frame.terms, rows) if len(rows) else []
    return Finding(
        rule, source, _name(rule, keywords), keywords, rows, tally(frame, rows), p_value, confirmed, held_out
    )


def tally(frame: Frame, rows: np.ndarray) -> Tally:
    return Tally(int(frame.outcomes.usable[rows].sum()), int(frame.outcomes.weak[rows].sum()))


def tested_rows(frame: Frame) -> np.ndarray:
    """A mask of the rows that count as evidence. A model repeats its mistake on a copy, so a text counts once."""
    inputs = frame.inputs
    first = {inputs[row]: row for row in np.flatnonzero(frame.outcomes.usable)[::-1].tolist()}
    mask = np.zeros(len(frame), dtype=bool)
    mask[list(first.values())] = True
    return mask


def _name(rule: Rule, keywords: list[str]) -> str:
    if isinstance(rule, Within):
        return f"{_name(rule.rule, keywords)}; labelled {rule.label}"
    if isinstance(rule, Topic | AnyOf):
        return f"About {keyword_name(keywords)}"
    return rule.describe()
