"""Tests of whether a change is more than chance, for the gate's "significant" rule and for comparing runs."""

from __future__ import annotations

import math
from collections.abc import Sequence


def mcnemar_worse(broken: int, fixed: int) -> float:
    """One-sided exact McNemar test: the chance of at least ``broken`` of the changed cases breaking by luck."""
    changed = broken + fixed
    if broken == 0:
        return 1.0
    # Logarithms, because the binomial coefficients of a large suite overflow a float.
    scale = math.lgamma(changed + 1) - changed * math.log(2)
    terms = (math.exp(scale - math.lgamma(k + 1) - math.lgamma(changed - k + 1)) for k in range(broken, changed + 1))
    return min(1.0, math.fsum(terms))


def mcnemar(broken: int, fixed: int) -> float:
    """Two-sided exact McNemar test: only the rows on which two models differ carry evidence."""
    return min(1.0, 2 * mcnemar_worse(max(broken, fixed), min(broken, fixed)))


def fewest_breaks(tests: int, alpha: float) -> int:
    """How many cases of one test must break, with none fixed, to be significant among ``tests`` tests."""
    return math.ceil(math.log2(tests / alpha))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given. It bounds the chance of any false alarm across the tests."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
