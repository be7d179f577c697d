"""The accuracy of a batch of which only some rows have been labelled.

Rows are labelled because someone chose them, so they say little about the others. Each row therefore has a permanent
random number, and every random share labels the rows with the lowest. Those form one simple random sample of the whole
batch, whatever else has been labelled, and however many rounds it took.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seal_analysis.sampling import is_rough
from seal_platform.records import StoredRecord

FEWEST_SAMPLED = 5
# The share of a sample that may still lack a label, for it to give one figure, and for it to give only a range.
FEW_MISSING, MOST_MISSING = 0.1, 1 / 3
# About the width of a 95% interval for a share, times the square root of the number of rows.
_WIDTH = 1.6


@dataclass(frozen=True, kw_only=True)
class BatchAccuracy(StoredRecord):
    """What can be said of a model on a partly labelled batch. With too few random rows there is no `interval`."""

    accuracy: float | None
    interval: tuple[float, float] | None
    labelled: int
    errors: int  # among the labelled rows
    unlabelled: int
    sampled: int  # the labelled rows that speak for the batch
    missing: int  # the rows of that sample that have no label yet
    trained_on: int  # left out of every other count
    # So few rows lack a label that the findings are about the errors. Otherwise they are about the unlabelled rows.
    nearly_labelled: bool

    @property
    def rough(self) -> bool:
        """Whether only the interval is worth showing."""
        return self.accuracy is None or self.interval is None or is_rough(*self.interval)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """How far the labelling of n rows has got. A row that was set aside, or has no prediction, is in no mask."""

    order: np.ndarray  # the row numbers, from `random_order`
    from_file: np.ndarray  # bool (n,): the row came with a label
    chosen: np.ndarray  # bool (n,): it came with none, and has one now
    unlabelled: np.ndarray  # bool (n,)
    trained_on: np.ndarray  # bool (n,): the model may have learnt from it

    @cached_property
    def labelled(self) -> np.ndarray:
        """The rows on which the model can be judged."""
        return (self.from_file | self.chosen) & ~self.trained_on

    @cached_property
    def waiting(self) -> np.ndarray:
        return self.unlabelled & ~self.trained_on

    @property
    def is_partial(self) -> bool:
        """Whether some rows were given a label while others still have none."""
        return bool(self.chosen.any() and self.waiting.any())

    @property
    def needs_estimate(self) -> bool:
        """A file that brought most of its labels along is scored on those, like any other file."""
        return self.is_partial and self.chosen.sum() > self.from_file.sum()

    @property
    def nearly_labelled(self) -> bool:
        return few_are_missing(int(self.labelled.sum()), int(self.waiting.sum()))

    @property
    def left_out(self) -> np.ndarray:
        """A mask of the labelled rows that must stay out of the metrics, slices and curves."""
        if not self.is_partial:
            return np.zeros_like(self.chosen)
        if self.nearly_labelled:
            return self.chosen & self.trained_on
        return self.chosen | self.from_file if self.needs_estimate else self.chosen

    @cached_property
    def drawn(self) -> np.ndarray:
        """The first rows of `order`, as many as promise the narrowest interval. Some may have no label yet."""
        rows = self.order[(self.labelled | self.waiting)[self.order]]
        sizes, missing = np.arange(1, len(rows) + 1), np.cumsum(self.waiting[rows])
        if self.nearly_labelled or not len(rows):
            return rows
        return rows[: np.argmin(missing / sizes + _WIDTH / np.sqrt(sizes)) + 1]

    @cached_property
    def sample(self) -> np.ndarray:
        """A mask of the labelled rows that any metric may be taken on. It is empty while too many are missing."""
        mask = np.zeros_like(self.chosen)
        mask[self.drawn] = self.labelled[self.drawn]
        sampled = int(mask.sum())
        is_enough = sampled >= FEWEST_SAMPLED and few_are_missing(sampled, len(self.drawn) - sampled)
        return mask & (is_enough or self.nearly_labelled)

    def accuracy(self, wrong: np.ndarray) -> BatchAccuracy:
        """Estimate the accuracy on all rows, from the model's errors `wrong` (n,) on the labelled ones.

        The 95% interval is Clopper and Pearson's (1934). A row of the sample that has no label counts as wrong for
        its lower end and as right for its upper end, so it holds even if people skip the hard rows.
        """
        right, size = self.labelled & ~wrong, len(self.drawn)
        hits, missing = int(right[self.drawn].sum()), int(self.waiting[self.drawn].sum())
        accuracy = interval = None
        if self.nearly_labelled or (size - missing >= FEWEST_SAMPLED and missing <= MOST_MISSING * size):
            # Labelled rows count as they are, so the batch cannot do worse or better than they allow.
            rows, known, unknown = (int(mask.sum()) for mask in (self.labelled | self.waiting, right, self.waiting))
            limits = _clopper_pearson(known, known + unknown, rows)
            low, high = np.clip(_clopper_pearson(hits, hits + missing, size), *limits).tolist()
            interval = (low, high) if low < high else limits
            if self.sample.any():
                # The rows that people leave out of a sample are seldom typical, so each counts as half right.
                share = hits / (size - missing) if self.nearly_labelled else (hits + missing / 2) / size
                accuracy = float(np.clip(share, *interval))
        return BatchAccuracy(
            accuracy=accuracy,
            interval=interval,
            labelled=int(self.labelled.sum()),
            errors=int((self.labelled & wrong).sum()),
            unlabelled=int(self.waiting.sum()),
            sampled=size - missing if interval else 0,
            missing=missing if interval else 0,
            trained_on=int(self.trained_on.sum()),
            nearly_labelled=self.nearly_labelled,
        )


def random_order(keys: Sequence[str], seed: int) -> np.ndarray:
    """The row numbers in a random order, which two rows keep when others are added, removed or moved.

    `keys` name the rows' texts. Each copy of a text has its own place, so a common text is drawn more often.
    """
    copies: Counter[str] = Counter()
    digests = bytearray()
    for key in keys:
        copies[key] += 1
        digests += hashlib.blake2b(f"{seed} {key} {copies[key]}".encode(), digest_size=8).digest()
    return np.argsort(np.frombuffer(digests, ">u8"))


def draw_random_share(order: np.ndarray, available: np.ndarray, items: np.ndarray, size: int) -> np.ndarray:
    """The first `size` rows of `order` that are `available` (n,), with one row for each of their `items` (n,)."""
    rows = order[available[order]]
    return rows[np.sort(np.unique(items[rows], return_index=True)[1])[:size]]


def mix_in(picked: np.ndarray, drawn: np.ndarray, seed: int | np.random.Generator | None = None) -> np.ndarray:
    """Put the `drawn` rows at random places among the `picked`. Both keep their order, so people can stop anywhere."""
    is_drawn = np.random.default_rng(seed).permutation(len(picked) + len(drawn)) < len(drawn)
    rows = np.empty(len(is_drawn), dtype=int)
    rows[is_drawn], rows[~is_drawn] = drawn, picked
    return rows


def few_are_missing(labelled: int, missing: int) -> bool:
    return labelled > 0 and missing <= math.ceil(FEW_MISSING * labelled)


def _clopper_pearson(fewest: int, most: int, rows: int) -> tuple[float, float]:
    """The lower end of the 95% interval for `fewest` successes in `rows`, and the upper end of that for `most`."""
    from scipy.special import betaincinv

    low = betaincinv(fewest, rows - fewest + 1, 0.025) if fewest else 0
    high = betaincinv(most + 1, rows - most, 0.975) if most < rows else 1
    return float(low), float(high)
