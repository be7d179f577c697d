"""What "rows like these" means: a part of the pool that holds a slice's errors and few other rows of the frame.

It is drawn without looking at any training row or label, so the training rows in it can be fairly compared with the
frame's. An error never counts towards its own place in it.
"""

import numpy as np

from seal_analysis.causes.pool import Pool
from seal_analysis.keywords import phrase_mask
from seal_analysis.slices.columns import FORMS, LENGTH
from seal_analysis.slices.rules import Form, Phrase, Range, Rule, Within

_NEAREST_ERRORS = 5
_MOST_ERRORS = 150
_ROWS_AT_ONCE = 20_000


def region_around(pool: Pool, errors: np.ndarray) -> np.ndarray:
    """Mark the rows near the `errors`' centre, near several of them, or with one word: whichever fits them best."""
    regions = [_best_cut(pool, errors, closeness(pool.vectors, errors)) for closeness in (_to_centre, _to_nearest)]
    fits = [_f2(region[errors].sum(), len(errors), region[pool.training_count :].sum()) for region in regions]
    matrix = pool.terms.matrix
    # Some word is always in one error, so one is discounted.
    word_fits = _f2(np.ravel(matrix[errors].sum(axis=0)) - 1, len(errors), matrix[pool.training_count :].getnnz(axis=0))
    if word_fits.max(initial=0) > max(fits):
        return pool.holds(int(word_fits.argmax()))
    return regions[np.argmax(fits)]


def worded_like(pool: Pool, rule: Rule | None) -> np.ndarray | None:
    """Mark the rows of any label that fit `rule`, if it asks only for words, a form or a length."""
    match rule:
        case Within():
            return worded_like(pool, rule.rule)
        case Phrase():
            return np.any([phrase_mask(pool.terms, phrase) for phrase in rule.phrases], axis=0)
        case Form():
            return np.array([FORMS[rule.form][1].search(text) is not None for text in pool.texts])
        case Range() if rule.measure == LENGTH:
            return rule.holds(pool.terms.lengths)
    return None


def _f2(caught: np.ndarray, errors: int, size: np.ndarray) -> np.ndarray:
    """The F-score that weighs recall twice, so that a region takes in the right rows among the errors too."""
    return 5 * caught / (4 * errors + size)


def _best_cut(pool: Pool, errors: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    order = pool.training_count + np.argsort(-closeness[pool.training_count :], kind="stable")
    last = _f2(np.isin(order, errors).cumsum(), len(errors), np.arange(1, len(order) + 1)).argmax()
    return closeness >= closeness[order[last : last + 2]].mean()


def _to_centre(vectors: np.ndarray, errors: np.ndarray) -> np.ndarray:
    total = vectors[errors].sum(axis=0)
    cosines = vectors @ total / max(np.linalg.norm(total), 1e-9)
    others = total - vectors[errors]
    cosines[errors] = np.einsum("ij,ij->i", vectors[errors], others) / np.linalg.norm(others, axis=1).clip(1e-9)
    return cosines


def _to_nearest(vectors: np.ndarray, errors: np.ndarray) -> np.ndarray:
    errors = np.random.default_rng(0).permutation(errors)[:_MOST_ERRORS]
    count, closeness = min(_NEAREST_ERRORS, len(errors) - 1), []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        cosines = vectors[start : start + _ROWS_AT_ONCE] @ vectors[errors].T
        cosines[np.arange(start, start + len(cosines))[:, None] == errors] = -1
        closeness.append(np.partition(cosines, -count, axis=1)[:, -count:].mean(axis=1))
    return np.concatenate(closeness)
