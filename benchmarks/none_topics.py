"""Whether the topics of the answers "none of these" are the labels that a project lacks.

python -m benchmarks.none_topics [train]

Some of Banking77's intents are withheld, and their texts are answered "none of these". So are texts of other intents,
one for every five. The method's settings were chosen on the training split, and the test split is the default.
"""

import sys
from collections.abc import Sequence

import numpy as np
import pandas as pd

from annotations.methods.topics import group_vectors
from benchmarks.shared_data import DATA
from seal_analysis.encoders import SentenceEncoder, TfidfEncoder

WITHHELD = (1, 3, 5, 10)
DRAWS = 20
PER_INTENT = 40
# An intent is found if one group has at least this F1 with it.
FOUND = 0.7


def draw(intents: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The withheld intents, and the rows that are answered "none of these"."""
    random = np.random.default_rng([count, seed])
    withheld = random.choice(np.unique(intents), count, replace=False)
    is_withheld = np.isin(intents, withheld)
    strays = random.choice(np.flatnonzero(~is_withheld), is_withheld.sum() // 5, replace=False)
    return withheld, np.concatenate([np.flatnonzero(is_withheld), strays])


def score(groups: Sequence[np.ndarray], intents: np.ndarray, withheld: np.ndarray) -> tuple[float, float, float, int]:
    """The share of intents found, their mean best F1, the groups' purity, and the number of groups."""
    shared = np.array([[(intents[group] == each).sum() for each in withheld] for group in groups or [np.arange(0)]])
    sizes = np.array([len(group) for group in groups] or [1])
    best = (2 * shared / (sizes[:, None] + [(intents == each).sum() for each in withheld])).max(axis=0)
    return (best >= FOUND).mean(), best.mean(), shared.max(axis=1).sum() / sizes.sum(), len(groups)


def main(split: str = "test") -> None:
    rows = pd.read_csv(DATA / "banking77" / f"{split}.csv").groupby("category").head(PER_INTENT)
    texts, intents = rows["text"].to_numpy(), rows["category"].to_numpy()
    encoder = SentenceEncoder()
    vectors = encoder.encode(list(texts))
    print("encoder           withheld  found  F1    purity  groups")
    for name in (encoder.description, "TF-IDF"):
        for count in WITHHELD:
            scores = []
            for seed in range(DRAWS):
                withheld, chosen = draw(intents, count, seed)
                if name == "TF-IDF":
                    own = list(texts[chosen])
                    groups = group_vectors(TfidfEncoder.fit(own).encode(own), by_words=True)
                else:
                    groups = group_vectors(vectors[chosen])
                scores.append(score(groups, intents[chosen], withheld))
            found, f1, purity, number = np.mean(scores, axis=0)
            print(f"{name:17} {count:8}  {found:5.0%}  {f1:.2f}  {purity:6.0%}  {number:6.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
