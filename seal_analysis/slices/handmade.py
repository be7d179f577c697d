"""Slices that a person asks for: from a description, an example, or a rule written out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.keywords import phrase_mask, tokenize
from seal_analysis.slices import columns
from seal_analysis.slices.confusions import confusion_tests
from seal_analysis.slices.findings import ALPHA, Finding, holds_nearly_all, make_finding, tested_rows
from seal_analysis.slices.rules import (
    AnyOf,
    ConfusionRule,
    Form,
    Labelled,
    Metadata,
    Phrase,
    Range,
    Rule,
    Topic,
    Within,
    only_labels,
)
from seal_analysis.slices.strata import label_strata, one_stratum
from seal_analysis.stop_words import STOP_WORDS
from seal_platform.errors import BadInput

# The boundary lies this share of the way from the typical row to the nearest ones, and at least this many standard
# deviations out. The second keeps a description that names no distinct topic from taking a tenth of the file.
BREADTHS = {"narrow": (0.6, 2.6), "normal": (0.45, 2.0), "wide": (0.33, 1.4)}
KINDS = ["phrase", "form", "range", "metadata", "label", "confusion"]
_FEEDBACK_ROWS = 15


def near(frame: Frame, query: np.ndarray, breadth: str = "normal") -> Topic:
    """Build the topic rule that takes the rows near the embedding `query` (d,).

    The query is first moved towards its nearest rows, which is pseudo-relevance feedback (Rocchio, 1971). `breadth` is
    a key of `BREADTHS`. Errors play no part in where the boundary falls, so testing it is fair.
    """
    embeddings = frame.embeddings
    similarity = embeddings @ query
    if similarity.max() - np.median(similarity) < 1e-4:
        raise BadInput("No row is any nearer to that than the others. Try words that occur in the data.")
    feedback_count = int(np.clip(len(embeddings) // 60, 2, _FEEDBACK_ROWS))
    # A short description reads unlike a row, so its nearest rows are asked what it meant.
    feedback = embeddings[np.argsort(-similarity)[:feedback_count]].mean(axis=0) - embeddings.mean(axis=0)
    direction = (query / np.linalg.norm(query) + feedback / max(np.linalg.norm(feedback), 1e-9)).astype(np.float32)
    scores = np.sort(embeddings @ direction)
    typical, nearest = np.median(scores), scores[-feedback_count:].mean()
    least_share, deviation_count = BREADTHS[breadth]
    deviation = typical - np.quantile(scores, 0.16)  # from the far side, which the topic's own rows cannot swell
    margin = np.clip(deviation_count * deviation, least_share * (nearest - typical), 0.9 * (nearest - typical))
    return Topic(tuple(direction.tolist()), float(typical + margin))


def described(frame: Frame, description: str, query: np.ndarray | None, breadth: str = "normal") -> Rule:
    """Build a rule that takes the rows that mean what `description` says, and those that say it word for word.

    `query` (d,) is the description's embedding. Where there can be none, or it is zero, the mean embedding of the rows
    that hold its words stands in for it.
    """
    words = tokenize(description)
    if query is None or query.shape != frame.embeddings.shape[1:] or not query.any():
        masks = [phrase_mask(frame.terms, word) for word in [word for word in words if word not in STOP_WORDS] or words]
        if not np.any(masks):
            raise BadInput(
                f"No row has the main words of “{description}”, and this embedding knows no others. "
                "Try words that occur in the data, or change the embedding to the sentence encoder."
            )
        mean = frame.embeddings.mean(axis=0)
        query = sum((frame.embeddings[mask].mean(axis=0) - mean for mask in masks if mask.any()), np.zeros_like(mean))
    topic, phrase = near(frame, query, breadth), Phrase((" ".join(words),))
    return AnyOf((topic, phrase)) if (phrase.mask(frame) & ~topic.mask(frame)).any() else topic


def in_new_space(frame: Frame, rule: Rule, rows: np.ndarray) -> Rule:
    """Refit the topic in `rule` to the frame's embedding, so that it best matches the row numbers `rows`.

    A topic is a direction in one embedding, and means nothing in another.
    """
    from seal_analysis.slices.topics import principal_space

    space = principal_space(frame.embeddings, np.random.default_rng(0))
    eligible = Labelled((rule.label,)).mask(frame) if isinstance(rule, Within) else np.ones(len(frame), dtype=bool)
    membership = np.isin(np.arange(len(frame)), rows)
    topic = Topic((0.0,) * frame.embeddings.shape[1], 1.0)
    if space and (membership & eligible).any():
        topic = space.fit(membership, eligible)[0]
    if isinstance(rule, AnyOf):
        return AnyOf(tuple(topic if isinstance(part, Topic) else part for part in rule.rules))
    return Within(topic, rule.label) if isinstance(rule, Within) else topic


def evaluate(frame: Frame, rule: Rule, source: str, tried: int = 1, example: int | None = None) -> Finding:
    """Test whether the rule's rows hold more errors than others with the same labels, by `Strata.p_value`.

    A rule about labels is tested against all the other rows. The p-value is multiplied by the number of slices that
    people have `tried` (Bonferroni's correction). The row `example` is usually picked because it is an error, so it is
    left out of the test.
    """
    tested, mask = tested_rows(frame), rule.mask(frame)
    if example is not None:
        tested &= np.array([text != frame.inputs[example] for text in frame.inputs])
    too_wide = holds_nearly_all(frame, rule, np.flatnonzero(mask))
    if isinstance(rule, ConfusionRule):
        mask = Labelled((rule.label,)).mask(frame)
    stratify = one_stratum if only_labels(rule) or isinstance(rule, ConfusionRule) else label_strata
    p_value = stratify(frame.outcomes, tested).p_value(mask)
    if isinstance(rule, ConfusionRule):
        labels = frame.outcomes.labels
        if {rule.label, rule.predicted} <= set(labels):
            # Pairs are picked from the confusion matrix, where any label might have stood out.
            pair = labels.index(rule.label), labels.index(rule.predicted)
            p_value = max(p_value * len(labels), confusion_tests(frame.outcomes, tested)[1][pair])
    p_value = min(float(p_value) * tried, 1.0)
    return make_finding(frame, rule, source=source, p_value=p_value, confirmed=p_value <= ALPHA and not too_wide)


def checked(frame: Frame, spec: Mapping[str, Any]) -> Rule:
    """Build the rule that `spec` writes out, and refuse it if it names a label, form or column that the data lacks.

    The fields of `spec` are assumed to have the right types.
    """
    kind, labels = spec["kind"], frame.outcomes.labels
    if kind == "phrase":
        phrases = dict.fromkeys(" ".join(tokenize(phrase)) for phrase in spec.get("phrases", ()))
        if not any(phrases):
            raise BadInput("Type at least one word for the rows to contain.")
        return Phrase(tuple(filter(None, phrases)))
    if kind == "form":
        return Form(_one_of(spec.get("form"), list(columns.FORMS), "form"))
    if kind == "label":
        return Labelled(tuple(_one_of(label, labels, "label") for label in spec.get("labels") or [None]))
    if kind == "confusion":
        return ConfusionRule(
            _one_of(spec.get("label"), labels, "label"), _one_of(spec.get("predicted"), labels, "label")
        )
    if kind == "metadata":
        if not spec.get("values"):
            raise BadInput("Give at least one value of the column.")
        return Metadata(_one_of(spec.get("column"), columns.metadata_columns(frame), "column"), tuple(spec["values"]))
    low, high, measure = spec.get("low"), spec.get("high"), spec.get("measure", columns.LENGTH)
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds or bounds != sorted(bounds) or not np.isfinite(bounds).all():
        raise BadInput("A range needs a lowest value, a highest value or both, and the lowest must come first.")
    if measure == columns.METADATA:
        column = _one_of(spec.get("column"), columns.metadata_columns(frame), "column")
        if np.isnan(columns.measure(frame, measure, column)).all():
            raise BadInput(f"The column “{column}” holds no numbers. Choose another, or make a rule of its values.")
        return Range(measure, low, high, column)
    return Range(measure, low, high)


def _one_of(value: str | None, choices: Sequence[str], noun: str) -> str:
    """Return `value` if it is one of `choices`, and otherwise refuse it with a message that lists them."""
    if value is not None and value in choices:
        return value
    problem = f"There is no {noun} “{value}”." if value else f"Choose a {noun}."
    listed = ", ".join(choices[:12]) + (", …" if len(choices) > 12 else "")
    raise BadInput(f"{problem} This data has: {listed or 'none'}.")
