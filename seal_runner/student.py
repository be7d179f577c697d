"""Student's t distribution, which the standard library lacks."""

from __future__ import annotations

import math


def t_cdf(t: float, degrees: int) -> float:
    """P(T <= t), by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    angle, odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    term, series = math.cos(angle) if odd else 1.0, 0.0
    for step in range(2 + odd, degrees + 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (step - 1) / step
    central = (angle + math.sin(angle) * series) * 2 / math.pi if odd else math.sin(angle) * series
    return min(1.0, max(0.0, (1 + central) / 2))


def t_quantile(share: float, degrees: int) -> float:
    """The reverse of ``t_cdf``, by bisection on the angle."""
    low, high = -math.pi / 2, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if t_cdf(math.tan(middle), degrees) < share else (low, middle)
    return math.tan(low)
