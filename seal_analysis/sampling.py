"""Samples of rows: the seeded one that a model is run on, and when one is too small to give a figure."""

import numpy as np

from seal_platform.errors import BadInput

MAX_SEED = 2**31 - 1


def sample_rows(count: int, size: int | None, seed: int = 0) -> list[int]:
    """`size` of `count` rows in the order drawn, or all with None. A larger sample starts with a smaller one's rows."""
    if size is not None and size < 1:
        raise BadInput("A sample needs at least one row.")
    if not 0 <= seed <= MAX_SEED:
        raise BadInput(f"A seed is a whole number from 0 to {MAX_SEED:,}.")
    # NumPy never changes this generator's numbers, so a sample can be extended after an upgrade.
    return np.random.RandomState(seed).permutation(count)[:size].tolist()


def is_rough(low: float, high: float) -> bool:
    """Whether the interval of a share is too wide for the estimate itself to be worth showing."""
    return high - low > 0.2
