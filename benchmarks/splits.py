"""Training and test rows of the public datasets, with their embeddings."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.planted import cached_embeddings
from benchmarks.retraining import DATASETS


@dataclass(frozen=True)
class Part:
    texts: list[str]
    targets: np.ndarray  # (n,) each row's label, by its position in `Split.labels`
    embeddings: np.ndarray  # (n, d) from the sentence encoder


@dataclass(frozen=True)
class Split:
    labels: list[str]
    train: Part
    test: Part


@cache
def split_of(dataset: str) -> Split:
    """`dataset` is a key of `DATASETS`."""
    halves = DATASETS[dataset]()
    labels = sorted({label for rows in halves for _, label in rows})
    parts = []
    for rows in halves:
        texts, targets = [text for text, _ in rows], np.array([labels.index(label) for _, label in rows])
        parts.append(Part(texts, targets, cached_embeddings(texts, tfidf=False)))
    return Split(labels, *parts)
