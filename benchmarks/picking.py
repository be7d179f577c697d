"""What 200 picked rows add to a model's test accuracy, beside 200 random rows and smallest-margin sampling.

python -m benchmarks.picking [DATASET ...] [--learner words|embeddings] [--seeds N]
python -m benchmarks.picking --leaning | --variety | --speed

The picks come from `pick_from_texts`, which is all of `seal pick` but reading the files. Embeddings are cached.
"""

import argparse
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.planted import read_table
from benchmarks.splits import Part, Split, split_of
from seal_analysis.encoders import TfidfEncoder
from seal_analysis.picking import TrainingRows, pick_rows
from seal_analysis.picking.from_texts import pick_from_texts
from seal_analysis.picking.worth import margins_of

START_ROWS, POOL_ROWS, BUDGET, RANDOM_DRAWS = 1500, 4000, 200, 3
# `news` and `businesses` were kept aside until the method was fixed.
DATASETS = ("banking77", "offensive", "emotions", "yelp", "news", "businesses")
# Their labels are about equally common, so their training rows are thinned, down to a fifth for the rarest label.
LONG_TAILED, RAREST_SHARE = ("banking77", "news"), 0.2
LEARNERS: dict[str, Callable[[], Any]] = {
    "words": lambda: make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(tol=1e-2, random_state=0)
    ),
    "embeddings": lambda: LogisticRegression(C=10, tol=1e-3),
}


@cache
def load(dataset: str) -> Split:
    """`businesses` is the Yelp reviews, labelled with the kind of business."""
    if dataset != "businesses":
        return split_of(dataset)
    split, table = split_of("yelp"), read_table("yelp")
    labels, kind = sorted(set(table.category)), dict(zip(table.text, table.category, strict=True))
    parts = (split.train, split.test)
    return Split(labels, *(replace(p, targets=np.array([labels.index(kind[one]) for one in p.texts])) for p in parts))


def subset(part: Part, rows: np.ndarray) -> Part:
    return Part([part.texts[row] for row in rows], part.targets[rows], part.embeddings[rows])


@dataclass
class Trial:
    """A model that was trained on some rows, and a pool of others to pick from."""

    dataset: str
    learner: str
    seed: int

    def __post_init__(self) -> None:
        self.split, rng = load(self.dataset), np.random.default_rng(self.seed)
        kept = np.geomspace(1, RAREST_SHARE if self.dataset in LONG_TAILED else 1, len(self.split.labels))
        targets = self.split.train.targets
        kept = kept[rng.permutation(len(kept))]
        rows = rng.permutation(np.flatnonzero(rng.random(len(targets)) < kept[targets]))
        self.start_rows, self.pool_rows = rows[:START_ROWS], rows[START_ROWS:][:POOL_ROWS]
        self.start, self.pool = subset(self.split.train, self.start_rows), subset(self.split.train, self.pool_rows)
        self.truth = np.eye(len(self.split.labels), dtype=bool)[self.start.targets]
        self.model = self.trained(np.arange(0))
        self.was_right = self.right(self.model)

    def features(self, part: Part) -> Any:
        return part.texts if self.learner == "words" else part.embeddings

    def trained(self, picked: np.ndarray) -> Any:
        rows = subset(self.split.train, np.append(self.start_rows, self.pool_rows[picked]))
        return LEARNERS[self.learner]().fit(self.features(rows), rows.targets)

    def right(self, model: Any) -> np.ndarray:
        return model.predict(self.features(self.split.test)) == self.split.test.targets

    def gains(self, picked: np.ndarray) -> np.ndarray:
        """For each test row, 100 if the picks fixed it and -100 if they broke it."""
        return 100 * (self.right(self.trained(picked)).astype(int) - self.was_right)

    @cached_property
    def probabilities(self) -> np.ndarray:
        scores = self.model.decision_function(self.features(self.pool))
        probabilities = np.zeros((len(scores), len(self.split.labels)))
        scores = np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
        probabilities[:, self.model.classes_] = softmax(scores, axis=1)
        return probabilities

    def smallest_margin(self) -> np.ndarray:
        return np.argsort(margins_of(self.probabilities, multi_label=False))[:BUDGET]

    def as_the_command(self, **changes: Any) -> np.ndarray:
        vectors = dict(zip(self.split.train.texts, self.split.train.embeddings, strict=True))
        arguments: dict[str, Any] = {
            "inputs": self.pool.texts,
            "probabilities": self.probabilities,
            "training_inputs": self.start.texts,
            "truth": self.truth,
            "embed": lambda texts: np.array([vectors[text] for text in texts]),
            "budget": BUDGET,
        }
        picked = pick_from_texts(labels=self.split.labels, multi_label=False, seed=self.seed, **arguments | changes)
        return np.array([each.row for each in picked.rows])


