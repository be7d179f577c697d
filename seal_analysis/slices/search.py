"""Pick the weakest candidates one by one, each judged on the errors that labels and earlier picks leave unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seal_analysis.slices.families import Family, row_sets
from seal_analysis.slices.rules import Rule, Within
from seal_analysis.slices.scan import Scan, log_likelihood_ratio
from seal_analysis.slices.strata import Strata
from seal_analysis.slices.topics import Space

FOLDS = 5
# Below 1, because no candidate is the true group exactly: the full posterior would trust the luckiest one too much.
_INVERSE_TEMPERATURE = 0.5
_NEIGHBOUR_OVERLAP = 0.15
_SAME_SLICE_OVERLAP = 0.5
_MAX_ATTEMPTS = 40
_REFITS = 12
_RATIO_TO_WIDEN = 1.92  # half of the chi-squared value that one test passes by chance 5% of the time


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenRule:
    """A candidate that the search picked, with the rows that it takes."""

    rule: Rule
    source: str
    mask: np.ndarray
    penalty: float  # its family's
    # The log likelihood ratio less the penalty: the lower of that on its own, and that given the earlier picks.
    score: float
    held_out: np.ndarray | None  # for a fitted rule: the rows that it took when fitted without their own fold


@dataclass(kw_only=True)
class Search:
    """A greedy forward selection among the candidates of several families."""

    scans: Sequence[Scan]
    strata: Strata
    space: Space | None
    label_rows: dict[str, np.ndarray]  # a mask for each label that a family is cut down to
    folds: np.ndarray  # (n,) each row's fold

    def picks(self) -> Iterator[ChosenRule]:
        """Yield the best-scoring candidates in turn, passing over any that mostly repeats an earlier one."""
        # These lists hold an array (candidates,) for each family.
        errors = [scan.family.sums(self.strata.wrong) for scan in self.scans]
        own_ratios = [
            log_likelihood_ratio(wrong, scan.margins) * scan.eligible
            for wrong, scan in zip(errors, self.scans, strict=True)
        ]
        expected = self.strata.expected  # (n,) each row's probability of an error, given its labels and the picks
        taken: list[np.ndarray] = []
        for _ in range(_MAX_ATTEMPTS):
            score, index, candidate = self._best(errors, own_ratios, expected)
            if score == -np.inf:
                return
            family = self.scans[index].family
            own_ratios[index][_jaccard(family, family.mask(candidate)) > _SAME_SLICE_OVERLAP] = 0
            chosen, candidate = self._widened(family, candidate, expected)
            if chosen.rule:
                rule, mask, held_out = chosen.rule(candidate), chosen.mask(candidate), None
            else:
                rule, mask, held_out = self._fit_topic(chosen, chosen.mask(candidate), expected)
            if not self._scan(mask, min_rows=family.min_rows).eligible[0] or any(
                _repeats(mask, other) for other in taken
            ):
                continue

            # The fitted rule is what people see, so it must be as strong as the candidate that led to it.
            proposed = mask & self.label_rows[family.label] if family.label else mask
            ratio = max(self._ratio(mask, expected), self._ratio(proposed, expected))
            taken.append(mask)
            expected = self._refit_expected(expected, mask)
            yield ChosenRule(
                rule=Within(rule, chosen.label) if chosen.label else rule,
                source=family.source,
                mask=mask,
                penalty=family.penalty,
                score=min(score, ratio - family.penalty),
                held_out=held_out,
            )

    def score_given(self, pick: ChosenRule, others: Sequence[ChosenRule]) -> float:
        """Score `pick` on the errors that `others` leave unexplained."""
        expected = self.strata.expected
        for other in others:
            expected = self._refit_expected(expected, other.mask)
        return self._ratio(pick.mask, expected) - pick.penalty

    def held_out_p_value(self, pick: ChosenRule) -> float:
        """Test a fitted rule on the rows that played no part in fitting it. A rule that was not fitted gets 0."""
        return 0.0 if pick.held_out is None else self.strata.p_value(pick.held_out)

    def _best(
        self, errors: list[np.ndarray], own_ratios: list[np.ndarray], expected: np.ndarray
    ) -> tuple[float, int, int]:
        """Return the highest penalised score, with the index of its family and of its candidate."""
        best = -np.inf, 0, 0
        # A score is never above the candidate's own, so most families need not be scored again.
        bounds = [own.max() - scan.family.penalty for own, scan in zip(own_ratios, self.scans, strict=True)]
        for index in np.argsort(bounds)[::-1].tolist():
            if bounds[index] <= best[0]:
                break
            scan = self.scans[index]
            ratios = log_likelihood_ratio(errors[index], scan.given(expected))
            ratios = np.minimum(own_ratios[index], ratios)
            if ratios.any():
                best = max(best, (float(ratios.max()) - scan.family.penalty, index, int(ratios.argmax())))
        return best

    def _widened(self, family: Family, candidate: int, expected: np.ndarray) -> tuple[Family, int]:
        """Drop a candidate's restriction to one label, if its rows with other labels are weak too."""
        if family.parent is None or family.origins is None:
            return family, candidate
        origin = int(family.origins[candidate])
        whole = family.parent.mask(origin)
        others = whole & ~family.mask(candidate)
        narrow_enough = self._scan(whole, max_share=family.max_share).eligible[0]
        if narrow_enough and self._ratio(others, expected) >= _RATIO_TO_WIDEN:
            return family.parent, origin
        return family, candidate

    def _scan(self, mask: np.ndarray, **limits: Any) -> Scan:
        increments = row_sets([np.flatnonzero(mask)], len(mask))
        return Scan.of(Family(source="", increments=increments, share=1, rule=None, **limits), self.strata)

    def _ratio(self, mask: np.ndarray, expected: np.ndarray) -> float:
        """The log likelihood ratio of one mask, against each row's `expected` (n,) probability of an error."""
        return float(log_likelihood_ratio((mask & self.strata.wrong).sum(), self._scan(mask).given(expected))[0])

    def _fit_topic(
        self, family: Family, candidate_mask: np.ndarray, expected: np.ndarray
    ) -> tuple[Rule, np.ndarray, np.ndarray]:
        """Average the candidates that overlap `candidate_mask` by their posterior weight, and fit one rule to that.

        The same is done once without each fold, so that every row is also judged by a boundary that never saw it.
        Returns the rule, its mask, and the mask of the rows that were taken while held out.
        """
        assert self.space is not None
        if family.source == "cluster":
            # Its circles were centred on errors of every fold, so those drawn without errors are used if any is near.
            topics = (each.family for each in self.scans if each.family.source == "topic" and not each.family.label)
            overlapping = (each for each in topics if _jaccard(each, candidate_mask).max() >= _NEIGHBOUR_OVERLAP)
            family = next(overlapping, family)
        overlaps = _jaccard(family, candidate_mask) >= _NEIGHBOUR_OVERLAP
        nearby = family.ladders_with(overlaps)
        scan = Scan.of(nearby, self.strata)

        # A column for training without each fold, and a last one with every row.
        ratios = np.column_stack(
            [
                log_likelihood_ratio(nearby.sums(self.strata.wrong & train), scan.given(expected * train))
                for train in self.folds != np.arange(FOLDS + 1)[:, None]
            ]
        )
        ratios[~overlaps[nearby.origins]] = -np.inf
        weights = np.exp(_INVERSE_TEMPERATURE * (ratios - ratios.max(axis=0)))
        memberships = nearby.sums_by_row(weights / weights.sum(axis=0))

        eligible = self.label_rows[family.label] if family.label else np.ones(len(candidate_mask), dtype=bool)
        *fold_fits, (rule, mask) = [self.space.fit(membership, eligible) for membership in memberships.T]
        held_out = np.any([taken & (self.folds == fold) for fold, (_, taken) in enumerate(fold_fits)], axis=0)
        return rule, mask, held_out

    def _refit_expected(self, expected: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Shift the odds of an error in `mask` and in each stratum, in turn, until each expects the errors that it has.

        This is iterative proportional fitting of a logistic model.
        """
        sides = replace(self.strata, index=mask.astype(int))
        for groups in [sides, self.strata] * _REFITS:
            expected_errors = groups.totals(expected)
            odds = (groups.errors + 0.1) / (groups.sizes - groups.errors + 0.1)
            expected_odds = (expected_errors + 0.1) / (groups.sizes - expected_errors + 0.1)
            odds_ratio = (odds / expected_odds)[groups.index]
            expected = expected * odds_ratio / (1 + expected * (odds_ratio - 1))
        return expected


def _jaccard(family: Family, mask: np.ndarray) -> np.ndarray:
    """Return the Jaccard index (candidates,) of each candidate with `mask`."""
    shared, sizes = family.sums(np.column_stack([mask, np.ones_like(mask)])).T
    return shared / (sizes + mask.sum() - shared)


def _repeats(mask: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether two masks overlap so much that they are one slice."""
    return (mask & earlier).sum() > _SAME_SLICE_OVERLAP * (mask | earlier).sum()
