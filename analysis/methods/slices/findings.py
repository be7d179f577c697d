"""A rule together with how the model does on its rows."""

from dataclasses import dataclass

import numpy as np

from analysis.methods.frame import Frame
from analysis.methods.keywords import distinctive_words, keyword_name
from analysis.methods.slices.rules import AnyOf, Labelled, Rule, Topic, Within, parts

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
    rows: np.ndarray  # every row that the rule takes; for a topic, the most typical first
    tally: Tally  # over those of them that can be scored. With no labels, "errors" are the least sure predictions
    p_value: float | None
    confirmed: bool
    held_out: Tally | None = None  # for a fitted boundary: the rows it took when it was fitted without them


@dataclass(frozen=True)
class Discovery:
    findings: list[Finding]  # confirmed first, then by strength; confusion pairs come after the other rules
    tried: int


def make_finding(
    frame: Frame, rule: Rule, source: str, p_value: float | None, confirmed: bool, held_out: Tally | None = None
) -> Finding:
    rows = np.flatnonzero(rule.mask(frame))
    if topic := next((part for part in parts(rule) if isinstance(part, Topic)), None):
        rows = rows[np.argsort(-topic.scores(frame)[rows], kind="stable")]
    among = Labelled((rule.label,)).mask(frame) if isinstance(rule, Within) else None
    keywords = distinctive_words(frame.terms, rows, among=among) if len(rows) else []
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
