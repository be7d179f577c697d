"""Made-up rows with a weakness of a known kind."""

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_platform.corpus.actions.datasets import NewRow
from tests.support.clusters import analysed

TOPICS = ["dentist", "pizza", "hotel", "garage", "cinema", "florist"]
WORDS = [f"{first}{second}" for first in ("ba", "ko", "mi", "tu", "re") for second in ("lam", "rin", "dok", "vup")]


class World:
    """Each row has a topic, a length, a shop and a label, all independent. One row in twelve says "never again"."""

    def __init__(self, rows=600, labels=2, seed=0):
        self.random = random = np.random.default_rng(seed)
        self.labels = [f"class {number}" for number in range(labels)]
        self.topic = random.integers(len(TOPICS), size=rows)
        self.length = random.integers(4, 25, size=rows)
        self.shop = random.choice(["north", "south", "east", "west", "online"], rows)
        self.truth = random.integers(labels, size=rows)
        self.never = random.random(rows) < 1 / 12
        self.texts = []
        for topic, length, never in zip(self.topic, self.length, self.never, strict=True):
            # Half the rows leave their topic unsaid, so that no word can stand in for it.
            words = [TOPICS[topic]] * (random.random() < 0.5) + ["never", "again"] * int(never)
            self.texts.append(" ".join([*words, *random.choice(WORDS, length - len(words))]))
        embeddings = np.eye(16)[self.topic] + random.normal(0, 0.12, (rows, 16))
        self.embeddings = (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).astype(np.float32)

    def wrong(self, group, inside=0.6, outside=0.05):
        return self.random.random(len(self.texts)) < np.where(group, inside, outside)

    def probabilities(self, wrong):
        """A wrong row always gets the next label."""
        return np.eye(len(self.labels))[(self.truth + wrong) % len(self.labels)] * 0.8 + 0.2 / len(self.labels)

    def frame(self, wrong, inputs=None, **metadata):
        probabilities = self.probabilities(wrong)
        outcomes = compute_outcomes(probabilities, [[self.labels[label]] for label in self.truth], self.labels)
        columns = {"shop": self.shop, **metadata}
        rows = [{name: str(values[row]) for name, values in columns.items()} for row in range(len(wrong))]
        return Frame(inputs or self.texts, probabilities, outcomes, self.embeddings, rows)


def world_analysis(project, world, wrong, **options):
    """A finished analysis, in a project with as many labels as the world."""
    labels = project.label_names()
    rows = [
        NewRow(text, [labels[label]], metadata={"shop": str(shop)})
        for text, label, shop in zip(world.texts, world.truth, world.shop, strict=True)
    ]
    return analysed(project, rows, world.probabilities(wrong), world.embeddings, embedding="column:vector", **options)


def f1(rows, group):
    return 2 * group[rows].sum() / (len(rows) + group.sum())
