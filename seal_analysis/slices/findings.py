"""A rule together with how the model does on its rows."""

from dataclasses import dataclass, replace

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.keyword_names import distinct_name, name_from_keywords
from seal_analysis.keywords import distinctive_words
from seal_analysis.outcomes import Outcomes
from seal_analysis.slices.families import MAX_SHARE
from seal_analysis.slices.rules import AnyOf, ConfusionRule, Labelled, Rule, Topic, Within, only_labels, parts, uses
from seal_analysis.slices.strata import label_strata

ALPHA = 0.02  # the chance of confirming any slice when errors depend on nothing but the labels
LABEL_ALPHA = 0.01  # the chance of confirming any weak label when errors fall at random
ABOUT = "About "


@dataclass(frozen=True)
class Tally:
    """The number of scored rows in a group, and of the errors among them."""

    rows: int
    errors: int


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A slice, with its name, its counts and the result of its test."""

    rule: Rule
    source: str  # the kind of candidate that proposed it
    name: str
    keywords: list[str]
    rows: np.ndarray  # every row that the rule takes; for a topic, the most typical first
    tally: Tally  # over those of them that can be scored. With no labels, "errors" are the least sure predictions
    p_value: float | None
    confirmed: bool
    held_out: Tally | None = None  # for a fitted boundary: the rows it took when it was fitted without them
    predicted_errors: float | None = None  # see `errors_predicted`

    @property
    def weak_label(self) -> bool:
        """Whether it is a label or a group of labels, and so was tested against the other labels."""
        return only_labels(self.rule)

    @property
    def named_by_keywords(self) -> bool:
        """Whether the name is only a list of keywords, which a language model may improve."""
        return uses(self.rule, Topic) and self.name.startswith(ABOUT)


@dataclass(frozen=True)
class Discovery:
    """The outcome of one search for slices."""

    findings: list[Finding]  # confirmed slices, weak labels and confusion pairs, each by strength; then the leads
    tried: int  # the number of candidates


def make_finding(
    frame: Frame, rule: Rule, *, source: str, p_value: float | None, confirmed: bool, held_out: Tally | None = None
) -> Finding:
    """Apply `rule` to the frame, and count and name the rows that it takes."""
    rows = np.flatnonzero(rule.mask(frame))
    if topic := next((part for part in parts(rule) if isinstance(part, Topic)), None):
        rows = rows[np.argsort(-topic.scores(frame)[rows], kind="stable")]
    label_rows = Labelled((rule.label,)).mask(frame) if isinstance(rule, Within) else None
    keywords = distinctive_words(frame.terms, rows, background=label_rows) if len(rows) else []
    return Finding(
        rule=rule,
        source=source,
        name=_name(frame, rule, name_from_keywords(frame.terms, rows, keywords)),
        keywords=keywords,
        rows=rows,
        tally=tally(frame, rows),
        p_value=p_value,
        confirmed=confirmed,
        held_out=held_out,
        predicted_errors=errors_predicted(frame.outcomes, rule, rows),
    )


def errors_predicted(outcomes: Outcomes, rule: Rule, rows: np.ndarray) -> float | None:
    """Count the errors that the row numbers `rows` would hold, if they failed like other rows with the same labels.

    It is None where there are no labels, and for a rule that is about labels itself.
    """
    if not outcomes.labelled or only_labels(rule) or uses(rule, ConfusionRule):
        return None
    return label_strata(outcomes, outcomes.usable).predicted_errors(np.isin(np.arange(len(outcomes)), rows))


def holds_nearly_all(frame: Frame, rule: Rule, rows: np.ndarray) -> bool:
    """Whether the row numbers `rows` are nearly all of the rows or, for a rule within a label, of that label's."""
    among = Labelled((rule.label,)).mask(frame) if isinstance(rule, Within) else np.ones(len(frame), dtype=bool)
    return any(counted[rows].sum() > MAX_SHARE * counted.sum() for counted in (among, among & frame.outcomes.usable))


def tally(frame: Frame, rows: np.ndarray) -> Tally:
    """Count the scored rows and the errors among the row numbers `rows`."""
    return Tally(rows=int(frame.outcomes.usable[rows].sum()), errors=int(frame.outcomes.weak[rows].sum()))


def tested_rows(frame: Frame) -> np.ndarray:
    """Mark the rows that tests may count: the first usable row of each text, since a model repeats itself on a copy."""
    inputs = frame.inputs
    first = {inputs[row]: row for row in np.flatnonzero(frame.outcomes.usable)[::-1].tolist()}
    mask = np.zeros(len(frame), dtype=bool)
    mask[list(first.values())] = True
    return mask


def with_distinct_names(frame: Frame, findings: list[Finding]) -> list[Finding]:
    """Where two findings have one name, add to the later one's what sets it apart."""
    named: dict[str, Finding] = {}
    for finding in findings:
        taken = {name: other.rows for name, other in named.items()}
        name = distinct_name(finding.name, frame.terms, finding.rows, finding.keywords, taken)
        named[name.lower()] = replace(finding, name=name)
    return list(named.values())


def _name(frame: Frame, rule: Rule, keywords: str) -> str:
    if isinstance(rule, Within):
        if other := _reads_like(frame, rule):
            return f"Labelled {rule.label} but reads like {other} ({keywords})"
        return f"{_name(frame, rule.rule, keywords)}; labelled {rule.label}"
    if isinstance(rule, Topic | AnyOf):
        return f"{ABOUT}{keywords}"
    if isinstance(rule, Labelled) and len(rule.labels) > 3:
        return f"Labelled {rule.labels[0]} or one of {len(rule.labels) - 1} related labels"
    return rule.describe()


def _reads_like(frame: Frame, rule: Within) -> str | None:
    """Name the label that dominates a topic in which `rule.label` is scarce. The slice is named for that mismatch."""
    if not isinstance(rule.rule, Topic) or rule.label not in frame.outcomes.labels:
        return None
    truth, own = frame.outcomes.truth, frame.outcomes.labels.index(rule.label)
    in_topic = rule.rule.mask(frame)
    shares = truth[in_topic].sum(axis=0) / max(in_topic.sum(), 1)
    scarce = shares[own] < 0.6 * truth[:, own].mean()
    return frame.outcomes.labels[shares.argmax()] if scarce and shares.max() > 0.5 and shares.argmax() != own else None
