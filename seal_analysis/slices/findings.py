"""A rule together with how the model does on its rows."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.keywords import distinctive_words, keyword_name
from seal_analysis.slices.rules import AnyOf, Labelled, Rule, Topic, Within, parts, uses

ALPHA = 0.02
ABOUT = "About "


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

    @property
    def named_by_keywords(self) -> bool:
        """Such a name is a stand-in, which a language model may improve. The others say what the rule is."""
        return uses(self.rule, Topic) and self.name.startswith(ABOUT)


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
        rule, source, _name(frame, rule, keywords), keywords, rows, tally(frame, rows), p_value, confirmed, held_out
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


def _name(frame: Frame, rule: Rule, keywords: list[str]) -> str:
    if isinstance(rule, Within):
        if other := _reads_like(frame, rule):
            return f"Labelled {rule.label} but reads like {other} ({keyword_name(keywords)})"
        return f"{_name(frame, rule.rule, keywords)}; labelled {rule.label}"
    if isinstance(rule, Topic | AnyOf):
        return f"{ABOUT}{keyword_name(keywords)}"
    if isinstance(rule, Labelled) and len(rule.labels) > 3:
        return f"Labelled {rule.labels[0]} or one of {len(rule.labels) - 1} related labels"
    return rule.describe()


def _reads_like(frame: Frame, rule: Within) -> str | None:
    """The label that rules a topic in which `rule.label` is scarce. The mismatch is then the point of the slice."""
    if not isinstance(rule.rule, Topic) or rule.label not in frame.outcomes.labels:
        return None
    truth, own = frame.outcomes.truth, frame.outcomes.labels.index(rule.label)
    shares = truth[rule.rule.mask(frame)].sum(axis=0) / max(rule.rule.mask(frame).sum(), 1)
    scarce = shares[own] < 0.6 * truth[:, own].mean()
    return frame.outcomes.labels[shares.argmax()] if scarce and shares.max() > 0.5 and shares.argmax() != own else None
