"""Finds the words that explain a test's failures."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from suites.methods.fairness import Rate

ALPHA = 0.05
MOST_WORDS = 8


def explaining_words(cases: Sequence[tuple[Collection[str], bool]]) -> list[Rate]:
    """From each case's words and whether it failed, return the words that fail more than chance explains.

    The word with the smallest p of a one-sided Fisher exact test is taken first, and its cases are set aside, so a
    name that only stood beside a failing job is not blamed with it. The level is shared between the words
    (Bonferroni), leaving out those that occur once, which could never reach it (Tarone, 1990).
    """
    # Imported here, since the site must start without SciPy.
    from scipy.stats import hypergeom

    holding: dict[str, set[int]] = defaultdict(set)
    for at, (words, _) in enumerate(cases):
        for word in filter(None, words):
            holding[word].add(at)
    repeated = {word: holding[word] for word in sorted(holding) if len(holding[word]) > 1}
    failed, left = {at for at, (_, fails) in enumerate(cases) if fails}, set(range(len(cases)))
    found: list[Rate] = []
    while len(found) < MOST_WORDS and (
        suspects := {w: own & left for w, own in repeated.items() if own & left & failed}
    ):
        failures = [len(own & failed) - 1 for own in suspects.values()]
        p_values = hypergeom.sf(failures, len(left), len(failed & left), [len(own) for own in suspects.values()])
        if p_values.min() > ALPHA / len(repeated):
            break
        worst = list(suspects.values())[p_values.argmin()]
        # Words that always stand together, such as linked forms, cannot be told apart.
        named = [word for word, own in suspects.items() if own == worst]
        found += [Rate(word, len(holding[word] & failed), len(holding[word])) for word in named]
        left -= worst
    return found[:MOST_WORDS]