STRATEGIES: dict[str, Callable[[Trial], np.ndarray]] = {
    "margin": Trial.smallest_margin,
    "default": Trial.as_the_command,
    "share-0": lambda trial: trial.as_the_command(random_share=0),
    "no-probabilities": lambda trial: trial.as_the_command(probabilities=None),
    "no-training": lambda trial: trial.as_the_command(training_inputs=[], truth=trial.truth[:0]),
    "tfidf": lambda trial: trial.as_the_command(embed=lambda texts: TfidfEncoder.fit(texts).encode(texts)),
}


def mean_and_error(values: Any) -> str:
    return f"{np.mean(values):5.2f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def accuracy(datasets: list[str], learner: str, strategies: list[str], seeds: range) -> None:
    """Gains are in points, with the standard error over the seeds. The pooled gain is the mean over the datasets."""
    results = {}
    for dataset in datasets:
        gains = []
        for seed in seeds:
            trial = Trial(dataset, learner, seed)
            # The pool is in random order.
            draws = np.arange(RANDOM_DRAWS * BUDGET).reshape(RANDOM_DRAWS, BUDGET)
            at_random = np.mean([trial.gains(rows).mean() for rows in draws])
            gains.append([at_random, *(trial.gains(STRATEGIES[name](trial)).mean() for name in strategies)])
        results[dataset] = np.array(gains)
        print_gains(dataset, strategies, results[dataset])
    print_gains("pooled", strategies, np.mean(list(results.values()), axis=0))


def print_gains(title: str, strategies: list[str], gains: np.ndarray) -> None:
    print(title)
    for name, own in zip(["random", *strategies], gains.T, strict=True):
        ratio = f"  {own.mean() / at_random:.1f} times random" if (at_random := gains[:, 0].mean()) > 0 else ""
        print(f"  {name:<18}{mean_and_error(own)}{ratio}", flush=True)


def leaning(dataset: str, seeds: range) -> None:
    """Leans to the weakest of 20 topics, found on half of the test rows, and scores it on the other half."""
    test = load(dataset).test
    clusters = KMeans(20, n_init=1, random_state=0).fit(test.embeddings)
    is_seen = np.arange(len(test.texts)) % 2 == 0
    results: dict[str, list[tuple[float, float, int]]] = {}
    for seed in seeds:
        trial = Trial(dataset, "words", seed)
        weakest = np.argmin([trial.was_right[is_seen & (clusters.labels_ == topic)].mean() for topic in range(20)])
        inside = clusters.labels_ == weakest
        members = np.flatnonzero(inside & is_seen)
        lean = {"Weakest": test.embeddings[members[np.argsort(trial.was_right[members], kind="stable")]]}
        variants: dict[str, dict[str, Any]] = {
            "not leaning": {},
            "leaning": {"lean": lean},
            "only leaning": {"lean": lean, "only_leaning": True},
        }
        for name, variant in variants.items():
            picked = pick_rows(
                inputs=trial.pool.texts,
                probabilities=trial.probabilities,
                labels=trial.split.labels,
                multi_label=False,
                embeddings=trial.pool.embeddings,
                budget=BUDGET // 2,
                available=np.ones(len(trial.pool_rows), bool),
                training=TrainingRows(trial.start.texts, trial.truth, trial.start.embeddings),
                **variant,
            )
            gains = trial.gains(rows := np.array([each.row for each in picked]))
            results.setdefault(name, []).append((gains[inside & ~is_seen].mean(), gains.mean(), len(rows)))
    for name, own in results.items():
        on_slice, overall, rows = np.array(own).T
        gained = f"slice {mean_and_error(on_slice)}, all {mean_and_error(overall)}"
        print(f"{dataset}, {name}: {gained}, {rows.mean():.0f} rows")


