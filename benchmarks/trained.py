"""One model of each kind for each dataset, really trained, and what it says about the test rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.retraining import CACHE, DATASETS, FAMILIES


def train(family: str, texts: list[str], targets: np.ndarray) -> Pipeline:
    """Fit a model of one of `FAMILIES` to TF-IDF terms."""
    terms = TfidfVectorizer(max_features=4000, sublinear_tf=True, dtype=np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return make_pipeline(terms, FAMILIES[family](0)).fit(texts, targets)


def trained_probabilities(dataset: str, family: str) -> np.ndarray:
    """(test rows, labels), with the labels sorted by name. The result is cached."""
    path = CACHE / f"{dataset}-{family}-single.npy"
    if not path.exists():
        training, test = DATASETS[dataset]()
        texts, labels = zip(*training, strict=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, train(family, list(texts), np.array(labels)).predict_proba([text for text, _ in test]))
    return np.load(path)
