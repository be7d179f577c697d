"""Accuracy of the default consensus beside the majority vote, on real and on simulated crowds.

python -m benchmarks.consensus
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from annotations.methods.answers import AnswerTable
from annotations.methods.consensus import consensus, ranked_votes
from benchmarks.shared_data import DATA

# items, people, classes, answers per item
CROWDS = {
    "mixed skill": (1000, 60, 4, 5),
    "equal skill": (300, 10, 3, 3),
    "own habits": (800, 100, 4, 3),
    "rare class": (4000, 100, 2, 3),
    "hard items": (1000, 80, 2, 5),
    "spammers": (1000, 50, 5, 5),
    "few answers each": (1000, 1000, 3, 5),
    "40 classes": (1000, 20, 40, 3),
    "small team": (41, 5, 7, 5),
}
Crowd = tuple[AnswerTable, dict[str, str]]


def real_crowd(folder: Path) -> Crowd:
    with (folder / "label.csv").open() as answers, (folder / "truth.csv").open() as truth:
        table = AnswerTable.of((row["item"], row["worker"], [row["label"]]) for row in csv.DictReader(answers))
        return table, {row["item"]: row["truth"] for row in csv.DictReader(truth)}


def simulated_crowd(kind: str, seed: int) -> Crowd:
    random = np.random.default_rng(seed)
    items, people, classes, per_item = CROWDS[kind]
    truth = random.choice(classes, items, p=[0.88, 0.12] if kind == "rare class" else random.dirichlet([5] * classes))
    alike = kind in ("equal skill", "small team")
    skill = (random.uniform(0.65, 0.8, people) if alike else random.beta(5, 2, people))[:, None, None]
    confusion = skill * np.eye(classes) + (1 - skill) * (1 - np.eye(classes)) / (classes - 1)
    if kind in ("own habits", "rare class"):
        confusion = np.apply_along_axis(random.dirichlet, 2, 6 * confusion)
    if kind == "spammers":
        confusion[: people // 3] = random.dirichlet([0.7] * classes, (people // 3, 1))
    effort = random.pareto(1.5, people) + 0.2

    def answers() -> Iterator[tuple[str, int, list[str]]]:
        for item in range(items):
            # A hard item lures everyone to the same class, so their mistakes are not independent.
            hard = random.beta(0.6, 1.6) if kind in ("hard items", "small team") else 0
            lure = (np.eye(classes)[random.integers(classes)] + 1 / classes) / 2
            for person in random.choice(people, per_item, replace=False, p=effort / effort.sum()):
                chances = (1 - hard) * confusion[person, truth[item]] + hard * lure
                yield str(item), person, [str(random.choice(classes, p=chances))]

    return AnswerTable.of(answers()), {str(item): str(label) for item, label in enumerate(truth)}


def accuracies(table: AnswerTable, truth: dict[str, str]) -> tuple[float, float]:
    """Of the majority vote, with ties broken by a fair coin, and of the weighted consensus."""
    scores = []
    for item, votes, labels in zip(table.items, ranked_votes(table), consensus(table), strict=True):
        if item in truth:
            tied = [label for label, count in votes.items() if count == max(votes.values())]
            scores.append(((truth[item] in tied) / len(tied), labels == [truth[item]]))
    majority, weighted = np.mean(scores, axis=0)
    return majority, weighted


def main() -> None:
    real = {folder.name: accuracies(*real_crowd(folder)) for folder in sorted((DATA / "crowd").glob("*/"))}
    rows = real | {"mean of those": np.mean(list(real.values()), axis=0)}
    for kind, (items, *_) in CROWDS.items():
        seeds = range(100, 100 + max(3, 2000 // items))
        rows[f"simulated: {kind}"] = np.mean([accuracies(*simulated_crowd(kind, seed)) for seed in seeds], axis=0)
    print(f"{'':30}majority  weighted")
    for name, (majority, weighted) in rows.items():
        print(f"{name:30}{majority:8.3f}{weighted:10.3f}")


if __name__ == "__main__":
    main()