def variety(dataset: str, seeds: range) -> None:
    """Of 100 rows: how many have one of their eight commonest labels, and how many a near-copy among the others."""
    results: dict[str, list[tuple[Any, ...]]] = {}
    for seed in seeds:
        trial = Trial(dataset, "words", seed)
        entropy = -(trial.probabilities * np.log(trial.probabilities + 1e-12)).sum(axis=1)
        for name, rows in {
            "random": np.arange(100),
            "entropy": np.argsort(-entropy)[:100],
            "margin": trial.smallest_margin()[:100],
            "picked": trial.as_the_command(budget=100),
        }.items():
            counts, vectors = np.bincount(trial.pool.targets[rows]), trial.pool.embeddings[rows]
            twins = ((vectors @ vectors.T > 0.8).sum(axis=1) > 1).sum()
            results.setdefault(name, []).append((np.sort(counts)[-8:].sum(), np.count_nonzero(counts), twins))
    for name, own in results.items():
        print(
            "{}, {}: {:.0f} in the top eight labels, {:.0f} labels, {:.0f} with a twin".format(
                dataset, name, *np.mean(own, axis=0)
            )
        )


def speed(count: int = 200_000) -> None:
    """Banking77's rows, repeated with a serial number and a little noise. All 10,003 are the training set."""
    split, rng = load("banking77"), np.random.default_rng(0)
    rows = rng.integers(len(split.train.texts), size=count)
    inputs = [f"{split.train.texts[row]} {number}" for number, row in enumerate(rows)]
    embeddings = split.train.embeddings[rows]
    for block in np.array_split(embeddings, 100):
        block += 0.02 * rng.standard_normal(block.shape, np.float32)
    probabilities = rng.dirichlet(np.full(len(split.labels), 0.05), 1000).astype(np.float32)[rows % 1000]
    truth = np.eye(len(split.labels), dtype=bool)[split.train.targets]
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    pick_rows(
        inputs=inputs,
        probabilities=probabilities,
        labels=split.labels,
        multi_label=False,
        embeddings=embeddings,
        budget=BUDGET,
        available=np.ones(count, bool),
        training=TrainingRows(split.train.texts, truth, split.train.embeddings),
        lean={"Some": split.test.embeddings[:40]},
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{count:,} rows: {time.process_time() - started:.1f} s. Peak memory {peak >> 10} MB, from {before >> 10} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help=f"default: {', '.join(DATASETS)}")
    parser.add_argument("--learner", choices=list(LEARNERS), default="words")
    parser.add_argument("--strategies", nargs="+", choices=list(STRATEGIES), default=list(STRATEGIES)[:4])
    parser.add_argument("--seeds", type=int, default=10)
    for flag in ("--leaning", "--variety", "--speed"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    # Tuning used the seeds below 100.
    datasets, seeds = options.datasets or list(DATASETS), range(100, 100 + options.seeds)
    if options.speed:
        speed()
    elif options.leaning or options.variety:
        for dataset in datasets:
            (leaning if options.leaning else variety)(dataset, seeds)
    else:
        accuracy(datasets, options.learner, options.strategies, seeds)


if __name__ == "__main__":
    main()
