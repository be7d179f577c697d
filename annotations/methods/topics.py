"""Grouping texts by topic, when nobody knows how many topics there are and some texts belong to none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.clustering import principal_components
from seal_analysis.encoders import Encoder, TfidfEncoder, joined, unit_rows
from seal_analysis.keywords import distinctive_words, index_terms
from seal_runner.adapters.huggingface import OnProgress
from seal_runner.adapters.tokens import Input

MOST_TOPICS = 60
KEYWORDS = 4
_DIMENSIONS = 32
# A text whose silhouette is under this lies between groups, and joins none.
_LEAST_SILHOUETTE = 0.05
_LEAST_SILHOUETTE_BY_WORDS = 0.01
# Groups whose centres have a greater cosine are parts of one topic. Vectors made by words lie further apart.
_SAME_TOPIC = 0.75
_SAME_TOPIC_BY_WORDS = 0.3


@dataclass(frozen=True, kw_only=True)
class Topic:
    keywords: list[str]
    # Indices into the texts, the most typical first.
    members: list[int]


def find_topics(inputs: Sequence[Input], encoder: Encoder, on_progress: OnProgress | None = None) -> list[Topic]:
    """The largest first. Time and memory grow with the square of the number of texts."""
    vectors = encoder.encode(inputs, on_progress)
    terms = index_terms(map(joined, inputs))
    return [
        Topic(keywords=distinctive_words(terms, members, KEYWORDS), members=members.tolist())
        for members in group_vectors(vectors, by_words=isinstance(encoder, TfidfEncoder))
    ]


def group_vectors(vectors: np.ndarray, by_words: bool = False) -> list[np.ndarray]:
    """Group unit vectors (n, d) by average linkage, cut where the mean silhouette (Rousseeuw, 1987) is highest.

    Vectors made `by_words` are taken as they are: their main directions leave out the rarer topics.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform
    from sklearn.metrics import silhouette_samples
    from sklearn.metrics.pairwise import cosine_distances

    smallest = 3 if len(vectors) < 100 else 5
    if len(vectors) <= smallest:
        return []
    distances = cosine_distances(vectors if by_words else principal_components(vectors, _DIMENSIONS))
    tree = linkage(squareform(distances, checks=False), "average")
    cuts = [fcluster(tree, count, "maxclust") for count in range(2, min(MOST_TOPICS, max(2, len(vectors) // 4)) + 1)]
    scored = [(silhouette_samples(distances, cut, metric="precomputed"), cut) for cut in cuts if cut.max() > 1]
    # No cut is left if the texts are all alike, or all as unlike as each other.
    fits, cut = max(scored, key=lambda each: each[0].mean(), default=(np.full(len(vectors), distances.max() < 0.5), 1))
    kept = np.where(fits >= (_LEAST_SILHOUETTE_BY_WORDS if by_words else _LEAST_SILHOUETTE), cut, 0)
    groups = [np.flatnonzero(kept == each) for each in np.unique(kept[kept > 0])]
    groups = _joined_where_alike(groups, vectors, _SAME_TOPIC_BY_WORDS if by_words else _SAME_TOPIC)
    typical_first = [
        group[np.argsort(-vectors[group] @ vectors[group].mean(axis=0), kind="stable")] for group in groups
    ]
    return sorted((group for group in typical_first if len(group) >= smallest), key=len, reverse=True)


def _joined_where_alike(groups: list[np.ndarray], vectors: np.ndarray, least_cosine: float) -> list[np.ndarray]:
    """A silhouette always asks for two groups or more, and so cuts a lone topic into pieces."""
    while len(groups) > 1:
        centres = unit_rows(np.array([vectors[group].mean(axis=0) for group in groups]))
        alike = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        if alike[first, second] < least_cosine:
            break
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
    return groups
