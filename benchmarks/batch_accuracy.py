"""How often the interval for a partly labelled batch covers its true accuracy, however it was labelled."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.planted import cached_embeddings
from benchmarks.retraining import DATASETS, FAMILIES
from benchmarks.trained import trained_probabilities
from seal_analysis.batches import Batch, draw_random_share, mix_in
from seal_analysis.picking import pick_rows
from seal_runner.intervals import wilson

BUDGET = 100


@dataclass(frozen=True, kw_only=True)
class Habit:
    """How a team goes through its rounds."""

    rounds: int = 3
    random_rows: int = 10
    finished: float = 1  # the share of each round that is answered before it is closed
    in_grid: bool = False  # rows come by predicted label
    skips_errors: float = 0  # the chance of skipping a row that the model gets wrong, and again in later rounds
    ambiguous: float = 0  # the chance that such a row is set aside
    in_file_order: float = 0  # the share of the file that was labelled first
    surest: float = 1  # the batch holds only this share of the rows, on which the model is surest


HABITS = {
    "one round": Habit(rounds=1),
    "three rounds": Habit(),
    "five random rows": Habit(rounds=1, random_rows=5),
    "100 random rows": Habit(rounds=1, random_rows=100),
    "400 random rows": Habit(rounds=4, random_rows=100),
    "stopped halfway": Habit(finished=0.5),
    "stopped in the grid": Habit(finished=0.8, in_grid=True, random_rows=30),
    "errors skipped": Habit(skips_errors=0.5, random_rows=30),
    "errors ambiguous": Habit(ambiguous=0.3),
    "after half the file": Habit(in_file_order=0.5),
    "very high accuracy": Habit(surest=0.3),
}


@dataclass(frozen=True, kw_only=True)
class Traffic:
    wrong: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    # Every row, in the order in which rounds would take them. After the first 300, the least sure come first.
    picks: np.ndarray


def traffic_of(dataset: str) -> list[Traffic]:
    """The test rows, under each kind of model."""
    training, test = DATASETS[dataset]()
    texts, labels = [text for text, _ in test], sorted({label for _, label in training})
    truth, embeddings = np.array([labels.index(label) for _, label in test]), cached_embeddings(texts, tfidf=True)
    found = []
    for family in FAMILIES:
        probabilities = trained_probabilities(dataset, family)
        predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        picked = pick_rows(
            inputs=texts,
            probabilities=probabilities,
            labels=labels,
            multi_label=False,
            embeddings=embeddings,
            budget=3 * BUDGET,
            available=np.ones(len(texts), dtype=bool),
        )
        picks = np.array(list(dict.fromkeys([*(each.row for each in picked), *np.argsort(confidence).tolist()])))
        found.append(Traffic(wrong=predicted != truth, predicted=predicted, confidence=confidence, picks=picks))
    return found


def one_run(traffic: Traffic, habit: Habit, random: np.random.Generator) -> dict[str, float]:
    wrong, rows = traffic.wrong, np.arange(len(traffic.wrong))
    present = traffic.confidence >= np.quantile(traffic.confidence, 1 - habit.surest)
    skipped, ambiguous = (wrong & (random.random(len(rows)) < rate) for rate in (habit.skips_errors, habit.ambiguous))
    order, decided = random.permutation(rows), rows < habit.in_file_order * len(rows)
    for _ in range(habit.rounds):
        available = present & ~decided
        drawn = draw_random_share(order, available, rows, habit.random_rows)
        available[drawn] = False
        asked = mix_in(traffic.picks[available[traffic.picks]][: BUDGET - len(drawn)], drawn, random)
        if habit.in_grid:
            asked = asked[np.argsort(traffic.predicted[asked], kind="stable")]
        asked = asked[: round(habit.finished * len(asked))]
        decided[asked[~skipped[asked]]] = True
    labelled, nothing = decided & ~ambiguous, np.zeros_like(decided)
    batch = Batch(order=order, from_file=nothing, chosen=labelled, unlabelled=present & ~decided, trained_on=nothing)
    estimate, truth = batch.accuracy(wrong), 1 - wrong[present & ~ambiguous].mean()
    low, high = estimate.interval or (np.nan, np.nan)
    naive_low, naive_high = wilson(estimate.labelled - estimate.errors, estimate.labelled)
    return {
        "truth": truth,
        "has interval": estimate.interval is not None,
        "covered": float(low <= truth <= high) if estimate.interval else np.nan,
        "width": high - low,
        "bias": np.nan if estimate.accuracy is None else estimate.accuracy - truth,
        "all labelled rows cover": naive_low <= truth <= naive_high,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["banking77", "offensive", "yelp", "emotions"])
    parser.add_argument("--runs", type=int, default=200, help="for each dataset, model and habit")
    options, results = parser.parse_args(), []
    for dataset in options.datasets:
        random = np.random.default_rng(0)
        for family, traffic in zip(FAMILIES, traffic_of(dataset), strict=True):
            for name, habit in HABITS.items():
                case = {"data": dataset, "model": family, "habit": name}
                results += [case | one_run(traffic, habit, random) for _ in range(options.runs)]
    table = pd.DataFrame(results)
    for by in ("habit", "data"):
        print((100 * table.groupby(by, sort=False).mean(numeric_only=True)).round(1).to_string(), end="\n\n")
    print((100 * table.pivot_table("covered", "habit", "data", sort=False)).round(1).to_string(), end="\n\n")
    cases = table.groupby(["data", "model", "habit"])[["covered", "has interval", "truth"]].mean()
    print(f"The lowest coverage:\n{cases.nsmallest(3, 'covered').round(3)}")
    print(f"The highest accuracy: {cases.truth.max():.3f}")


if __name__ == "__main__":
    main()
