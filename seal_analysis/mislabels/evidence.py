"""Everything that speaks for or against the labels of the rows that have one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.judges import WordModel, meaning_model, neighbour_votes, word_model
from seal_analysis.mislabels.neighbours import Neighbours, centred, near_copies, nearest, number_texts
from seal_analysis.mislabels.pooling import standardised

FEWEST_TEXTS = 10  # to learn anything from
_SMALLEST_CLUSTER = 5
_SURE = 0.8  # the probability from which the model counts as sure
_SURE_SHARE = 0.8  # of a cluster's rows, for the model to dispute the cluster as a whole


@dataclass(frozen=True)
class ModelScores:
    """A classifier's probabilities (n, c), in the order of the frame's labels. NaN where it gave none."""

    name: str
    probabilities: np.ndarray
    # bool (n, c): its answers, where a threshold, an abstention or a left-out label may part them from the likeliest.
    predicted: np.ndarray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Judge:
    """One source of scores for every label of every row. A higher score speaks for the label."""

    kind: str  # "model", "words", "meaning", "neighbours" or "pretrained"
    name: str
    scores: np.ndarray  # (m, c), standardised
    probabilities: np.ndarray | None = None  # (m, c), only for the kind "model"
    predicted: np.ndarray | None = None  # (m, c), as in ModelScores
    readings: np.ndarray | None = None  # (m, c), only for the kind "pretrained": logits, NaN where it was not asked

    @property
    def answered(self) -> np.ndarray:
        """The rows on which it has a say, as bool (m,). A sampled run has none on the others."""
        return ~np.isnan(self.scores if self.probabilities is None else self.probabilities).any(axis=1)

    def answers(self, multi_label: bool) -> np.ndarray:
        """Return the labels that the judge would give, as bool (m, c). A row with no prediction gets none."""
        if multi_label and self.probabilities is not None:
            return self.probabilities >= 0.5
        scores = self.scores if self.probabilities is None else self.probabilities
        return (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])) & ~np.isnan(scores)


class DisputedCluster(NamedTuple):
    """A cluster that the model is sure has another label: the number of such rows, and that label's index."""

    size: int
    label: int


@dataclass(kw_only=True)
class Evidence:
    """What is known about the labels of the m rows that have one. A *position* is an index into `rows`."""

    rows: np.ndarray  # (m,) row numbers in the frame, ascending
    given: np.ndarray  # bool (m, c)
    multi_label: bool
    text_ids: np.ndarray  # (m,) which of the u distinct texts each row holds
    first_positions: np.ndarray  # (u,) where each distinct text first appears
    judges: list[Judge] = field(default_factory=list)
    # These three are over the distinct texts, and are None when there are too few to learn from.
    words: WordModel | None = None
    neighbours: Neighbours | None = None
    near_copies: Any = None  # sparse 0/1 (u, u)
    # (m, c): the labels of a row's copies and near copies, where any of them conflicts with its own.
    copy_votes: np.ndarray = field(default_factory=lambda: np.empty(0))
    disputed_clusters: dict[int, DisputedCluster] = field(default_factory=dict)  # by position


def gather_evidence(frame: Frame, models: Sequence[ModelScores]) -> Evidence:
    """Score the frame's labelled rows with each of `models` and with the fitted judges, and compare their copies."""
    rows = np.flatnonzero(frame.outcomes.scored)
    text_ids = number_texts([frame.texts[row] for row in rows])
    multi_label = frame.outcomes.mode == "multi"
    evidence = Evidence(
        rows=rows,
        given=frame.outcomes.truth[rows],
        multi_label=multi_label,
        text_ids=text_ids,
        first_positions=np.unique(text_ids, return_index=True)[1],
        judges=[_model_judge(model, rows, multi_label) for model in models],
    )

    # Copies are learned from as one text, or each would vouch for the other's label.
    votes = evidence.given.astype(np.float32)
    if not multi_label:
        votes /= votes.sum(axis=1, keepdims=True)
    text_votes = np.zeros((len(evidence.first_positions), votes.shape[1]), np.float32)
    np.add.at(text_votes, text_ids, votes)
    text_rows = np.bincount(text_ids)[:, None].astype(np.float32)
    if len(evidence.first_positions) >= FEWEST_TEXTS:
        _add_fitted_judges(evidence, frame, targets=text_votes / text_rows)
        text_votes = text_votes + evidence.near_copies @ text_votes
        text_rows = text_rows + evidence.near_copies @ text_rows

    copy_votes = text_votes[text_ids] - votes
    copy_count = text_rows[text_ids] - 1
    conflict = np.abs(copy_votes - copy_count * votes) > 0.01
    if multi_label:
        # A copy that lacks a label is a vote against it.
        evidence.copy_votes = (2 * copy_votes - copy_count) * conflict
    else:
        evidence.copy_votes = copy_votes * conflict.any(axis=1)[:, None]
    if models:
        evidence.disputed_clusters = _disputed_clusters(frame, rows)
    return evidence


