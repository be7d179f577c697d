"""Labels, and groups of related labels, on which a model is weaker than on the others.

They are few, so each gets a one-sided Fisher's exact test with a Bonferroni correction, and nothing is shuffled.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.stats import hypergeom

from seal_analysis.frame import Frame
from seal_analysis.keywords import stem
from seal_analysis.slices.families import MAX_SHARE, row_sets
from seal_analysis.slices.findings import LABEL_ALPHA
from seal_analysis.slices.rules import Labelled
from seal_analysis.slices.scan import log_likelihood_ratio_against_average
from seal_analysis.stop_words import STOP_WORDS

MAX_WEAK_LABELS = 60
_MAX_LEADS = 3
_LEAD_P_VALUE = 0.5
_FEWEST_TO_GROUP = 6
_MAX_GROUPED = 8
_GROUPS_SHARE = 1 / 3  # of the allowance for false alarms


@dataclass(frozen=True)
class WeakLabel:
    """One label or a group of them, with a p-value that allows for all that were tried."""

    rule: Labelled
    p_value: float

    @property
    def confirmed(self) -> bool:
        return self.p_value <= LABEL_ALPHA


def find_weak_labels(frame: Frame, tested: np.ndarray) -> list[WeakLabel]:
    """List the weak labels among the `tested` rows (a mask), strongest first, and then a few that could be chance.

    Each is tested against the rows that the earlier ones leave, so that very weak labels do not hide the next. A group
    is listed where it explains the errors better than any one label, and is followed by its labels that are weak alone.
    """
    outcomes = frame.outcomes
    if not outcomes.labelled:
        return []
    rows_of_label = sparse.csr_matrix(outcomes.truth.T, dtype=np.float32)
    used = np.flatnonzero(rows_of_label @ tested).tolist()
    groups = _related_labels(frame, rows_of_label, used) if len(used) >= _FEWEST_TO_GROUP else []
    sets = [(label,) for label in used] + groups
    members = (row_sets([np.array(each) for each in sets], len(outcomes.labels)) @ rows_of_label).sign()
    factors = np.repeat(
        [len(used) / (1 - _GROUPS_SHARE * bool(groups)), len(groups) / _GROUPS_SHARE], [len(used), len(groups)]
    )
    wrong = outcomes.wrong & tested
    # A label is weak only if it is clearly worse than all the other rows, and they are not just a few.
    untried = log_likelihood_ratio_against_average(*_counts(members, wrong, tested)) > 0
    untried &= members @ tested <= MAX_SHARE * tested.sum()

    found: list[WeakLabel] = []
    left = tested.copy()

    def test(index: int) -> WeakLabel:
        [errors], [rows], all_errors, all_rows = _counts(members[index], wrong, left)
        p_value = hypergeom.sf(errors - 1, all_rows, all_errors, rows) * factors[index]
        return WeakLabel(Labelled(tuple(outcomes.labels[label] for label in sets[index])), float(p_value))

    while len(found) < MAX_WEAK_LABELS and sum(not each.confirmed for each in found) < _MAX_LEADS:
        ratios = log_likelihood_ratio_against_average(*_counts(members, wrong, left)) * untried
        best = int(np.where(ratios > 0, ratios - np.log(factors), -np.inf).argmax())
        if not ratios[best] or (weakest := test(best)).p_value > _LEAD_P_VALUE:
            break
        singles = [used.index(label) for label in sets[best]]
        alone = [test(index) for index in singles if index != best and ratios[index]]
        found += [weakest, *sorted((each for each in alone if each.confirmed), key=lambda each: each.p_value)]
        untried[[best, *singles]] = False
        if weakest.confirmed:
            left[members[best].indices] = False
        else:
            untried &= [set(each).isdisjoint(sets[best]) for each in sets]
    return found


def _counts(members: Any, wrong: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, int]:
    """Count the errors and the rows of each set of `members` (sets, n), and of all, within the mask `among`."""
    errors, rows = (members @ np.column_stack([wrong & among, among])).astype(int).T
    return errors, rows, int((wrong & among).sum()), int(among.sum())


def _related_labels(frame: Frame, rows_of_label: Any, used: list[int]) -> list[tuple[int, ...]]:
    """Group the label indices `used`: by a word that their names share, and by clustering their mean embeddings."""
    by_word = defaultdict(set)
    for label in used:
        for word in set(re.findall(r"[^\W\d_]{2,}", frame.outcomes.labels[label].lower())) - STOP_WORDS:
            by_word[stem(word)].add(label)
    centres = rows_of_label[used] @ frame.embeddings / rows_of_label[used].getnnz(axis=1)[:, None]
    tree = [{label} for label in used]
    for left, right, *_ in linkage(centres, method="average"):
        tree.append(tree[int(left)] | tree[int(right)])
    return sorted({tuple(sorted(group)) for group in [*by_word.values(), *tree] if 1 < len(group) <= _MAX_GROUPED})
