"""Groups errors whose confusions are related, and says what such a group has in common.

Among many labels nearly every (expected, got) pair is rare, so the pairs cannot serve as error types. Two errors are
related if they share a label, in either direction, or if their labels are used for similar texts.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seal_analysis.encoders import unit_rows
from seal_analysis.outcomes import NO_LABEL, Outcomes

SMALLEST_GROUP = 4
# A group is split no further once one summary holds for this share of its rows.
_COHERENT_SHARE = 2 / 3
_LABELS_TRIED = 6


@dataclass(frozen=True)
class Summary:
    """What the confusions of a group have in common, and the number of its rows for which that is true."""

    text: str
    rows: int


def confusion_features(rows: np.ndarray, outcomes: Outcomes, points: np.ndarray) -> np.ndarray:
    """Place the row numbers `rows`, whose texts are at `points` (rows, d), so that related confusions lie together.

    Returns (rows, features). A row's two labels, the usual texts of those labels, and its own text count alike.
    """
    pairs = np.column_stack([outcomes.expected[rows], outcomes.got[rows]])
    labels = np.setdiff1d(pairs, [NO_LABEL])
    involved = (pairs[:, :, None] == labels).any(axis=1).astype(np.float32)
    texts = unit_rows(points - points.mean(axis=0))
    label_centres = unit_rows(involved.T @ texts)
    return np.hstack([unit_rows(involved), unit_rows(involved @ label_centres), texts])


def ward_groups(rows: np.ndarray, outcomes: Outcomes, features: np.ndarray, size_limit: int) -> Iterator[np.ndarray]:
    """Cut the tree of Ward (1963) on `features` (rows, f) into groups of the row numbers `rows`.

    A branch is split while it has `size_limit` rows, or while no summary fits it and both halves would be worth
    reading.
    """
    from scipy.cluster.hierarchy import linkage, to_tree

    if len(rows) < 2:
        yield rows
        return
    branches = [to_tree(linkage(features, "ward"))]
    while branches:
        branch = branches.pop()
        if branch.count >= size_limit and branch.dist > 1e-6:
            branches += [branch.left, branch.right]
            continue
        group = rows[np.sort(branch.pre_order())]
        can_split = not branch.is_leaf() and min(branch.left.count, branch.right.count) >= SMALLEST_GROUP
        if len(group) >= size_limit:
            # Copies of one text cannot be told apart, so they are cut in file order.
            yield from np.array_split(group, -(-len(group) // (size_limit - 1)))
        elif can_split and not _first_summary(group, outcomes, _COHERENT_SHARE):
            branches += [branch.left, branch.right]
        else:
            yield group


def describe_related(rows: np.ndarray, outcomes: Outcomes) -> str | None:
    """Say what the confusions of `rows` share, with a count unless it is true of all. None if most share nothing."""
    most = (len(rows) // 2 + 1) / len(rows)
    summary = _first_summary(rows, outcomes, _COHERENT_SHARE) or _first_summary(rows, outcomes, most, loosely=True)
    if summary is None:
        return None
    return summary.text if summary.rows == len(rows) else f"{summary.text} ({summary.rows} of {len(rows)})"


def _first_summary(rows: np.ndarray, outcomes: Outcomes, share: float, loosely: bool = False) -> Summary | None:
    """The most specific summary that is true of `share` of `rows`."""
    return next((each for each in _summaries(rows, outcomes, loosely) if each.rows >= share * len(rows) - 1e-9), None)


def _summaries(rows: np.ndarray, outcomes: Outcomes, loosely: bool) -> Iterator[Summary]:
    """Yield the best summary of each form, the most specific first."""
    wrong = outcomes.wrong[rows]
    if not wrong.any():
        yield from _summaries_of_unsure(rows, outcomes, loosely)
        return
    names = outcomes.label_name
    pairs = [(names(outcomes.expected[row]), names(outcomes.got[row])) for row in rows[wrong]]
    if outcomes.mode == "multi":
        # As in the error types, what was missed says most.
        pairs = [(expected, None if expected else got) for expected, got in pairs]
    involved = Counter(label for pair in pairs for label in pair if label)
    common = [label for label, _ in involved.most_common(_LABELS_TRIED)]
    if not common:
        return

    (expected, got), count = Counter(pairs).most_common(1)[0]
    if expected or got:
        yield Summary(describe_confusion(expected, got), count)
    if outcomes.mode != "multi":
        yield from _among(pairs, common, 2, "{} taken for each other")
        for side, form in enumerate(("{} taken for {}", "{} predicted for {}")):
            label, count = max(Counter(pair[side] for pair in pairs).items(), key=lambda item: (bool(item[0]), item[1]))
            if label:
                others = [pair[1 - side] or "no answer" for pair in pairs if pair[side] == label]
                yield Summary(form.format(label, _commonest(others)), count)
        yield from _among(pairs, common, 3, "mix-ups among {}")
        others = [other or "no answer" for pair in pairs if common[0] in pair for other in pair if other != common[0]]
        yield Summary(f"{common[0]} mixed up with {_commonest(others)}", len(others))
    sizes = (1, 2, 3) if loosely else (1,) if outcomes.mode == "multi" else ()
    for size in sizes:
        covered = [pair for pair in pairs if set(pair) & set(common[:size])]
        yield Summary(f"mistakes about {_listed(common[:size], 'or')}", len(covered))


def _summaries_of_unsure(rows: np.ndarray, outcomes: Outcomes, loosely: bool) -> Iterator[Summary]:
    form = "{}, right but unsure" if outcomes.labelled else "unsure, predicted {}"
    predicted = Counter(outcomes.label_name(index) or "nothing" for index in outcomes.got[rows])
    for size in (1, 2, 3) if loosely else (1, 2):
        labels, counts = zip(*predicted.most_common(size), strict=True)
        yield Summary(form.format(_listed(list(labels), "or")), sum(counts))


def describe_confusion(expected: str | None, got: str | None) -> str:
    """One wrong (expected, got) pair in a tester's words. Either may be None."""
    if expected and got:
        return f"{expected} taken for {got}"
    return f"{expected} missed" if expected else f"{got} added"


def _among(pairs: list[tuple[str | None, str | None]], labels: list[str], size: int, form: str) -> Iterator[Summary]:
    """Yield the `size` of `labels` that hold both sides of the most pairs, if there are that many labels."""
    held = {some: sum(set(pair) <= set(some) for pair in pairs) for some in combinations(labels, size)}
    if held:
        best = max(held, key=held.__getitem__)
        yield Summary(form.format(_listed(list(best), "and")), held[best])


def _commonest(labels: list[str]) -> str:
    ranked = [label for label, _ in Counter(labels).most_common()]
    return _listed(ranked if len(ranked) <= 2 else [ranked[0], f"{len(ranked) - 1} other labels"], "or")


def _listed(words: list[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