def _add_fitted_judges(evidence: Evidence, frame: Frame, targets: np.ndarray) -> None:
    """Fit the three judges to `targets` (u, c), the mean labels of each distinct text, and add them to `evidence`."""
    distinct_rows = evidence.rows[evidence.first_positions]
    vectors = centred(frame.embeddings[distinct_rows])
    evidence.words = word_model(frame.terms, distinct_rows, targets)
    evidence.neighbours = nearest(vectors)
    evidence.near_copies = near_copies(frame.terms, distinct_rows, evidence.neighbours)

    word_scores = evidence.words.scores
    meaning_scores = meaning_model(vectors, targets)
    base_rate = np.float32(1 / targets.shape[1])
    if evidence.multi_label:
        # A regression gives about a label's probability, and for a yes or no it is the logarithm that adds up.
        base_rate = targets.mean(axis=0) + 1e-4
        word_scores = np.log((word_scores + base_rate).clip(min=0) + base_rate)
        meaning_scores = np.log((meaning_scores + base_rate).clip(min=0) + base_rate)
    neighbour_scores = np.log(neighbour_votes(evidence.neighbours, targets) + 0.1 * base_rate)
    for kind, name, text_scores in (
        ("words", "A model of the words", word_scores),
        ("meaning", "A model of the meaning", meaning_scores),
        ("neighbours", "The labels of similar rows", neighbour_scores),
    ):
        scores = standardised(text_scores, evidence.multi_label)[evidence.text_ids]
        evidence.judges.append(Judge(kind=kind, name=name, scores=scores))


def _model_judge(model: ModelScores, rows: np.ndarray, multi_label: bool) -> Judge:
    """Make a judge of a classifier, from its log probabilities or, for independent labels, its log odds."""
    probabilities = np.asarray(model.probabilities[rows], dtype=np.float32).clip(0, 1)
    answered = ~np.isnan(probabilities).any(axis=1)
    known = probabilities[answered]
    scores = np.log(known + 1e-4) - (np.log(1 - known + 1e-4) if multi_label else 0)
    # A model says nothing against a label that it does not have.
    never_predicted = ~known.any(axis=0)
    if not multi_label and never_predicted.any() and not never_predicted.all():
        scores[:, never_predicted] = scores.max(axis=1, keepdims=True)
    # Nor does it lean any way on a row that it has no prediction for.
    all_scores = np.zeros_like(probabilities)
    if answered.any():
        all_scores[answered] = standardised(scores, multi_label)
    predicted = None if model.predicted is None else model.predicted[rows]
    return Judge(kind="model", name=model.name, scores=all_scores, probabilities=probabilities, predicted=predicted)


def _disputed_clusters(frame: Frame, rows: np.ndarray) -> dict[int, DisputedCluster]:
    """Find the clusters in which the model is sure of one other label, and return them by each such row's position.

    There, a whole kind of text may have been labelled wrongly.
    """
    outcomes = frame.outcomes
    disputed: dict[int, DisputedCluster] = {}
    for cluster in frame.clusters:
        wrong = cluster[outcomes.wrong[cluster] & (outcomes.got[cluster] >= 0)]
        if len(wrong) < _SMALLEST_CLUSTER:
            continue
        label = int(np.bincount(outcomes.got[wrong]).argmax())
        sure = wrong[(frame.probabilities[wrong, label] >= _SURE) & ~outcomes.truth[wrong, label]]
        if len(sure) >= max(_SMALLEST_CLUSTER, _SURE_SHARE * len(cluster)):
            positions = np.searchsorted(rows, sure).tolist()
            disputed |= dict.fromkeys(positions, DisputedCluster(size=len(sure), label=label))
    return disputed
