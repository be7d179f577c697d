"""A share of some rows, and whether one share is clearly above another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Stricter than usual, because a slice was picked for its errors and is then asked several questions.
ALPHA = 0.005


@dataclass(frozen=True)
class Share:
    hits: int
    rows: int

    @classmethod
    def of(cls, marks: np.ndarray) -> Self:
        return cls(int(marks.sum()), len(marks))

    @property
    def value(self) -> float:
        return self.hits / max(self.rows, 1)

    def __str__(self) -> str:
        return f"{self.value:.0%}"

    def exceeds(self, other: "Share", by: float = 0.0) -> bool:
        """Whether this share is higher by more than `by`, and beyond chance by a one-sided Fisher's exact test."""
        from scipy.stats import hypergeom

        if not other.rows or self.value - other.value <= by:
            return False
        return bool(hypergeom.sf(self.hits - 1, self.rows + other.rows, self.hits + other.hits, self.rows) <= ALPHA)


def counted(count: int, noun: str = "row") -> str:
    """As in "no rows", "1 row" and "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{f'{count:,}' if count else 'no'} {noun}s"
