"""A small world for picking: topics that are clumps of embeddings, each with its own word and one of three labels."""

import numpy as np

from seal_analysis.picking import TrainingRows

LABELS = ["red", "green", "blue"]
WORDS = ["apple", "bridge", "cloud", "drum", "engine", "forest", "garden", "harbour", "island"]


def rows_about(topics, seed):
    """The texts and embeddings of rows about these topics. A topic's label is its number modulo 3."""
    rng = np.random.default_rng(seed)
    texts = [f"the {WORDS[topic]} number {seed}x{row}" for row, topic in enumerate(topics)]
    return texts, np.eye(32)[topics] + 0.08 * rng.normal(size=(len(topics), 32))


def world(wrong_on=(), rows_each=30):
    """Arguments for `pick_rows`, and each row's topic. The model is equally sure of every row, right or wrong."""
    topics, taught = np.repeat(np.arange(9), rows_each), np.repeat(np.arange(9), 8)
    texts, embeddings = rows_about(topics, 1)
    training_texts, training_embeddings = rows_about(taught, 2)
    answers = (topics + np.isin(topics, wrong_on)) % 3
    arguments = {
        "inputs": texts,
        "probabilities": 0.1 + 0.7 * np.eye(3)[answers],
        "labels": LABELS,
        "multi_label": False,
        "embeddings": embeddings,
        "available": np.ones(len(topics), bool),
        "training": TrainingRows(training_texts, np.eye(3, dtype=bool)[taught % 3], training_embeddings),
    }
    return arguments, topics
