"""MASI and Jaccard distances between sets of labels, and their sums over tens of thousands of different sets."""

from array import array
from itertools import pairwise

import numpy as np
from scipy import sparse

BLOCK = 500_000  # numbers held at once by the steps that would otherwise be quadratic
MOST_SUBSETS = 1_500_000


def set_distance(size: np.ndarray, other_size: np.ndarray, shared: np.ndarray, level: str) -> np.ndarray:
    """Compute the Jaccard or MASI (Passonneau, 2006) distance from the sizes of two sets and of their intersection.

    The arrays broadcast together. Two empty sets agree.
    """
    union = size + other_size - shared
    similarity = shared / np.maximum(union, 1)
    if level == "masi":
        similarity *= np.where(shared == np.minimum(size, other_size), 2 / 3, 1 / 3)
    return np.where(shared == union, 0.0, 1 - similarity)


def summed_set_distances(membership: sparse.csr_array, weights: np.ndarray, level: str) -> np.ndarray:
    """Sum each set's distances to all the sets, with `weights` (sets,). `membership` is 0/1 (sets, labels)."""
    sizes = np.diff(membership.indptr)
    few_subsets = np.sum(2.0 ** np.minimum(sizes, 64)) <= MOST_SUBSETS
    return (_by_subsets if few_subsets else _by_pairs)(membership, sizes, weights, level)


def _distances_from(size: int, largest: int, level: str) -> np.ndarray:
    """Tabulate the distance from a set of `size` labels, by [the other set's size, the number of labels shared]."""
    other_size, shared = np.indices((largest + 1, largest + 1))
    return set_distance(np.array(size), other_size, shared, level)


def _by_subsets(membership: sparse.csr_array, sizes: np.ndarray, weights: np.ndarray, level: str) -> np.ndarray:
    """Compute `summed_set_distances` by counting subsets, without visiting pairs of sets.

    Two sets that share s labels have C(s, t) subsets of t labels in common, and by Newton's formula any function of s
    is the sum over t of C(s, t) times its t-th forward difference at 0.
    """
    subset_ids: dict[int, int] = {}
    subsets, subset_sizes = array("i"), array("i")
    for start, end in pairwise(membership.indptr.tolist()):
        masks = [0]  # every subset of this set, with a bit for each label
        for label in membership.indices[start:end].tolist():
            masks += [mask | 1 << label for mask in masks]
        subsets.extend(subset_ids.setdefault(mask, len(subset_ids)) for mask in masks)
        subset_sizes.extend(mask.bit_count() for mask in masks)
    owner = np.repeat(np.arange(len(sizes)), 2**sizes)
    summed = np.zeros(len(sizes))
    for size in np.unique(sizes):
        distances = _distances_from(size, sizes.max(), level)
        differences = np.column_stack([np.diff(distances, n)[:, 0] for n in range(len(distances))])
        subset_weights = np.bincount(subsets, np.where(sizes == size, weights, 0)[owner])
        summed += np.bincount(owner, subset_weights[subsets] * differences[sizes[owner], subset_sizes])
    return summed


def _by_pairs(membership: sparse.csr_array, sizes: np.ndarray, weights: np.ndarray, level: str) -> np.ndarray:
    """Compute `summed_set_distances` pair by pair, in blocks, for sets too large to list their subsets."""
    membership, summed = membership.astype(np.int64), np.empty(len(sizes))
    offsets = (sizes * (sizes.max() + 1))[:, None]
    for size in np.unique(sizes):
        lookup = _distances_from(size, sizes.max(), level).ravel()
        same_size = np.flatnonzero(sizes == size)
        for block in np.array_split(same_size, min(len(same_size), 1 + len(same_size) * len(summed) // BLOCK)):
            summed[block] = weights @ lookup.take(membership @ membership[block].T.toarray() + offsets)
    return summed
