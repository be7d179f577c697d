"""Models that are really trained, many times over: equally good builds, and builds with a fault.

Their probabilities on held-out rows are cached in $SEAL_BENCHMARK_CACHE (default: a folder in the system's temp).
"""

import csv
import gzip
import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier

from benchmarks.shared_data import DATA

CACHE = Path(os.environ.get("SEAL_BENCHMARK_CACHE") or Path(tempfile.gettempdir()) / "seal-benchmarks") / "retraining"
EQUAL_BUILDS, SEEDS_PER_FAULT = 30, 5
FAULTS = ("half the data", "random labels", "starved labels", "cut inputs")
TEST_ROWS = 3000

Rows = list[tuple[str, str]]

FAMILIES: dict[str, Callable[[int], Any]] = {
    "network": lambda seed: MLPClassifier((48,), learning_rate_init=0.005, max_iter=8, random_state=seed),
    "linear": lambda seed: SGDClassifier("log_loss", alpha=2e-5, max_iter=5, tol=None, random_state=seed),
    "bayes": lambda seed: MultinomialNB(alpha=0.1),
}


@dataclass(frozen=True)
class Builds:
    """`equal` and each of `faulty` have the shape (builds, rows, labels); `gold` has each row's label, by position."""

    labels: list[str]
    gold: np.ndarray
    equal: np.ndarray
    faulty: dict[str, np.ndarray]


def _read(name: str, label: str = "label") -> Rows:
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8", newline="") as file:
        return [(row.get("text", ""), row[label]) for row in csv.DictReader(file)]


def _split(rows: Rows, held_out: int, most: int = 10_000) -> tuple[Rows, Rows]:
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    return shuffled[held_out : held_out + most], shuffled[:held_out]


def _news() -> tuple[Rows, Rows]:
    pairs = zip(_read("noisy_news/news.csv"), _read("noisy_news/truth.csv"), strict=True)
    return _split([(text, label) for (text, _), (_, label) in pairs], TEST_ROWS)


def _emotions() -> tuple[Rows, Rows]:
    lines = (line.split("\t") for line in (DATA / "goemotions/train.tsv").read_text("utf-8").splitlines())
    return _split([(text, labels) for text, labels, _ in lines if "," not in labels], TEST_ROWS)


DATASETS: dict[str, Callable[[], tuple[Rows, Rows]]] = {
    "banking77": lambda: (_read("banking77/train.csv", "category"), _read("banking77/test.csv", "category")),
    "offensive": lambda: (_read("offensive/train.csv"), _read("offensive/val.csv") + _read("offensive/test.csv")),
    "news": _news,
    "yelp": lambda: _split(_read("yelp/reviews.csv"), 1500),
    "emotions": _emotions,
}


@cache
def builds_of(dataset: str, family: str) -> Builds:
    path = CACHE / f"{dataset}-{family}.npz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, **_train_all(dataset, family))
    with np.load(path) as stored:
        return Builds(stored["labels"].tolist(), stored["gold"], stored["equal"], {f: stored[f] for f in FAULTS})


def _train_all(dataset: str, family: str) -> dict[str, Any]:
    train, test = DATASETS[dataset]()
    labels = sorted({label for _, label in train + test})
    targets, gold = (np.array([labels.index(label) for _, label in rows]) for rows in (train, test))
    terms = TfidfVectorizer(max_features=4000, sublinear_tf=True, dtype=np.float32)
    features = terms.fit_transform([text for text, _ in train])
    whole = terms.transform([text for text, _ in test])
    cut = terms.transform([" ".join(text.split()[:12]) for text, _ in test])

    def build(seed: int, fault: str = "") -> np.ndarray:
        rows, given = _training_rows(targets, len(labels), fault, np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = FAMILIES[family](seed).fit(features[rows], given)
        scores = np.zeros((len(test), len(labels)), np.float32)
        scores[:, model.classes_] = model.predict_proba(cut if fault == "cut inputs" else whole)
        return scores

    faulty = {
        fault: np.stack([build(1000 * number + seed, fault) for seed in range(SEEDS_PER_FAULT)])
        for number, fault in enumerate(FAULTS, 1)
    }
    return {"labels": labels, "gold": gold, "equal": np.stack([build(seed) for seed in range(EQUAL_BUILDS)]), **faulty}


def _training_rows(
    targets: np.ndarray, label_count: int, fault: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A random 90% of the rows and their labels, after the fault."""
    rows = rng.permutation(len(targets))[: int(len(targets) * (0.45 if fault == "half the data" else 0.9))]
    if fault == "starved labels":
        starved = rng.choice(label_count, max(1, label_count // 10), replace=False)
        rows = rows[~(np.isin(targets[rows], starved) & (rng.random(len(rows)) < 0.7))]
    given = targets[rows]
    if fault == "random labels":
        given = np.where(rng.random(len(rows)) < 0.15, rng.integers(label_count, size=len(rows)), given)
    return rows, given
