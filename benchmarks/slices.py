"""How well slice discovery finds a planted weak group, and how often it confirms one where there is none.

    python -m benchmarks.slices [--further] [--hide-labels] [--tfidf] [--seeds 4] [--null-runs 40]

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


def best_f1(masks: list[np.ndarray], group: np.ndarray) -> float:
    return max((2 * (mask & group).sum() / (mask.sum() + group.sum()) for mask in masks[:5]), default=0.0)


def run_methods(
    frame: Frame, pool: CandidatePool, rng: np.random.Generator
) -> tuple[dict[str, list[np.ndarray]], dict[str, bool]]:
    """Each method's slices, and whether those that test confirmed any."""
    options = ClusterOptions()
    frame.clusters = cluster_rows(high_loss_rows(frame.outcomes, options), frame.outcomes, frame.embeddings, options)
    findings = discover(frame, pool).findings
    ours = [np.isin(np.arange(len(frame)), finding.rows) for finding in findings]
    confirmed = [mask for mask, finding in zip(ours, findings, strict=True) if finding.confirmed]
    halves, half_confirms = split_half(frame, rng)
    slices = {
        "clusters": largest_clusters(frame),
        "widened": widened_clusters(frame),
        "split half": halves,
        "scan": ours,
        "scan, confirmed only": confirmed,
    }
    return slices, {"split half": half_confirms, "scan": bool(confirmed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--further", action="store_true", help="twelve other groups, not used to choose the method")
    parser.add_argument("--hide-labels", action="store_true", help="a coin toss in place of each row's label")
    parser.add_argument("--tfidf", action="store_true", help="TF-IDF in place of the sentence encoder")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--null-runs", type=int, default=40, help="for each dataset")
    options = parser.parse_args()

    started = time.process_time()
    scores: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    alarms: dict[str, list[bool]] = defaultdict(list)
    for name, groups in (planted.FURTHER if options.further else planted.STANDARD).items():
        table = planted.read_table(name)
        texts = table.text.tolist()
        coins = np.random.default_rng(0).choice(["heads", "tails"], len(table))
        labels = coins.tolist() if options.hide_labels else table.label.tolist()
        corpus = planted.Corpus.of(texts, labels, planted.cached_embeddings(texts, options.tfidf))
        pool = build_candidates(corpus.blank)
        for number, (title, belongs) in enumerate(groups.items(), start=1):
            group = belongs(table).to_numpy(dtype=bool)
            for seed in range(options.seeds):
                rng = np.random.default_rng([seed, number])
                for method, masks in run_methods(corpus.plant(group, rng), pool, rng)[0].items():
                    scores[f"{name} {title} ({group.sum()})"][method] += best_f1(masks, group) / options.seeds
        for seed in range(options.null_runs):
            rng = np.random.default_rng([seed, 0])
            for method, alarm in run_methods(corpus.plant(np.zeros(len(table), bool), rng), pool, rng)[1].items():
                alarms[method].append(alarm)
    results = pd.DataFrame(scores).T
    results.loc["mean F1"] = results.mean()
    print(results.round(2).to_string())
    for method, runs in alarms.items():
        print(f"{method}: confirmed a slice in {sum(runs)} of {len(runs)} runs with nothing planted")
    print(f"{time.process_time() - started:.0f} CPU seconds")


if __name__ == "__main__":
    main()
