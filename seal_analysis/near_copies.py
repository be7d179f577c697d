"""Finding the texts of one set that are copies or near-copies of another's, with no model.

Resemblance is the Jaccard index of two texts' character shingles (Broder, "On the resemblance and containment of
documents", 1997). MinHash signatures in bands propose a bounded number of candidates for each text, and the best of
those are measured exactly. So a reported pair is always right, and time and memory grow linearly with the rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from seal_analysis.fingerprints import plain_parts
from seal_runner.suite import Input

SHINGLE = 5
THRESHOLD = 0.7
# A pair at the threshold shares a band with probability 1 - (1 - 0.7⁴)²⁰, which is 0.996.
BANDS, BAND_SIZE = 20, 4
# An estimate from 80 hashes has a standard error of 0.05 at the threshold.
_SLACK = 0.15
_FROM_A_BUCKET, _MEASURED = 3, 3
_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE = 10_000, 100_000
_MIX = np.uint64(0x9E3779B97F4A7C15)

Parts = tuple[str, ...]


class NearCopy(NamedTuple):
    row: int
    other_row: int
    resemblance: float
    # They differ at most in case, spacing and punctuation.
    is_copy: bool


class CopyIndex:
    """The texts to search among. Build it once for several searches."""

    def __init__(self, inputs: Sequence[Input], on_progress: Callable[[int, int], None] | None = None) -> None:
        self._first_row: dict[Parts, int] = {}
        for row, one in enumerate(inputs):
            self._first_row.setdefault(tuple(plain_parts(one)), row)
        self._texts = list(self._first_row)
        self._signatures = minhash(self._texts, on_progress)
        self._buckets = []
        for band in range(BANDS):
            keys = _band_keys(self._signatures, band)
            order = np.argsort(keys, kind="stable").astype(np.int32)
            self._buckets.append((keys[order], order))

    def search(
        self,
        inputs: Sequence[Input],
        threshold: float = THRESHOLD,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> list[NearCopy]:
        """For each of `inputs` that has one, in order: its closest text with at least this resemblance."""
        found = []
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            if on_progress:
                on_progress(start, len(inputs))
            texts = dict(enumerate((tuple(plain_parts(one)) for one in inputs[start : start + _ROWS_AT_ONCE]), start))
            best = {row: (1.0, text) for row, text in texts.items() if text in self._first_row}
            rest = [row for row in texts if row not in best]
            for at, candidate in self._candidates(minhash([texts[row] for row in rest]), threshold - _SLACK):
                row, other = rest[at], self._texts[candidate]
                score = resemblance(texts[row], other)
                if score >= threshold and score > best.get(row, (0.0,))[0]:
                    best[row] = score, other
            for row, (score, other) in sorted(best.items()):
                found.append(NearCopy(row, self._first_row[other], score, other == texts[row]))
        return found

    def _candidates(self, signatures: np.ndarray, least: float) -> list[list[int]]:
        """Pairs of a row of `signatures` and one of the texts: for each row, the few with the highest estimates."""
        size, codes = len(self._texts), []
        for band, (keys, order) in enumerate(self._buckets):
            wanted = _band_keys(signatures, band)
            first, last = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
            # Boilerplate makes huge buckets, so each band takes only a few, from a place of its own.
            for step in range(_FROM_A_BUCKET):
                rows = np.flatnonzero(last - first > step)
                places = first[rows] + (band * _FROM_A_BUCKET + step) % (last - first)[rows]
                codes.append(rows * size + order[places])
        rows, others = np.divmod(np.unique(np.concatenate(codes)), max(size, 1))
        estimates = np.zeros(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            estimates[part] = (signatures[rows[part]] == self._signatures[others[part]]).mean(axis=1)
        ranked = np.lexsort((-estimates, rows))
        rank = np.arange(len(rows)) - np.searchsorted(rows, rows[ranked])
        kept = ranked[(rank < _MEASURED) & (estimates[ranked] >= least)]
        return np.column_stack([rows[kept], others[kept]]).tolist()


def resemblance(one: Parts, other: Parts) -> float:
    """Of two pairs, that of the less alike texts: two questions about one passage are not near-copies."""
    if len(one) != len(other):
        return 0.0
    sets = ((_shingles(first), _shingles(second)) for first, second in zip(one, other, strict=True))
    return min((shared := len(first & second)) / (len(first) + len(second) - shared) for first, second in sets)


def _shingles(text: str) -> set[str]:
    return {text[start : start + SHINGLE] for start in range(max(len(text) - SHINGLE, 0) + 1)}


def minhash(texts: Sequence[Parts], on_progress: Callable[[int, int], None] | None = None) -> np.ndarray:
    """uint32 (n, BANDS * BAND_SIZE). Two rows agree in a column with the probability of their texts' resemblance."""
    multipliers, offsets = np.random.default_rng(0).integers(2**32, size=(2, BANDS * BAND_SIZE), dtype=np.uint32)
    signatures = np.empty((len(texts), len(multipliers)), np.uint32)
    ends = np.cumsum([sum(map(len, parts)) + SHINGLE for parts in texts])
    start = 0
    while start < len(texts):
        if on_progress:
            on_progress(start, len(texts))
        stop = int(np.searchsorted(ends, ends[start] + _CHARACTERS_AT_ONCE))
        hashes, firsts = _shingle_hashes(["\0".join(parts).ljust(SHINGLE, "\0") for parts in texts[start:stop]])
        for column, (multiplier, offset) in enumerate(zip(multipliers | 1, offsets, strict=True)):
            signatures[start:stop, column] = np.minimum.reduceat(hashes * multiplier + offset, firsts)
        start = stop
    return signatures


def _shingle_hashes(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """uint32 hashes of every text's shingles, one text after another, and where each text's begin."""
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    hashes = _combined(np.lib.stride_tricks.sliding_window_view(characters, SHINGLE))
    counts = np.array([len(text) - SHINGLE + 1 for text in texts])
    # Those that would span two texts are passed over.
    within = np.arange(counts.sum()) + (SHINGLE - 1) * np.repeat(np.arange(len(texts)), counts)
    return (hashes[within] >> np.uint64(32)).astype(np.uint32), np.cumsum(counts) - counts


def _band_keys(signatures: np.ndarray, band: int) -> np.ndarray:
    return _combined(signatures[:, band * BAND_SIZE : (band + 1) * BAND_SIZE])


def _combined(numbers: np.ndarray) -> np.ndarray:
    """uint64 (n,): a hash of each row of (n, k)."""
    hashes = np.zeros(len(numbers), np.uint64)
    for column in numbers.T:
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ column) * _MIX
    return hashes
