"""The people who label a slice's rows disagree with each other."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.significance import Share
from seal_analysis.outcomes import Outcomes

Votes = Mapping[int, Sequence[frozenset[str]]]

_FEWEST_ROWS = 5


def discord_of(votes: Votes, count: int) -> np.ndarray:
    """For each of `count` rows, the mean Jaccard distance between two people's answers. NaN with fewer than two."""
    discord = np.full(count, np.nan)
    for row, answers in votes.items():
        if len(answers) > 1:
            distances = [len(one ^ other) / max(len(one | other), 1) for one, other in combinations(answers, 2)]
            discord[row] = sum(distances) / len(distances)
    return discord


def disagreement(outcomes: Outcomes, rows: np.ndarray, discord: np.ndarray) -> Cause | None:
    """People are split on most of the errors that several answered, and on the slice more often than elsewhere."""
    inside, answered = np.isin(np.arange(len(outcomes)), rows), ~np.isnan(discord)
    # Sets of labels nearly always differ somewhere, so they count only if they differ as much as they agree.
    split = discord >= 0.5 if outcomes.mode == "multi" else discord > 0
    here, elsewhere = Share.of(split[answered & inside]), Share.of(split[answered & ~inside])
    of_errors = Share.of(split[answered & inside & outcomes.wrong])
    compared = elsewhere.rows >= 2 * _FEWEST_ROWS
    if of_errors.hits < _FEWEST_ROWS or of_errors.value < 0.5:
        return None
    if not (here.exceeds(elsewhere, by=0.15) if compared else here.value >= 0.5):
        return None
    evidence = f"People disagree on {here.hits:,} of the {here.rows:,} rows here that two or more answered ({here})"
    disputed = np.flatnonzero(inside & split)
    return Cause(
        kind=CauseKind.DISAGREEMENT,
        evidence=evidence + (f", against {elsewhere} elsewhere." if compared else "."),
        rows=disputed[np.lexsort((-discord[disputed], ~outcomes.wrong[disputed]))].tolist(),
    )
