"""How often is drift reported for a batch that has none, and how often for one that has?

    python -m benchmarks.drift [--datasets NAME ...] [--null-runs N] [--runs N]

A network is trained on each dataset, and batches and references are drawn from its test rows. For a new topic it is
trained again without some of its labels, whose rows then make up a tenth of the batch.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.splits import Part, split_of
from benchmarks.trained import trained_probabilities
from seal_analysis.drift.detection import Drift, Predictions, Side, detect_drift

SIZES = (50, 200, 1000)
REFERENCE_ROWS = 1000
NEW_SHARE = 0.1


@dataclass(frozen=True)
class Source:
    """Test rows, with a model's probabilities."""

    texts: list[str]
    embeddings: np.ndarray
    probabilities: np.ndarray

    def side(self, rows: np.ndarray) -> Side:
        scores = self.probabilities[rows]
        labels = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        predictions = Predictions(answered=np.ones(len(rows), bool), labels=labels, confidence=scores.max(axis=1))
        return Side(inputs=[self.texts[row] for row in rows], embeddings=self.embeddings[rows], predictions=predictions)

    def compare(self, batch: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> Drift:
        return detect_drift(self.side(batch), self.side(reference), seed=int(rng.integers(2**31)))


def split_rows(rows: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A batch of `size`, and a reference from the other rows."""
    return np.split(rng.permutation(rows)[: size + REFERENCE_ROWS], [size])


def without_drift(source: Source, size: int, rng: np.random.Generator) -> Iterator[tuple[str, Drift]]:
    rows = np.arange(len(source.texts))
    batch, reference = split_rows(rows, size, rng)
    yield "none", source.compare(batch, reference, rng)
    # A few texts are very common on both sides, by Zipf's law.
    weights = 1 / (1 + rng.permutation(rows))
    batch, reference = (rng.choice(rows, count, p=weights / weights.sum()) for count in (4 * size, 4 * REFERENCE_ROWS))
    yield "none, common texts", source.compare(batch, reference, rng)
    # Some texts are sent again and again, on one side only.
    batch, reference = (np.repeat(side, rng.zipf(2, len(side)).clip(max=50)) for side in split_rows(rows, size, rng))
    yield "none, bursts of copies", source.compare(batch, reference, rng)


def with_other_mix(source: Source, targets: np.ndarray, size: int, rng: np.random.Generator) -> Drift:
    """The rows of half of the labels have twice the odds of being in the batch."""
    rows = rng.permutation(len(targets))[: size + REFERENCE_ROWS]
    favoured = rng.permutation(targets.max() + 1) % 2 == 0
    odds = (1.0 + favoured[targets[rows]]) * size / REFERENCE_ROWS / 1.5
    in_batch = rng.random(len(rows)) < odds / (1 + odds)
    return source.compare(rows[in_batch], rows[~in_batch], rng)


def with_strangers(source: Source, is_new: np.ndarray, size: int, rng: np.random.Generator) -> tuple[Drift, float]:
    """A tenth of the batch is from the mask `is_new`. Also gives their share of the first topic's rows."""
    strangers = rng.choice(np.flatnonzero(is_new), round(size * NEW_SHARE), replace=False)
    usual, reference = split_rows(np.flatnonzero(~is_new), size - len(strangers), rng)
    drift = source.compare(np.concatenate([strangers, usual]), reference, rng)
    return drift, float(np.mean(drift.topics[0].rows < len(strangers))) if drift.topics else np.nan


def withheld_labels(test: Part) -> tuple[int, ...]:
    """Labels in a fixed random order, until they have a hundred test rows."""
    order = np.random.default_rng(0).permutation(test.targets.max() + 1)
    return tuple(order[: np.searchsorted(np.bincount(test.targets)[order].cumsum(), 100) + 1].tolist())


def trials(dataset: str, null_runs: int, runs: int) -> Iterator[tuple[str, int, Drift, float]]:
    split, rng = split_of(dataset), np.random.default_rng(0)
    test, other = split.test, "offensive" if dataset == "banking77" else "banking77"
    source = Source(test.texts, test.embeddings, trained_probabilities(dataset, "network"))
    foreign = split_of(other).test
    both = Source(
        test.texts + foreign.texts,
        np.vstack([test.embeddings, foreign.embeddings]),
        np.vstack([source.probabilities, trained_probabilities(dataset, "network", tested_on=other)]),
    )
    shifts = {"another domain": (both, np.arange(len(both.texts)) >= len(test.texts))}
    if len(split.labels) > 2:
        withheld = withheld_labels(test)
        probabilities = trained_probabilities(dataset, "network", withheld)
        shifts["withheld labels"] = Source(test.texts, test.embeddings, probabilities), np.isin(test.targets, withheld)
    for size in SIZES:
        for _ in range(null_runs):
            yield from ((name, size, drift, np.nan) for name, drift in without_drift(source, size, rng))
        for _ in range(runs):
            yield "another mix", size, with_other_mix(source, test.targets, size, rng), np.nan
            for name, (shifted, is_new) in shifts.items():
                yield name, size, *with_strangers(shifted, is_new, size, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", nargs="+", default=["banking77", "offensive", "news"])
    parser.add_argument("--null-runs", type=int, default=40, help="for each dataset, size and kind of repeats")
    parser.add_argument("--runs", type=int, default=10, help="for each dataset, size and shift")
    options = parser.parse_args()
    results = pd.DataFrame(
        {
            **{"data": dataset, "shift": name, "rows": size, "drift": drift.drifted, "labels": drift.labels_drifted},
            **{"confidence": drift.confidence_drifted, "topics": bool(drift.topics), "first topic is new": precision},
        }
        for dataset in options.datasets
        for name, size, drift, precision in trials(dataset, options.null_runs, options.runs)
    )
    print(results.groupby(["data", "shift", "rows"]).mean().round(2).to_string())
    calm = results[results["shift"].str.startswith("none")]
    for column in ("data", "shift", "rows"):
        print(calm.groupby(column)["drift"].agg(["sum", "count", "mean"]).round(3).to_string())


if __name__ == "__main__":
    main()
