"""The rules worth trying that need no fitting: words, phrases, forms, ranges and metadata values.

None is chosen by looking at errors. That is what lets every row serve as a test row.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import spearmanr

from seal_analysis.frame import Frame
from seal_analysis.keywords import stem
from seal_analysis.slices import columns
from seal_analysis.slices.families import COUNT, MAX_SHARE, Family, row_sets
from seal_analysis.slices.rules import Form, Metadata, Phrase, Range, Rule

_RANGE_QUANTILES = np.unique(np.round([0, 0.01, 0.02, 0.035, *np.arange(0.05, 0.951, 0.025), 0.965, 0.98, 0.99, 1], 3))
_RANGE_STARTS = 12
_WIDEST_RANGE = 0.55
_MAX_METADATA_COLUMNS = 40
_SAME_ORDER = 0.98  # a rank correlation that allows for rounding


def fixed_families(frame: Frame, min_rows: int) -> list[Family]:
    """List the candidates whose rule is known in advance. Words and values with under `min_rows` rows are left out."""
    families = [*_phrases(frame, min_rows), _forms(frame), *_ranges(frame, columns.LENGTH, share=0.2)]
    if not isinstance(frame.inputs[0], str):
        families += _ranges(frame, columns.OVERLAP, share=0.2)
    return [family for family in [*families, *_metadata(frame, min_rows)] if len(family)]


def _family_of(candidates: Sequence[tuple[Rule, np.ndarray]], *, source: str, share: float, rows: int) -> Family:
    """Make a family of unrelated candidates, each given as its rule and its row numbers."""
    rules = [rule for rule, _ in candidates]
    return Family(
        source=source,
        increments=row_sets([members for _, members in candidates], rows),
        share=share,
        rule=rules.__getitem__,
    )


def _phrases(frame: Frame, min_rows: int) -> Iterator[Family]:
    """Yield three families: single words, pairs of words, and the forms of one stem."""
    terms = frame.terms
    rare_enough = terms.row_counts <= len(frame) / 2
    for is_kind, share in ((terms.is_word, 1), (~terms.is_word, 0.3)):
        kept = np.flatnonzero(is_kind & rare_enough & (terms.row_counts >= min_rows))
        rules: list[Rule] = [Phrase((terms.vocabulary[term],)) for term in kept]
        presence = terms.matrix[:, kept].T.tocsr()
        yield Family(source="phrase", increments=presence.astype(COUNT), share=share, rule=rules.__getitem__)

    forms = defaultdict(list)
    for term in np.flatnonzero(terms.is_word & rare_enough & (terms.row_counts > 1)):
        forms[stem(terms.vocabulary[term])].append(term)
    groups = [
        np.array(sorted(group, key=lambda term: -terms.row_counts[term]))
        for group in forms.values()
        if len(group) > 1 and terms.row_counts[group].sum() >= min_rows
    ]
    presence = (terms.matrix @ row_sets(groups, len(terms.vocabulary)).T).T.tocsr()
    presence.data[:] = 1
    rules = [Phrase(tuple(terms.vocabulary[term] for term in group)) for group in groups]
    yield Family(source="phrase", increments=presence.astype(COUNT), share=0.1, rule=rules.__getitem__)


def _forms(frame: Frame) -> Family:
    forms = [(Form(name), np.flatnonzero(columns.has_form(frame, name))) for name in columns.FORMS]
    return _family_of(forms, source="form", share=0.1, rows=len(frame))


def _ranges(frame: Frame, measure: str, *, share: float, column: str = "") -> Iterator[Family]:
    """Yield the ranges of a measure whose bounds are its quantiles, as one family. It yields nothing for a constant."""
    values = columns.measure(frame, measure, column)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    if not len(order):
        return
    edges = np.unique(np.quantile(values[order], _RANGE_QUANTILES, method="lower"))
    if len(edges) < 2:
        return
    firsts, ends = (np.searchsorted(values[order], edges, side=side) for side in ("left", "right"))
    # The first ladder widens downwards from the highest value. Each other widens upwards from its own start.
    increments = np.split(order[::-1], len(order) - firsts[::-1])[:-1]
    bounds: list[tuple[float | None, float | None]] = [(edge, None) for edge in edges[::-1].tolist()]
    for start in np.unique(np.linspace(0, len(edges) - 2, _RANGE_STARTS).astype(int)):
        increments += np.split(order[firsts[start] :], (ends - firsts[start]).clip(0))[:-1]
        low = float(edges[start]) if start else None
        bounds += [(low, edge) for edge in edges[:-1].tolist()] + [(float(edges[start]), None)]
    source = "metadata" if column else "range"
    yield Family(
        source=source,
        increments=row_sets(increments, len(frame)),
        share=share,
        rule=lambda index: Range(measure, *bounds[index], column),
        steps=len(edges),
        # A wider range of lengths says only that the other rows are easy.
        max_share=MAX_SHARE if column else _WIDEST_RANGE,
    )


def _metadata(frame: Frame, min_rows: int) -> Iterator[Family]:
    """Yield each column's common values and, if it holds mostly numbers, its ranges."""
    names = columns.metadata_columns(frame)[:_MAX_METADATA_COLUMNS]
    for column in names:
        rows_of = defaultdict(list)
        for row, value in enumerate(columns.metadata_values(frame, column)):
            rows_of[value].append(row)
        numbers = columns.measure(frame, columns.METADATA, column)
        if _repeats_the_outcome(frame, list(rows_of.values()), numbers):
            continue
        share = 0.4 / len(names)
        if len(rows_of) > 3 and np.isfinite(numbers).sum() >= 0.9 * (len(frame) - len(rows_of.get("", []))):
            yield from _ranges(frame, columns.METADATA, share=share, column=column)
        common = [
            (Metadata(column, (value,)), np.array(rows)) for value, rows in rows_of.items() if len(rows) >= min_rows
        ]
        yield _family_of(common, source="metadata", share=share, rows=len(frame))


def _repeats_the_outcome(frame: Frame, groups: list[list[int]], numbers: np.ndarray) -> bool:
    """Whether a column restates the model's result, as "prediction", "correct" or "loss" do. Its slices are circular.

    `groups` holds the rows of each of its values, and `numbers` (n,) those values as numbers.
    """
    outcomes = frame.outcomes
    wrong, right = numbers[outcomes.weak], numbers[outcomes.usable & ~outcomes.weak]
    if len(wrong) and len(right) and (wrong.min() > right.max() or wrong.max() < right.min()):
        return True
    for values in (outcomes.got, outcomes.wrong):
        if len(groups) == len(np.unique(values)) and all(np.ptp(values[rows].astype(int)) == 0 for rows in groups):
            return True
    return _follows_the_model(frame, numbers)


def _follows_the_model(frame: Frame, numbers: np.ndarray) -> bool:
    """Whether `numbers` (n,) rank the rows as the model's own scores do, by Spearman's correlation.

    With such a column, “score is at most 0.5; labelled positive” would hold nothing but errors.
    """
    outcomes = frame.outcomes
    known = np.isfinite(numbers) & outcomes.usable
    numbers = numbers[known]
    if len(np.unique(numbers)) <= 3:
        return False
    return any(
        np.ptp(values[known]) > 0 and abs(spearmanr(numbers, values[known]).statistic) >= _SAME_ORDER
        for values in (outcomes.loss, outcomes.confidence, frame.probabilities[:, -1])
    )
