"""Confidence intervals for proportions."""

from __future__ import annotations

from math import sqrt
from statistics import NormalDist


def wilson(successes: float, total: float, confidence: float = 0.95) -> tuple[float, float]:
    """The Wilson score interval, which stays inside [0, 1] and is sound for small counts. No trials give (0, 1)."""
    if total <= 0:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (successes + z * z / 2) / (total + z * z)
    half = z * sqrt(successes * (total - successes) / total + z * z / 4) / (total + z * z)
    # Rounding can leave an end a hair short of 0 or 1, which would put the estimate outside its own interval.
    return (0.0 if successes <= 0 else centre - half), (1.0 if successes >= total else centre + half)
