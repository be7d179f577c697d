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


def trained_probabilities(dataset: str, family: str, withheld: tuple[int, ...] = (), tested_on: str = "") -> np.ndarray:
    """(test rows, labels), with the labels sorted by name. The result is cached.

    The model never sees the labels at the positions `withheld`. `tested_on` names another dataset to take rows from.
    """
    path = CACHE / f"{'-'.join(map(str, [dataset, family, *withheld, tested_on or 'single']))}.npy"
    if not path.exists():
        texts, labels = zip(*DATASETS[dataset]()[0], strict=True)
        targets = np.unique(labels, return_inverse=True)[1]
        kept = np.flatnonzero(~np.isin(targets, withheld))
        model = train(family, [texts[row] for row in kept], targets[kept])
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, model.predict_proba([text for text, _ in DATASETS[tested_on or dataset]()[1]]))
    return np.load(path)
