"""Which rows are alike: nearest neighbours by embedding, and texts that are copies or near copies of each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_analysis.keywords import Terms

NEIGHBOURS = 60
NEAR_COPY = 0.8  # the share of their words and word pairs that two texts must have in common
_SEARCHED = 12_000  # Each row is compared with at most about this many others, so the cost is linear in the rows.
_CELL = 500
_BLOCK = 512


@dataclass(frozen=True)
class Neighbours:
    index: np.ndarray  # (n, k), nearest first, never the row itself
    similarity: np.ndarray  # (n, k) cosines


def centred(embeddings: np.ndarray) -> np.ndarray:
    """Unit vectors about the data's own mean: what all rows share, such as being film reviews, tells none apart."""
    vectors = np.asarray(embeddings, dtype=np.float32)
    vectors = vectors - vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)


def nearest(vectors: np.ndarray) -> Neighbours:
    """Exact up to 12,000 rows. Beyond that, rows are sorted into cells and each cell searches the cells near it."""
    count = min(NEIGHBOURS, len(vectors) - 1)
    found = Neighbours(np.zeros((len(vectors), count), np.int32), np.zeros((len(vectors), count), np.float32))
    for rows, among in _searches(vectors):
        searched = vectors[among]
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            distance = -(vectors[block] @ searched.T)
            distance[np.arange(len(block)), np.searchsorted(among, block)] = np.inf
            best = np.argpartition(distance, count - 1, axis=1)[:, :count]
            best = np.take_along_axis(best, np.argsort(np.take_along_axis(distance, best, 1), axis=1), 1)
            found.index[block], found.similarity[block] = among[best], -np.take_along_axis(distance, best, 1)
    return found


def number_texts(texts: Sequence[str]) -> np.ndarray:
    """A number for each text, counting from 0 as they first appear. Copies up to case and spacing share one."""
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(" ".join(text.casefold().split()), len(seen)) for text in texts], dtype=np.intp)


def near_copies(terms: Terms, rows: np.ndarray, neighbours: Neighbours) -> Any:
    """A symmetric sparse 0/1 matrix over `rows`: which of them differ by only a few words."""
    from scipy import sparse

    first, place = np.nonzero(neighbours.similarity[:, :3] >= 0.85)
    second = neighbours.index[first, place]
    held = terms.matrix[rows]
    sizes = np.diff(held.indptr)
    shared = np.asarray(held[first].multiply(held[second]).sum(axis=1)).ravel()
    close = shared >= NEAR_COPY * (sizes[first] + sizes[second] - shared).clip(min=1)
    links = sparse.csr_matrix((np.ones(close.sum(), np.float32), (first[close], second[close])), (len(rows),) * 2)
    return links.maximum(links.T)


def _searches(vectors: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of some rows and the sorted rows among which their neighbours are sought."""
    everything = np.arange(len(vectors))
    if len(vectors) <= _SEARCHED:
        return [(everything, everything)]
    random = np.random.default_rng(0)
    centres = vectors[random.choice(len(vectors), len(vectors) // _CELL, replace=False)]
    for _ in range(3):
        cell = (vectors @ centres.T).argmax(axis=1)
        members = [np.flatnonzero(cell == number) for number in np.unique(cell)]
        centres = np.stack([vectors[rows].mean(axis=0) for rows in members])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(min=1e-6)
    searches = []
    for rows, closeness in zip(members, centres @ centres.T, strict=True):
        nearby = np.concatenate([members[number] for number in np.argsort(-closeness)])[: _SEARCHED // 2]
        # Many equal vectors make one huge cell, which is taken in parts.
        searches += [(part, np.union1d(part, nearby)) for part in np.array_split(rows, -(-len(rows) // _SEARCHED))]
    return searches
