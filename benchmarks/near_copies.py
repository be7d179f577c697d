"""Near-copies of test rows in training: how many the search finds of all there are, and how it scales.

python -m benchmarks.near_copies [--rows 100000]
"""

import argparse
import random
import resource
import time

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.retraining import DATASETS
from seal_analysis.fingerprints import plain_parts
from seal_analysis.near_copies import SHINGLE, THRESHOLD, CopyIndex


def rows_with_a_near_copy(test: list[str], train: list[str]) -> set[int]:
    """By comparing every pair."""
    plain = [plain_parts(text)[0].ljust(SHINGLE, "\0") for text in test + train]
    shingles = CountVectorizer(analyzer="char", ngram_range=(SHINGLE, SHINGLE), binary=True, lowercase=False)
    matrix = shingles.fit_transform(plain)
    sizes, others, found = np.diff(matrix.indptr), matrix[len(test) :].T.tocsr(), set()
    for start in range(0, len(test), 200):
        rows = slice(start, min(start + 200, len(test)))
        shared = (matrix[rows] @ others).toarray()
        best = (shared / (sizes[rows, None] + sizes[len(test) :] - shared)).max(axis=1)
        found.update((start + np.flatnonzero(best >= THRESHOLD)).tolist())
    return found


def timed(name: str, test: list[str], train: list[str]) -> None:
    began = time.process_time()
    found = CopyIndex(train).search(test)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = f"{len(test):,} × {len(train):,} of {np.mean([len(text) for text in test]):.0f} characters"
    print(f"{name}, {size}: {len(found):,} found in {seconds:.0f} CPU s, peak {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=100_000)
    rows, chance = parser.parse_args().rows, random.Random(0)
    sentences = [text for name in ("banking77", "emotions") for text, _ in DATASETS[name]()[0]]
    timed("Two sentences", *([" ".join(chance.sample(sentences, 2)) for _ in range(rows)] for _ in range(2)))
    template = "Dear customer, your order number {} has been sent, and it should be with you within three days."
    timed("One template", *([template.format(chance.getrandbits(30)) for _ in range(rows)] for _ in range(2)))
    for name, load in DATASETS.items():
        train, test = ([text for text, _ in part] for part in load())
        found, truth = CopyIndex(train).search(test), rows_with_a_near_copy(test, train)
        hits, exact = len(truth & {each.row for each in found}), sum(each.is_copy for each in found)
        print(f"{name}: {len(found)} of {len(test):,} rows, {exact} exact; {hits} of the {len(truth)} that there are")


if __name__ == "__main__":
    main()
