"""How far apart the answers on one item are, and whether it is worth asking another person. Runs on every save."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations


def disagreement(answers: Sequence[frozenset[str]]) -> float:
    """The mean Jaccard distance between two people's answers: 0 when all are the same, 1 when none overlap."""
    given = Counter(answers)
    apart = sum(given[a] * given[b] * (1 - len(a & b) / len(a | b)) for a, b in combinations(given, 2))
    return apart / max(1, len(answers) * (len(answers) - 1) // 2)


def is_clear(answers: Sequence[frozenset[str]]) -> bool:
    """Whether everyone agrees, or one more answer could not even force a tie."""
    leaders = [count for _, count in Counter(answers).most_common(2)]
    if len(leaders) < 2 or leaders[0] - leaders[1] >= 2:
        return True
    margins = [2 * count - len(answers) for count in Counter(label for answer in answers for label in answer).values()]
    return max(margins) > 0 and all(abs(margin) >= 2 for margin in margins)
