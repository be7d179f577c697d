"""Peak memory and CPU time of the full agreement report and the consensus, on 100,000 multi-label answers.

python -m benchmarks.agreement
"""

import resource
import time
from collections.abc import Iterator

import numpy as np

from annotations.methods.agreement import fitting_levels, report
from annotations.methods.answers import AnswerTable
from annotations.methods.consensus import consensus

ITEMS, PER_ITEM, PEOPLE, LABELS = 20_000, 5, 50, 28


def answers() -> Iterator[tuple[int, int, list[str]]]:
    random = np.random.default_rng(0)
    for item in range(ITEMS):
        plausible = random.integers(LABELS, size=3)
        for person in random.choice(PEOPLE, PER_ITEM, replace=False).tolist():
            ticked = [*plausible[random.random(3) < 0.6], *random.integers(LABELS, size=random.integers(3))]
            yield item, person, [f"label {label}" for label in ticked]


def main() -> None:
    table = AnswerTable.of(answers())
    start = time.process_time()
    alpha = report(table, fitting_levels(table, ordered=False)).headline.alpha
    middle = time.process_time()
    consensus(table)
    print(f"{len(table):,} answers, {len(table.values):,} different label sets, alpha {alpha:.3f}")
    print(f"report {middle - start:.1f} s, consensus {time.process_time() - middle:.1f} s of CPU")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
