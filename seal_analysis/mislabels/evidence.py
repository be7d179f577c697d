"""Everything that speaks for or against the labels of the rows that have one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels import judges as learned
from seal_analysis.mislabels.neighbours import Neighbours, centred, near_copies, nearest, number_texts
from seal_analysis.mislabels.pooling import standardised

FEWEST_TEXTS = 10  # to learn anything from
_SMALLEST_CLUSTER = 5
_SURE = 0.8


@dataclass(frozen=True)
class ModelScores:
    """A classifier's probabilities (rows, labels), in the order of the frame's labels. NaN where it gave none."""

    name: str
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Judge:
    kind: str  # "model", "words", "meaning" or "neighbours"
    name: str
    scores: np.ndarray  # (m, c), standardised
    probabilities: np.ndarray | None = None  # a model's own

    def answers(self, multi: bool) -> np.ndarray:
        """bool (m, c): the labels that it would give."""
        if multi and self.probabilities is not None:
            return self.probabilities >= 0.5
        scores = self.scores if self.probabilities is None else self.probabilities
        return (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])) & ~np.isnan(scores)


@dataclass
class Evidence:
    """Arrays have a line for each of the m `rows`, or, in `words` and `neighbours`, for each distinct text."""

    rows: np.ndarray
    truth: np.ndarray  # bool (m, c)
    multi: bool
    text: np.ndarray  # the number of each row's text
    first: np.ndarray  # for each distinct text, its first place among `rows`
    judges: list[Judge] = field(default_factory=list)
    words: learned.WordModel | None = None
    neighbours: Neighbours | None = None
    near_copies: Any = None
    # (m, c): the labels of a row's copies and near copies, where any of them conflicts with its own.
    copy_votes: np.ndarray = field(default_factory=lambda: np.empty(0))
    # For a row in a cluster that the model disputes as a whole: the cluster's size, and the label that it prefers.
    disputed: dict[int, tuple[int, int]] = field(default_factory=dict)


def gather(frame: Frame, models: Sequence[ModelScores]) -> Evidence:
    rows = np.flatnonzero(frame.outcomes.scored)
    text = number_texts([frame.texts[row] for row in rows])
    first = np.unique(text, return_index=True)[1]
    evidence = Evidence(rows, frame.outcomes.truth[rows], frame.outcomes.mode == "multi", text, first)
    evidence.judges = [_model_judge(model, rows, evidence.multi) for model in models]

    # Copies are learned from as one text, or each would vouch for the other's label.
    votes = evidence.truth.astype(np.float32)
    if not evidence.multi:
        votes /= votes.sum(axis=1, keepdims=True)
    totals, copies = np.zeros((len(first), votes.shape[1]), np.float32), np.bincount(text)[:, None].astype(np.float32)
    np.add.at(totals, text, votes)
    if len(first) >= FEWEST_TEXTS:
        _learn(evidence, frame, totals / copies)
        totals, copies = totals + evidence.near_copies @ totals, copies + evidence.near_copies @ copies
    theirs, count = totals[text] - votes, copies[text] - 1
    conflict = np.abs(theirs - count * votes) > 0.01
    # For independent labels, a copy that lacks one is a vote against it.
    evidence.copy_votes = (2 * theirs - count) * conflict if evidence.multi else theirs * conflict.any(axis=1)[:, None]
    if models:
        evidence.disputed = _disputed(frame, rows)
    return evidence


def _learn(evidence: Evidence, frame: Frame, targets: np.ndarray) -> None:
    distinct = evidence.rows[evidence.first]
    vectors = centred(frame.embeddings[distinct])
    evidence.words = learned.word_model(frame.terms, distinct, targets)
    evidence.neighbours = nearest(vectors)
    evidence.near_copies = near_copies(frame.terms, distinct, evidence.neighbours)
    words, meaning = evidence.words.scores, learned.meaning_model(vectors, targets)
    floor = np.float32(1 / targets.shape[1])
    if evidence.multi:
        # A regression gives about a label's probability, and for a yes or no it is the logarithm that adds up.
        floor = targets.mean(axis=0) + 1e-4
        words, meaning = (np.log((scores + floor).clip(min=0) + floor) for scores in (words, meaning))
    neighbours = np.log(learned.neighbour_votes(evidence.neighbours, targets) + 0.1 * floor)
    for kind, name, scores in (
        ("words", "A model of the words", words),
        ("meaning", "A model of the meaning", meaning),
        ("neighbours", "The labels of similar rows", neighbours),
    ):
        evidence.judges.append(Judge(kind, name, standardised(scores, evidence.multi)[evidence.text]))


def _model_judge(model: ModelScores, rows: np.ndarray, multi: bool) -> Judge:
    probabilities = np.asarray(model.probabilities[rows], dtype=np.float32).clip(0, 1)
    answered = ~np.isnan(probabilities).any(axis=1)
    said = probabilities[answered]
    scores = np.log(said + 1e-4) - (np.log(1 - said + 1e-4) if multi else 0)
    # A model says nothing against a label that it does not have.
    unknown = ~said.any(axis=0)
    if not multi and unknown.any() and not unknown.all():
        scores[:, unknown] = scores.max(axis=1, keepdims=True)
    # Nor does it lean any way on a row that it has no prediction for.
    leaning = np.zeros_like(probabilities)
    if answered.any():
        leaning[answered] = standardised(scores, multi)
    return Judge("model", model.name, leaning, probabilities)


def _disputed(frame: Frame, rows: np.ndarray) -> dict[int, tuple[int, int]]:
    """Clusters in which the model is sure of one other label: a whole kind of text may have been labelled wrongly."""
    outcomes = frame.outcomes
    disputed: dict[int, tuple[int, int]] = {}
    for cluster in frame.clusters:
        wrong = cluster[outcomes.wrong[cluster] & (outcomes.got[cluster] >= 0)]
        if len(wrong) < _SMALLEST_CLUSTER:
            continue
        label = int(np.bincount(outcomes.got[wrong]).argmax())
        sure = wrong[(frame.probabilities[wrong, label] >= _SURE) & ~outcomes.truth[wrong, label]]
        if len(sure) >= max(_SMALLEST_CLUSTER, _SURE * len(cluster)):
            disputed |= dict.fromkeys(np.searchsorted(rows, sure).tolist(), (len(sure), label))
    return disputed
