"""Small made-up datasets whose topics and errors are known."""

import numpy as np

from analysis.methods.frame import Frame
from analysis.methods.outcomes import compute_outcomes

TOPICS = ["dentist", "pizza", "hotel", "parking"]
LABELS = ["negative", "positive"]


def topic_frame(rows=400, seed=0, error_rates=(0.5, 0.1, 0.1, 0.1)):
    """Row i is about TOPICS[i % 4], and the model is wrong on each topic at the given rate."""
    random = np.random.default_rng(seed)
    topics = np.arange(rows) % len(TOPICS)
    truth = random.integers(2, size=rows)
    wrong = random.random(rows) < np.array(error_rates)[topics]
    sure = random.uniform(0.6, 0.99, rows)
    positive = np.where(truth ^ wrong, sure, 1 - sure)
    probabilities = np.column_stack([1 - positive, positive])
    embeddings = np.eye(48)[topics] + random.normal(0, 0.05, (rows, 48))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    texts = [f"The {TOPICS[topic]} was {('poor', 'fine')[truth[row]]} on day {row}" for row, topic in enumerate(topics)]
    outcomes = compute_outcomes(probabilities, [[LABELS[label]] for label in truth], LABELS)
    return Frame(texts, probabilities, outcomes, embeddings.astype(np.float32))
