"""Which rows are alike: nearest neighbours by embedding, and texts that are copies or near copies of each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_analysis.keywords import Terms

NEIGHBOURS = 60
NEAR_COPY = 0.8  # the share of their words and word pairs that two texts must have in common
_NEAR_COPY_COSINE = 0.85
_MOST_COMPARED = 12_000  # Each row is compared with at most about this many others, so the cost is linear in the rows.
_CELL_SIZE = 500
_PAIRS_AT_ONCE = 10_000
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Neighbours:
    """The nearest other vectors of each vector."""

    index: np.ndarray  # (u, neighbours), nearest first, never the row itself
    similarity: np.ndarray  # (u, neighbours) cosines


def centred(embeddings: np.ndarray) -> np.ndarray:
    """Subtract the mean from `embeddings` (u, d), and scale each to unit length.

    What all rows share, such as being film reviews, tells none apart.
    """
    vectors = np.asarray(embeddings, dtype=np.float32)
    vectors = vectors - vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)


def nearest(vectors: np.ndarray) -> Neighbours:
    """Find the nearest neighbours of each of the unit `vectors` (u, d), by cosine similarity.

    The search is exact up to 12,000 vectors. Beyond that it is approximate, as with an inverted-file index: vectors
    are sorted into k-means cells, and each cell searches only the cells near it.
    """
    count = min(NEIGHBOURS, len(vectors) - 1)
    index = np.zeros((len(vectors), count), np.int32)
    similarity = np.zeros((len(vectors), count), np.float32)
    for queries, pool in _search_groups(vectors):
        pool_vectors = vectors[pool]
        for start in range(0, len(queries), _ROWS_AT_ONCE):
            block = queries[start : start + _ROWS_AT_ONCE]
            distance = -(vectors[block] @ pool_vectors.T)
            distance[np.arange(len(block)), np.searchsorted(pool, block)] = np.inf  # no row is its own neighbour
            closest = np.argpartition(distance, count - 1, axis=1)[:, :count]
            nearest_first = np.argsort(np.take_along_axis(distance, closest, axis=1), axis=1)
            closest = np.take_along_axis(closest, nearest_first, axis=1)
            index[block] = pool[closest]
            similarity[block] = -np.take_along_axis(distance, closest, axis=1)
    return Neighbours(index=index, similarity=similarity)


def number_texts(texts: Sequence[str]) -> np.ndarray:
    """Number the texts from 0, in order of first appearance. Copies up to case and spacing share a number."""
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(" ".join(text.casefold().split()), len(seen)) for text in texts], dtype=np.intp)


def near_copies(terms: Terms, rows: np.ndarray, neighbours: Neighbours) -> Any:
    """Mark the pairs of `rows` (u,) that differ by only a few words, in a symmetric sparse 0/1 matrix (u, u).

    Only each row's three nearest neighbours are tried, by the Jaccard index of their terms.
    """
    from scipy import sparse

    first, rank = np.nonzero(neighbours.similarity[:, :3] >= _NEAR_COPY_COSINE)
    second = neighbours.index[first, rank]
    presence = terms.matrix[rows]
    term_counts = np.diff(presence.indptr)
    intersection = np.zeros(len(first))
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        intersection[block] = np.ravel(presence[first[block]].multiply(presence[second[block]]).sum(axis=1))
    union = (term_counts[first] + term_counts[second] - intersection).clip(min=1)
    close = intersection >= NEAR_COPY * union
    ones = np.ones(close.sum(), np.float32)
    links = sparse.csr_matrix((ones, (first[close], second[close])), shape=(len(rows), len(rows)))
    return links.maximum(links.T)


def _search_groups(vectors: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Split the search into (queries, pool) pairs of row numbers. Each pool is sorted, and holds its queries."""
    everything = np.arange(len(vectors))
    if len(vectors) <= _MOST_COMPARED:
        return [(everything, everything)]
    rng = np.random.default_rng(0)
    centres = vectors[rng.choice(len(vectors), len(vectors) // _CELL_SIZE, replace=False)]
    for _ in range(3):
        cell = (vectors @ centres.T).argmax(axis=1)
        members = [np.flatnonzero(cell == number) for number in np.unique(cell)]
        centres = np.stack([vectors[rows].mean(axis=0) for rows in members])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(min=1e-6)
    searches = []
    for rows, closeness in zip(members, centres @ centres.T, strict=True):
        nearby = np.concatenate([members[number] for number in np.argsort(-closeness)])[: _MOST_COMPARED // 2]
        # Many equal vectors make one huge cell, which is taken in parts.
        parts = np.array_split(rows, math.ceil(len(rows) / _MOST_COMPARED))
        searches += [(part, np.union1d(part, nearby)) for part in parts]
    return searches
