"""Why a label is in doubt, in words that a reviewer can check against the text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import Evidence, Judge
from seal_analysis.mislabels.hearing import PRETRAINED
from seal_analysis.mislabels.ranking import Ranking
from seal_analysis.stop_words import STOP_WORDS

_COUNTED_NEIGHBOURS = 10
_SHOWN_ROWS = 3
_SHOWN_WORDS = 4
_EXCERPT_LENGTH = 240


@dataclass(kw_only=True)
class Reasons:
    """The evidence on one row. It is stored as JSON under these field names."""

    sentences: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # those that drove the suggestion
    similar: list[dict[str, Any]] = field(default_factory=list)  # {"row", "text", "labels"}
    # {"row", "sentence"}: the sentences that give another row's labels, which a blind review may have to hide.
    copies: list[dict[str, Any]] = field(default_factory=list)
    support: list[float] = field(default_factory=list)  # for each judge; see `support`


def explain(ranking: Ranking, frame: Frame, row: int) -> Reasons:
    """Put into words the evidence for and against the suggestion on `row`, which must be in `ranking.order`."""
    evidence = ranking.evidence
    assert evidence is not None
    position = int(np.searchsorted(evidence.rows, row))
    # (c,): 1 for a label that the suggestion adds, and -1 for one that it removes.
    change = ranking.suggested[row].astype(int) - evidence.given[position]
    reasons = Reasons(support=support(ranking, np.array([row]))[0].round(3).tolist())
    sentences = reasons.sentences
    if evidence.multi_label:
        sentences += [f"{_quoted(ranking, [label])} may be missing." for label in np.flatnonzero(change > 0)]
        sentences += [f"{_quoted(ranking, [label])} may not apply." for label in np.flatnonzero(change < 0)]
    copies = _conflicting_copies(evidence, position)
    for copy in copies[:2]:
        kind = "the same" if evidence.text_ids[copy] == evidence.text_ids[position] else "almost the same"
        copy_labels = _quoted(ranking, np.flatnonzero(evidence.given[copy]))
        sentences.append(f"Row {evidence.rows[copy]} has {kind} text, labelled {copy_labels}.")
        reasons.copies.append({"row": int(evidence.rows[copy]), "sentence": sentences[-1]})
    models = [judge for judge in evidence.judges if judge.kind == "model"]
    sentences += [_describe_model(ranking, model, position, change) for model in models]
    if position in evidence.disputed_clusters:
        size, label = evidence.disputed_clusters[position]
        preferred = _quoted(ranking, [label])
        sentences.append(f"It is in a cluster of {size} like rows that the model is sure are {preferred}.")
    similar = copies[:1]
    if evidence.neighbours is not None:
        sentences += _describe_fitted_judges(ranking, position, change)
        nearest_texts = evidence.neighbours.index[evidence.text_ids[position], :_COUNTED_NEIGHBOURS]
        neighbours = evidence.first_positions[nearest_texts]
        sentences.append(_describe_neighbours(ranking, neighbours, change))
        similar += [other for other in neighbours.tolist() if other not in similar]
        reasons.words = _driving_words(evidence, frame, position, change)
    reasons.sentences = describe_pretrained(ranking, row, sentences)
    for other in evidence.rows[similar[:_SHOWN_ROWS]].tolist():
        text = frame.texts[other]
        excerpt = text if len(text) <= _EXCERPT_LENGTH else text[:_EXCERPT_LENGTH].rstrip() + "…"
        reasons.similar.append({"row": other, "text": excerpt, "labels": frame.outcomes.true_labels(other)})
    return reasons


def describe_pretrained(ranking: Ranking, row: int, sentences: list[str]) -> list[str]:
    """Return `sentences` with what the pretrained judge makes of `row`, in place of what it said before."""
    evidence = ranking.evidence
    assert evidence is not None
    others = [sentence for sentence in sentences if not sentence.startswith(PRETRAINED)]
    position = int(np.searchsorted(evidence.rows, row))
    readings = next((judge.readings[position] for judge in evidence.judges if judge.readings is not None), None)
    if readings is None or np.isnan(readings).all():
        return others
    given, best = evidence.given[position], int(np.nanargmax(readings))
    if evidence.multi_label:
        said = f"finds that {_quoted(ranking, [best])} fits best"
    else:
        said = "agrees with the label" if given[best] else f"says {_quoted(ranking, [best])}"
    return [*others, f"{PRETRAINED} {said}."]


def support(ranking: Ranking, rows: np.ndarray, change: np.ndarray | None = None) -> np.ndarray:
    """Return how strongly each judge prefers a `change` of labels, by default the suggested one, as (len(rows), j)."""
    evidence = ranking.evidence
    assert evidence is not None
    positions = np.searchsorted(evidence.rows, rows)
    if change is None:
        change = ranking.suggested[rows].astype(float) - evidence.given[positions]
    return np.column_stack([(judge.scores[positions] * change).sum(axis=1) for judge in evidence.judges])


def _quoted(ranking: Ranking, labels: Iterable[Any]) -> str:
    """Name the labels at these indices, for use in a sentence."""
    return " and ".join(f"“{ranking.labels[label]}”" for label in labels) or "with nothing"


def _conflicting_copies(evidence: Evidence, position: int) -> list[int]:
    """Return the positions of the row's copies, and then of its near copies, that have other labels."""
    if not evidence.copy_votes[position].any():
        return []
    text_id = evidence.text_ids[position]
    near = [] if evidence.near_copies is None else evidence.near_copies[text_id].indices
    positions = np.concatenate(
        [np.flatnonzero(evidence.text_ids == text_id), np.flatnonzero(np.isin(evidence.text_ids, near))]
    )
    return positions[(evidence.given[positions] != evidence.given[position]).any(axis=1)].tolist()


