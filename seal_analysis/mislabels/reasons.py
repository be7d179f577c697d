"""Why a label is in doubt, in words that a reviewer can check against the text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import Evidence, Judge
from seal_analysis.mislabels.ranking import Ranking
from seal_analysis.stop_words import STOP_WORDS

_COUNTED_NEIGHBOURS = 10
_SHOWN_ROWS = 3
_SHOWN_WORDS = 4
_EXCERPT = 240


@dataclass
class Reasons:
    sentences: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # those that drove the suggestion
    similar: list[dict[str, Any]] = field(default_factory=list)  # {"row", "text", "labels"}
    # {"row", "sentence"}: the sentences that give another row's labels, which a blind review may have to hide.
    copies: list[dict[str, Any]] = field(default_factory=list)
    support: list[float] = field(default_factory=list)


def explain(ranking: Ranking, frame: Frame, row: int) -> Reasons:
    """The evidence on one of the ranking's rows, for the suggestion and against it."""
    evidence = ranking.evidence
    assert evidence is not None
    place = int(np.searchsorted(evidence.rows, row))
    change = ranking.suggested[row].astype(int) - evidence.truth[place]
    reasons = Reasons(support=support(ranking, np.array([row]))[0].round(3).tolist())
    said = reasons.sentences
    if evidence.multi:
        said += [f"{_quoted(ranking, [label])} may be missing." for label in np.flatnonzero(change > 0)]
        said += [f"{_quoted(ranking, [label])} may not apply." for label in np.flatnonzero(change < 0)]
    copies = _conflicting_copies(evidence, place)
    for copy in copies[:2]:
        kind = "the same" if evidence.text[copy] == evidence.text[place] else "almost the same"
        theirs = _quoted(ranking, np.flatnonzero(evidence.truth[copy]))
        said.append(f"Row {evidence.rows[copy]} has {kind} text, labelled {theirs}.")
        reasons.copies.append({"row": int(evidence.rows[copy]), "sentence": said[-1]})
    said += [_model_says(ranking, judge, place, change) for judge in evidence.judges if judge.kind == "model"]
    if place in evidence.disputed:
        size, label = evidence.disputed[place]
        said.append(f"It is in a cluster of {size} like rows that the model is sure are {_quoted(ranking, [label])}.")
    similar = copies[:1]
    if evidence.neighbours is not None:
        said += _learners_say(ranking, place, change)
        near = evidence.first[evidence.neighbours.index[evidence.text[place], :_COUNTED_NEIGHBOURS]]
        said.append(_neighbours_say(ranking, near, change))
        similar += [other for other in near.tolist() if other not in similar]
        reasons.words = _driving_words(evidence, frame, place, change)
    for other in evidence.rows[similar[:_SHOWN_ROWS]].tolist():
        text = frame.texts[other]
        excerpt = text if len(text) <= _EXCERPT else text[:_EXCERPT].rstrip() + "…"
        reasons.similar.append({"row": other, "text": excerpt, "labels": frame.outcomes.true_labels(other)})
    return reasons


def support(ranking: Ranking, rows: np.ndarray) -> np.ndarray:
    """(rows, judges): how strongly each judge prefers the suggestion to the given labels."""
    evidence = ranking.evidence
    assert evidence is not None
    places = np.searchsorted(evidence.rows, rows)
    change = ranking.suggested[rows].astype(float) - evidence.truth[places]
    return np.column_stack([(judge.scores[places] * change).sum(axis=1) for judge in evidence.judges])


def _quoted(ranking: Ranking, labels: Iterable[Any]) -> str:
    return " and ".join(f"“{ranking.labels[label]}”" for label in labels) or "with nothing"


def _conflicting_copies(evidence: Evidence, place: int) -> list[int]:
    if not evidence.copy_votes[place].any():
        return []
    text = evidence.text[place]
    near = [] if evidence.near_copies is None else evidence.near_copies[text].indices
    places = np.concatenate([np.flatnonzero(evidence.text == text), np.flatnonzero(np.isin(evidence.text, near))])
    return places[(evidence.truth[places] != evidence.truth[place]).any(axis=1)].tolist()


def _model_says(ranking: Ranking, judge: Judge, place: int, change: np.ndarray) -> str:
    assert judge.probabilities is not None and ranking.evidence is not None
    probabilities = judge.probabilities[place]
    if np.isnan(probabilities).any():
        return f"{judge.name} has no prediction for it."

    def sure(label: Any) -> str:
        share = probabilities[label]
        return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"

    if ranking.evidence.multi:
        chances = " and ".join(f"{_quoted(ranking, [label])} {sure(label)}" for label in np.flatnonzero(change)[:3])
        return f"{judge.name} gives {chances}."
    best = probabilities.argmax()
    if ranking.evidence.truth[place, best]:
        return f"{judge.name} agrees with the label ({sure(best)} sure)."
    return f"{judge.name} says {_quoted(ranking, [best])} ({sure(best)} sure)."


def _learners_say(ranking: Ranking, place: int, change: np.ndarray) -> list[str]:
    evidence = ranking.evidence
    assert evidence is not None
    by_answer: dict[str, list[str]] = {}
    for judge in evidence.judges:
        if judge.kind in ("words", "meaning"):
            scores = judge.scores[place]
            if evidence.multi:
                answer = "the suggestion" if scores @ change > 0 else "the given labels"
            elif evidence.truth[place, scores.argmax()]:
                answer = "the given label"
            else:
                answer = _quoted(ranking, [scores.argmax()])
            by_answer.setdefault(answer, []).append("wording" if judge.kind == "words" else "meaning")
    return [
        f"Going by the other rows, its {' and '.join(parts)} {'fit' if len(parts) > 1 else 'fits'} {answer}."
        for answer, parts in by_answer.items()
    ]


def _neighbours_say(ranking: Ranking, near: np.ndarray, change: np.ndarray) -> str:
    assert ranking.evidence is not None
    counts = ranking.evidence.truth[near].sum(axis=0)
    parts = [
        f"{counts[label] or 'none'} {'have' if counts[label] > 1 else 'has'} {_quoted(ranking, [label])}"
        for label in [*np.flatnonzero(change > 0)[:2], *np.flatnonzero(change < 0)[:2]]
    ]
    return f"Of the {len(near)} most similar rows, {' and '.join(parts)}."


def _driving_words(evidence: Evidence, frame: Frame, place: int, change: np.ndarray) -> list[str]:
    model = evidence.words
    assert model is not None
    held = slice(*model.features.indptr[evidence.text[place] :][:2])
    features = model.features.indices[held]
    pull = model.weights[features] @ change
    chosen: list[str] = []
    for index in np.argsort(-pull)[: 3 * _SHOWN_WORDS]:
        term = frame.terms.vocabulary[model.terms[features[index]]]
        words = set(term.split())
        fresh = not any(words & set(other.split()) for other in chosen)
        if pull[index] > max(0, pull.max() / 4) and fresh and not words <= STOP_WORDS:
            chosen.append(term)
    return chosen[:_SHOWN_WORDS]
