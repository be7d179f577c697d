"""With many labels, how do clusters of related confusions compare with the SEAL paper's?

    python -m benchmarks.clusters [--datasets banking77 emotions]

Three kinds of model are trained on each dataset, and their errors on its test rows are clustered both ways.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks.retraining import FAMILIES
from benchmarks.splits import split_of
from benchmarks.trained import trained_probabilities
from seal_analysis.clustering import (
    ClusterOptions,
    cluster_rows,
    describe_errors,
    high_loss_rows,
    importance,
    paper_clusters,
)
from seal_analysis.encoders import unit_rows
from seal_analysis.outcomes import Outcomes, compute_outcomes


def measure(clusters: list[np.ndarray], outcomes: Outcomes, embeddings: np.ndarray) -> dict[str, float]:
    clusters = sorted(clusters, key=lambda rows: importance(rows, outcomes))
    sizes = np.array([len(rows) for rows in clusters])
    is_mixed = np.array([describe_errors(rows, outcomes) == "mixed error types" for rows in clusters])
    labels = [
        Counter(label for row in rows for label in {outcomes.expected[row], outcomes.got[row]}) for rows in clusters
    ]
    points = unit_rows(embeddings - embeddings.mean(axis=0))
    cosines = [(np.sum(points[rows].sum(axis=0) ** 2) - len(rows)) / max(len(rows) - 1, 1) for rows in clusters]
    return {
        "clusters": len(clusters),
        "of three rows or fewer": np.mean(sizes <= 3),
        "rows in mixed clusters": sizes[is_mixed].sum() / sizes.sum(),
        "mixed, of the largest ten": is_mixed[:10].sum(),
        "purity": sum(max(each.values()) for each in labels) / sizes.sum(),
        "purity, largest ten": sum(max(each.values()) for each in labels[:10]) / sizes[:10].sum(),
        "cosine within": sum(cosines) / sizes.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["banking77", "emotions"])
    results = []
    for dataset in parser.parse_args().datasets:
        split, options = split_of(dataset), ClusterOptions()
        label_sets = [[split.labels[target]] for target in split.test.targets]
        for family in FAMILIES:
            outcomes = compute_outcomes(trained_probabilities(dataset, family), label_sets, split.labels)
            for name, method in (("paper", paper_clusters), ("related", cluster_rows)):
                clusters = method(high_loss_rows(outcomes, options), outcomes, split.test.embeddings, options)
                results.append({"data": dataset, "method": name} | measure(clusters, outcomes, split.test.embeddings))
    print(pd.DataFrame(results).groupby(["data", "method"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