def _describe_model(ranking: Ranking, judge: Judge, position: int, change: np.ndarray) -> str:
    assert judge.probabilities is not None and ranking.evidence is not None
    probabilities = judge.probabilities[position]
    if np.isnan(probabilities).any():
        return f"{judge.name} has no prediction for it."

    def percent(label: Any) -> str:
        share = probabilities[label]
        return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"

    # A bare label is stored as a probability of 1, which says nothing of how sure the model was.
    is_bare = np.isin(probabilities, (0, 1)).all()
    if ranking.evidence.multi_label and is_bare:
        given = np.flatnonzero(probabilities)
        return f"{judge.name} says {_quoted(ranking, given) if len(given) else 'that no label applies'}."
    if ranking.evidence.multi_label:
        chances = " and ".join(f"{_quoted(ranking, [label])} {percent(label)}" for label in np.flatnonzero(change)[:3])
        return f"{judge.name} gives {chances}."
    answer = probabilities if judge.predicted is None else judge.predicted[position]
    if not answer.any():
        return f"{judge.name} gives no answer for it."
    best = answer.argmax()
    sure = "" if is_bare else f" ({percent(best)} sure)"
    if ranking.evidence.given[position, best]:
        return f"{judge.name} agrees with the label{sure}."
    return f"{judge.name} says {_quoted(ranking, [best])}{sure}."


def _describe_fitted_judges(ranking: Ranking, position: int, change: np.ndarray) -> list[str]:
    evidence = ranking.evidence
    assert evidence is not None
    by_answer: dict[str, list[str]] = {}
    for judge in evidence.judges:
        if judge.kind in ("words", "meaning"):
            scores = judge.scores[position]
            if evidence.multi_label:
                answer = "the suggestion" if scores @ change > 0 else "the given labels"
            elif evidence.given[position, scores.argmax()]:
                answer = "the given label"
            else:
                answer = _quoted(ranking, [scores.argmax()])
            by_answer.setdefault(answer, []).append("wording" if judge.kind == "words" else "meaning")
    return [
        f"Going by the other rows, its {' and '.join(parts)} {'fit' if len(parts) > 1 else 'fits'} {answer}."
        for answer, parts in by_answer.items()
    ]


def _describe_neighbours(ranking: Ranking, near: np.ndarray, change: np.ndarray) -> str:
    assert ranking.evidence is not None
    counts = ranking.evidence.given[near].sum(axis=0)
    parts = [
        f"{counts[label] or 'none'} {'have' if counts[label] > 1 else 'has'} {_quoted(ranking, [label])}"
        for label in [*np.flatnonzero(change > 0)[:2], *np.flatnonzero(change < 0)[:2]]
    ]
    return f"Of the {len(near)} most similar rows, {' and '.join(parts)}."


def _driving_words(evidence: Evidence, frame: Frame, position: int, change: np.ndarray) -> list[str]:
    """Choose the row's terms that push the word model furthest towards the suggestion, with no word repeated."""
    model = evidence.words
    assert model is not None
    text_id = evidence.text_ids[position]
    start, end = model.features.indptr[text_id : text_id + 2]
    features = model.features.indices[start:end]
    contributions = model.weights[features] @ change
    chosen: list[str] = []
    for index in np.argsort(-contributions)[: 3 * _SHOWN_WORDS]:
        term = frame.terms.vocabulary[model.terms[features[index]]]
        words = set(term.split())
        is_new = not any(words & set(other.split()) for other in chosen)
        if contributions[index] > max(0, contributions.max() / 4) and is_new and not words <= STOP_WORDS:
            chosen.append(term)
    return chosen[:_SHOWN_WORDS]
