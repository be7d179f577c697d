"""How often a comparison calls a weak label better: after a plain retraining, and after its training rows have doubled.

    python -m benchmarks.targets [--seeds 10]

Each model is trained on a random 90% of half of the training rows.
The targets are the first model's three weakest labels.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.retraining import DATASETS, FAMILIES
from seal_analysis.comparison import Change, target_p_values, verdict
from seal_runner.significance import holm

TARGETS = 3


def change_on(rows: np.ndarray, before: np.ndarray, after: np.ndarray) -> Change:
    """All three are masks: the rows of a label, and the errors of the two models."""
    size = int(rows.sum())
    errors, fixed, broken = (int((rows & mask).sum()) for mask in (before, before & ~after, after & ~before))
    return Change(rows=size, changed=fixed + broken, scored=size, errors_before=errors, fixed=fixed, broken=broken)


def measure(dataset: str, seeds: int) -> dict[str, float]:
    train, test = DATASETS[dataset]()
    terms = TfidfVectorizer(max_features=4000, sublinear_tf=True, dtype=np.float32)
    features, tested = terms.fit_transform([text for text, _ in train]), terms.transform([text for text, _ in test])
    given, gold = (np.array([label for _, label in rows]) for rows in (train, test))
    labels = [label for label in np.unique(gold) if (gold == label).sum() >= 20]

    def errors(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rows = rows & (rng.random(len(rows)) < 0.9)
        return FAMILIES["linear"](int(rng.integers(2**31))).fit(features[rows], given[rows]).predict(tested) != gold

    def weakest(wrong: np.ndarray) -> np.ndarray:
        return np.argsort([-wrong[gold == label].mean() for label in labels])[: min(TARGETS, len(labels) - 1)]

    better: dict[str, list[bool]] = defaultdict(list)
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        half = rng.random(len(given)) < 0.5
        before, retrained = errors(half, rng), errors(half, rng)
        targets = weakest(before)
        doubled = errors(half | np.isin(given, np.array(labels)[targets]), rng)
        cases = {
            "retrained": (retrained, targets),
            "retrained, chosen by a third model": (retrained, weakest(errors(half, rng))),
            "doubled": (doubled, targets),
        }
        for case, (after, chosen) in cases.items():
            changes = [change_on(gold == label, before, after) for label in labels]
            among_all = holm([change.p_value for change in changes])
            for at, as_target in zip(chosen, target_p_values([changes[at] for at in chosen]), strict=True):
                better[f"{case}: as a target"].append(verdict(changes[at], as_target) == "better")
                better[f"{case}: among all"].append(verdict(changes[at], among_all[at]) == "better")
    return {name: float(np.mean(calls)) for name, calls in better.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    shares = {name: measure(name, seeds) for name in ("banking77", "emotions", "news", "offensive")}
    print(pd.DataFrame(shares).round(2).to_string())


if __name__ == "__main__":
    main()
