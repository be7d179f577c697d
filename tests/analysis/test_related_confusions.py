"""Clusters among many labels, where nearly every (expected, got) pair is rare."""

import numpy as np
import pytest

from seal_analysis.clustering import ClusterOptions, cluster_rows, describe_errors, paper_clusters
from seal_analysis.outcomes import compute_outcomes

LABELS = list("abcdefghijklmnopqrstuvwx")


def outcomes_of(pairs, mode="single"):
    """Each pair is a row's labels and the model's, a letter for each."""
    scores = np.array([[0.9 if label in got else 0.1 / 23 for label in LABELS] for _, got in pairs])
    return compute_outcomes(scores, [list(expected) or None for expected, _ in pairs], LABELS, mode)


def families_of_three():
    """Eight families of three labels, each confused in all six ways, twice. A family's texts are only loosely alike."""
    pairs = [
        (expected, got)
        for start in range(0, 24, 3)
        for expected in LABELS[start : start + 3]
        for got in LABELS[start : start + 3]
        if expected != got
    ]
    pairs = [pair for pair in pairs for _ in range(2)]
    family = np.arange(len(pairs)) // 12
    embeddings = np.eye(16)[family] + np.random.default_rng(0).normal(0, 0.5, (len(pairs), 16))
    return outcomes_of(pairs), embeddings.astype(np.float32), family


def test_confusions_that_share_labels_end_up_together():
    outcomes, embeddings, family = families_of_three()
    clusters = cluster_rows(np.arange(len(family)), outcomes, embeddings, ClusterOptions())
    assert sorted(family[rows].tolist() for rows in clusters) == [[number] * 12 for number in range(8)]
    assert all(describe_errors(rows, outcomes).startswith("mix-ups among") for rows in clusters)


@pytest.mark.parametrize("options", [ClusterOptions(count=5), ClusterOptions(enabled=False)])
def test_the_controls_give_the_papers_clusters(options):
    outcomes, embeddings, family = families_of_three()
    ours, papers = (
        way(np.arange(len(family)), outcomes, embeddings, options) for way in (cluster_rows, paper_clusters)
    )
    assert {frozenset(rows) for rows in ours} == {frozenset(rows) for rows in papers}


def test_a_common_confusion_is_a_cluster_by_itself():
    pairs = [("a", "b")] * 12 + [(label, "b") for label in LABELS[2:]]
    embeddings = np.random.default_rng(0).normal(size=(len(pairs), 8)).astype(np.float32)
    clusters = cluster_rows(np.arange(len(pairs)), outcomes_of(pairs), embeddings, ClusterOptions())
    assert list(range(12)) in [sorted(rows) for rows in clusters]


@pytest.mark.parametrize(
    ("pairs", "mode", "description"),
    [
        ("a>b b>a a>b b>a", "single", "a and b taken for each other"),
        ("a>b a>b a>b c>d", "single", "a taken for b (3 of 4)"),
        ("a>b a>b a>c a>d a>e", "single", "a taken for b or 3 other labels"),
        ("a>x b>x c>x", "single", "x predicted for a or 2 other labels"),
        ("a>b b>c c>a", "single", "mix-ups among a, b and c"),
        ("a>b c>a a>d e>a", "single", "a mixed up with b or 3 other labels"),
        ("a>b c>d e>f g>h i>j k>l m>n", "single", "mixed error types"),
        ("ab>a ab>a c>cb", "multi", "b missed (2 of 3)"),
        ("ab>a c>cb", "multi", "mistakes about b"),
        (">a >b >a >b", "single", "unsure, predicted a or b"),
    ],
)
def test_the_error_type_says_what_most_rows_share(pairs, mode, description):
    pairs = [pair.split(">") for pair in pairs.split()]
    assert describe_errors(np.arange(len(pairs)), outcomes_of(pairs, mode)) == description
