"""How far apart the answers on one item are, and whether it is worth asking another person. Runs on every save."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations


def disagreement(answers: Sequence[frozenset[str]]) -> float:
    """The mean Jaccard distance between two people's answers: 0 when all are the same, 1 when none overlap."""
    counts = Counter(answers)
    total_distance = sum(
        counts[one] * counts[other] * (1 - len(one & other) / len(one | other))
        for one, other in combinations(counts, 2)
    )
    pair_count = len(answers) * (len(answers) - 1) // 2
    return total_distance / max(1, pair_count)


def is_clear(answers: Sequence[frozenset[str]]) -> bool:
    """Whether everyone agrees, or one more answer could not even force a tie."""
    leaders = [count for _, count in Counter(answers).most_common(2)]
    if len(leaders) < 2 or leaders[0] - leaders[1] >= 2:
        return True
    # Sets that differ may still settle every label on its own. A margin is its votes for, less those against.
    label_votes = Counter(label for answer in answers for label in answer)
    margins = [2 * count - len(answers) for count in label_votes.values()]
    return max(margins) > 0 and all(abs(margin) >= 2 for margin in margins)
