"""How well slice discovery finds a planted weak group, and how often it confirms one where there is none.

    python -m benchmarks.slices [--further | --within] [--uneven] [--hide-labels] [--embedding NAME]
        [--seeds 4] [--null-runs 40]

A run's score is the best F1 against the group among a method's top five slices.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import pandas as pd

from benchmarks import planted
from benchmarks.slice_baselines import largest_clusters, split_half, widened_clusters
from seal_analysis.clustering import ClusterOptions, cluster_rows, high_loss_rows
from seal_analysis.frame import Frame
from seal_analysis.slices.discovery import CandidatePool, build_candidates, discover
from seal_analysis.slices.findings import Finding


def best_f1(masks: list[np.ndarray], group: np.ndarray) -> float:
    return max((2 * (mask & group).sum() / (mask.sum() + group.sum()) for mask in masks[:5]), default=0.0)


def search(frame: Frame, pool: CandidatePool) -> list[Finding]:
    options = ClusterOptions()
    frame.clusters = cluster_rows(high_loss_rows(frame.outcomes, options), frame.outcomes, frame.embeddings, options)
    return discover(frame, pool).findings


def run_methods(frame: Frame, pool: CandidatePool, rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """Each method's slices."""
    findings = search(frame, pool)
    ours = [np.isin(np.arange(len(frame)), finding.rows) for finding in findings]
    confirmed = [mask for mask, finding in zip(ours, findings, strict=True) if finding.confirmed]
    return {
        "clusters": largest_clusters(frame),
        "widened": widened_clusters(frame),
        "split half": split_half(frame, rng),
        "scan": ours,
        "scan, confirmed only": confirmed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--further", action="store_true", help="twelve other groups, not used to choose the method")
    parser.add_argument("--within", action="store_true", help="six groups that each lie inside one label")
    parser.add_argument("--uneven", action="store_true", help="half of the labels fail four times as often as the rest")
    parser.add_argument("--hide-labels", action="store_true", help="a coin toss in place of each row's label")
    planted.add_embedding_flag(parser)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--null-runs", type=int, default=40, help="for each dataset")
    options = parser.parse_args()

    started = time.process_time()
    scores: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    alarms: dict[str, list[bool]] = defaultdict(list)
    datasets = planted.WITHIN if options.within else planted.FURTHER if options.further else planted.STANDARD
    for name, groups in datasets.items():
        table = planted.read_table(name)
        texts = table.text.tolist()
        coins = np.random.default_rng(0).choice(["heads", "tails"], len(table))
        labels = coins.tolist() if options.hide_labels else table.label.tolist()
        corpus = planted.Corpus.of(texts, labels, planted.embeddings_by(options.embedding, texts))
        pool = build_candidates(corpus.blank)
        for number, (title, belongs) in enumerate(groups.items(), start=1):
            group = belongs(table).to_numpy(dtype=bool)
            for seed in range(options.seeds):
                rng = np.random.default_rng([seed, number])
                frame = corpus.plant(group, rng, uneven=options.uneven)
                for method, masks in run_methods(frame, pool, rng).items():
                    scores[f"{name} {title} ({group.sum()})"][method] += best_f1(masks, group) / options.seeds
        for seed in range(options.null_runs):
            rng = np.random.default_rng([seed, 0])
            findings = search(corpus.plant(np.zeros(len(table), bool), rng, uneven=options.uneven), pool)
            sources = {finding.source for finding in findings if finding.confirmed}
            alarms["a slice"].append(bool(sources - {"label", "confusion"}))
            alarms["a weak label"].append("label" in sources)
    results = pd.DataFrame(scores).T
    results.loc["mean F1"] = results.mean()
    print(results.round(2).to_string())
    for what, runs in alarms.items():
        print(f"Confirmed {what} in {sum(runs)} of {len(runs)} runs with nothing planted")
    print(f"{time.process_time() - started:.0f} CPU seconds")


if __name__ == "__main__":
    main()
