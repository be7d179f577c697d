"""Made-up data in which it is known which labels are wrong."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes

WORDS = {
    "negative": ["awful", "bland", "cold", "dirty", "greasy", "noisy", "rude", "slow", "stale"],
    "positive": ["bright", "cosy", "crisp", "fresh", "friendly", "lovely", "quick", "superb", "tasty"],
    "question": ["how", "what", "when", "where", "whether", "which", "whom", "whose", "why"],
}


@dataclass
class Noisy:
    texts: list
    given: list
    true: list
    labels: list
    probabilities: np.ndarray  # of a model that is right on nine rows in ten, and never saw the labels
    embeddings: np.ndarray

    @property
    def wrong(self):
        return np.array([set(given) != set(true) for given, true in zip(self.given, self.true, strict=True)])

    def frame(self, mode="single"):
        outcomes = compute_outcomes(self.probabilities, self.given, self.labels, mode)
        return Frame(self.texts, self.probabilities, outcomes, self.embeddings)


def noisy(rows=200, classes=2, share=0.1, seed=0):
    random = np.random.default_rng(seed)
    labels, true = list(WORDS)[:classes], np.arange(rows) % classes

    def spoiled(rate):
        return (true + (random.random(rows) < rate) * random.integers(1, classes, rows)) % classes

    given, predicted = spoiled(share), spoiled(0.1)
    texts = [f"Visit {row}: {', '.join(random.permutation(WORDS[labels[true[row]]])[:3])}" for row in range(rows)]
    probabilities = np.where(np.eye(classes, dtype=bool)[predicted], 0.9, 0.1 / (classes - 1))
    embeddings = np.eye(16)[true] + random.normal(0, 0.25, (rows, 16))
    embeddings = (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).astype(np.float32)
    named = [[[labels[index]] for index in each] for each in (given, true)]
    return Noisy(texts, *named, labels, probabilities, embeddings)


def noisy_analysis(project, data):
    from tests.support.clusters import analysed

    return analysed(project, list(zip(data.texts, data.given, strict=True)), data.probabilities, data.embeddings)


def review_queue(analysis, size=None, audit=None, **settings):
    from analysis.actions.mislabels import select_candidates
    from annotations.actions.queues import create_queue

    user = analysis.run.created_by
    selection = select_candidates(user, analysis, size, audit)
    return create_queue(user, analysis.project, "Check", selection=selection, kind="verdict", **settings)


def review_truthfully(user, queue, data, count):
    """Give the true label of the next `count` items, and let the jobs run as they are asked for."""
    from annotations.actions.leases import claim
    from annotations.actions.verdicts import give_verdict
    from tests.support.site import run_jobs

    true = dict(zip(data.texts, data.true, strict=True))
    for _ in range(count):
        for task in claim(user, queue):
            give_verdict(user, task, "other", true[task.item.text])
        run_jobs()


def mislabelled_topic(rows=240):
    """Beside a few slips, nearly every row about one topic has the wrong label, so that it looks like a rule."""
    data = noisy(rows, share=0.04)
    for row in range(0, rows, 10):
        data.texts[row] = f"Visit {row}: the car park and its gate"
        data.embeddings[row] = np.eye(16)[9] + data.embeddings[row] / 4
        data.given[row] = ["positive"] if row % 100 else data.true[row]
    data.probabilities = np.full_like(data.probabilities, 0.5)
    return data
