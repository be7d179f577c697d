"""The three tests together, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.drift.pooling import Pool, pool_rows
from seal_analysis.drift.predictions import ConfidenceShift, LabelMix, compare_confidence, compare_label_mix
from seal_analysis.drift.topics import crowded_neighbourhoods
from seal_analysis.encoders import unit_rows
from seal_analysis.keyword_names import names_from_keywords
from seal_analysis.keywords import distinctive_words, index_terms, weigh_by_topic
from seal_analysis.outcomes import Outcomes
from seal_platform.errors import BadInput
from seal_runner.suite import Input

ALPHA = 0.01  # for each of the three tests, so at most 3% of batches with no drift are said to have it
FEWEST_ROWS = 20
# In a large file nearly any difference is beyond chance. These are the smallest that count as drift.
LEAST_DISTANCE = 0.05
LEAST_LABEL_RATIO, LEAST_LABEL_GAP = 2, 0.01
LEAST_CONFIDENCE_SHIFT = 0.03


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """What a model said about n rows."""

    answered: np.ndarray  # bool (n,): the row has a prediction
    labels: np.ndarray  # bool (n, c)
    confidence: np.ndarray | None  # (n,), or None if the model gives no probabilities

    @classmethod
    def of(cls, outcomes: Outcomes, rows: slice = slice(None), *, has_probabilities: bool = True) -> "Predictions":
        """`outcomes` were judged against no labels, so that every row with a prediction is usable."""
        confidence = outcomes.confidence[rows] if has_probabilities else None
        return cls(answered=outcomes.usable[rows], labels=outcomes.predicted[rows], confidence=confidence)


@dataclass(frozen=True, kw_only=True)
class Side:
    """A batch or a reference. Both must be embedded in one space, and predicted by one model with the same labels."""

    inputs: Sequence[Input]
    embeddings: np.ndarray  # (n, d)
    predictions: Predictions | None = None


@dataclass(frozen=True, kw_only=True)
class NewTopic:
    name: str
    keywords: list[str]
    rows: np.ndarray  # in the batch, copies included, the most typical first
    batch_share: float
    reference_share: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class Drift:
    """Shares are of the distinct texts that were compared. A test that could not be made is None."""

    batch_texts: int
    reference_texts: int
    labels: LabelMix | None  # its last answer, after the c labels, is no label at all
    confidence: ConfidenceShift | None
    topics: list[NewTopic]
    topics_p_value: float

    @property
    def labels_drifted(self) -> bool:
        if self.labels is None or self.labels.p_value > ALPHA:
            return False
        smaller, larger = np.sort([self.labels.batch_shares, self.labels.reference_shares], axis=0)
        is_large = (larger >= LEAST_LABEL_RATIO * smaller) & (larger - smaller >= LEAST_LABEL_GAP)
        return self.labels.distance >= LEAST_DISTANCE or bool((is_large & (self.labels.p_values <= ALPHA)).any())

    @property
    def confidence_drifted(self) -> bool:
        shift = self.confidence
        return shift is not None and shift.p_value <= ALPHA and abs(shift.less_sure - 0.5) >= LEAST_CONFIDENCE_SHIFT

    @property
    def drifted(self) -> bool:
        return self.labels_drifted or self.confidence_drifted or bool(self.topics)


def detect_drift(batch: Side, reference: Side, seed: int = 0) -> Drift:
    """Test whether the texts of `batch` could have been drawn from the same source as those of `reference`."""
    rng = np.random.default_rng(seed)
    pool = pool_rows(batch.inputs, reference.inputs, rng)
    batch_texts, reference_texts = int(pool.in_batch.sum()), int((~pool.in_batch).sum())
    if min(batch_texts, reference_texts) < FEWEST_ROWS:
        raise BadInput(
            f"Each side needs at least {FEWEST_ROWS} different texts of its own. "
            f"The batch has {batch_texts:,}, and the reference {reference_texts:,}."
        )
    labels = confidence = None
    if (ours := batch.predictions) and (theirs := reference.predictions):
        answered = pool.take(ours.answered, theirs.answered)
        in_batch = pool.in_batch[answered]
        if min(in_batch.sum(), (~in_batch).sum()) >= FEWEST_ROWS:
            given = pool.take(ours.labels, theirs.labels)[answered]
            labels = compare_label_mix(np.column_stack([given, ~given.any(axis=1)]), in_batch, rng)
            if ours.confidence is not None and theirs.confidence is not None:
                confidence = compare_confidence(pool.take(ours.confidence, theirs.confidence)[answered], in_batch)
    topics, topics_p_value = _new_topics(batch, reference, pool)
    return Drift(
        batch_texts=batch_texts,
        reference_texts=reference_texts,
        labels=labels,
        confidence=confidence,
        topics=topics,
        topics_p_value=topics_p_value,
    )


def _new_topics(batch: Side, reference: Side, pool: Pool) -> tuple[list[NewTopic], float]:
    embeddings, in_batch = pool.take(batch.embeddings, reference.embeddings), pool.in_batch
    # About the mean, or whatever all the texts share would make them all neighbours.
    mean = embeddings.mean(axis=0)
    found, p_value = crowded_neighbourhoods(unit_rows(embeddings - mean), in_batch, ALPHA)
    if not found:
        return [], p_value
    inputs = [*batch.inputs, *reference.inputs]
    texts = (one if isinstance(one, str) else "\n".join(one) for one in map(inputs.__getitem__, pool.rows))
    terms = weigh_by_topic(index_terms(texts), embeddings)
    own = [each.members[in_batch[each.members]] for each in found]
    groups = [(rows, distinctive_words(terms, rows)) for rows in own]
    points, free, topics = unit_rows(batch.embeddings - mean), np.ones(len(batch.inputs), dtype=bool), []
    for each, (members, keywords), name in zip(found, groups, names_from_keywords(terms, groups), strict=True):
        similarities = points @ each.centre
        inside = free & (similarities >= each.least_similarity - 1e-6)
        inside[pool.rows[members]] = True
        free &= ~inside
        rows = np.flatnonzero(inside)
        topics.append(
            NewTopic(
                name=name,
                keywords=keywords,
                rows=rows[np.argsort(-similarities[rows], kind="stable")],
                batch_share=float(len(members) / in_batch.sum()),
                reference_share=float((len(each.members) - len(members)) / (~in_batch).sum()),
                p_value=each.p_value,
            )
        )
    return topics, p_value
