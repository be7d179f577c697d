"""Names made of keywords that are true of most of a group's rows, and that no other group has."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from seal_analysis.keywords import Terms, keyword_name, root, tokenize

MIX = "a mix: "
_KEYWORDS_IN_NAME = 3
_LONGEST = 120  # A “word” can be a long code, and a stored name must have room for what tells it apart.


def is_most(holds: np.ndarray) -> bool:
    """Whether more than half of a mask is set."""
    return 2 * int(holds.sum()) > len(holds)


def name_from_keywords(terms: Terms, rows: np.ndarray, keywords: Sequence[str]) -> str:
    """Name the row numbers `rows` by their `keywords`, which come best first.

    In “a, b”, most rows hold each word. In “a, b or c”, most hold one of them. Otherwise the name is “a mix: a, b, c”.
    """
    if not keywords:
        return keyword_name([])
    held = terms.holding(keywords, rows)
    shared = [keyword for keyword, holds in zip(keywords, held, strict=True) if is_most(holds)]
    if keywords[0] in shared:
        return keyword_name(shared)
    if is_most(held[:_KEYWORDS_IN_NAME].max(axis=0)):
        *first, last = keywords[:_KEYWORDS_IN_NAME]
        return f"{', '.join(first)} or {last}"
    return keyword_name(shared) if shared else MIX + keyword_name(list(keywords))


def distinct_name(
    name: str, terms: Terms, rows: np.ndarray, keywords: Sequence[str], taken: Mapping[str, Sequence[int] | np.ndarray]
) -> str:
    """Return `name`, or if another group has it, add a keyword that sets `rows` apart from that group, or a number.

    `taken` gives the rows of each of the other groups by its name, in lower case.
    """
    if name.lower() not in taken:
        return name
    used = set(map(root, tokenize(name)))
    unused = [keyword for keyword in keywords if not used.issuperset(map(root, tokenize(keyword)))]
    here, there = terms.holding(unused, rows), terms.holding(unused, np.asarray(taken[name.lower()], dtype=int))
    additions = [
        keyword if is_most(ours) else f"some: {keyword}"
        for keyword, ours, theirs in zip(unused, here, there, strict=True)
        if ours.sum() * len(theirs) > 2 * theirs.sum() * len(ours)
    ]
    for addition in additions:
        if (longer := f"{name} ({addition[:60]})").lower() not in taken:
            return longer
    return next(longer for number in count(2) if (longer := f"{name} ({number})").lower() not in taken)


def names_from_keywords(
    terms: Terms, groups: Sequence[tuple[np.ndarray, Sequence[str]]], taken: Mapping[str, Sequence[int]] | None = None
) -> list[str]:
    """Give each of `groups`, as (rows, keywords), a name of its own. `taken` is as for `distinct_name`."""
    named: dict[str, Sequence[int] | np.ndarray] = dict(taken or {})
    names = []
    for rows, keywords in groups:
        names.append(distinct_name(name_from_keywords(terms, rows, keywords)[:_LONGEST], terms, rows, keywords, named))
        named[names[-1].lower()] = rows
    return names
