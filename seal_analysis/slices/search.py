"""Pick the weakest candidates one by one, each judged on the errors that the earlier ones leave unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtrc

from seal_analysis.slices.families import Family
from seal_analysis.slices.rules import Rule, Within
from seal_analysis.slices.scan import ScanCounts, log_likelihood_ratio, log_likelihood_ratio_against_average
from seal_analysis.slices.topics import Space

FOLDS = 5
# Below 1, because no candidate is the true group exactly: the full posterior would trust the luckiest one too much.
_INVERSE_TEMPERATURE = 0.5
_NEIGHBOUR_OVERLAP = 0.15
_SAME_SLICE_OVERLAP = 0.5
_MAX_ATTEMPTS = 40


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

    families: Sequence[Family]
    space: Space | None
    wrong: np.ndarray  # a mask, False outside `tested`
    tested: np.ndarray  # a mask
    label_rows: dict[str, np.ndarray]  # a mask for each label that a family is cut down to
    min_rows: int
    folds: np.ndarray  # (n,) each row's fold

    def picks(self) -> Iterator[ChosenRule]:
        """Yield the best-scoring candidates in turn, passing over any that mostly repeats an earlier one."""
        all_errors, all_rows = int(self.wrong.sum()), int(self.tested.sum())
        # These lists hold an array (candidates,) for each family.
        errors = [family.sums(self.wrong) for family in self.families]
        sizes = [family.sums(self.tested) for family in self.families]
        marginal_ratios = [
            np.where(size >= self.min_rows, log_likelihood_ratio_against_average(wrong, size, all_errors, all_rows), 0)
            for wrong, size in zip(errors, sizes, strict=True)
        ]
        expected = self.tested * (all_errors / all_rows)  # (n,) each row's probability of an error, given the picks
        taken: list[np.ndarray] = []
        for _ in range(_MAX_ATTEMPTS):
            overall = ScanCounts(errors=all_errors, rows=all_rows, expected_errors=expected.sum())
            ratios, scores = [], []
            for index, family in enumerate(self.families):
                inside = ScanCounts(errors=errors[index], rows=sizes[index], expected_errors=family.sums(expected))
                ratio = np.minimum(marginal_ratios[index], log_likelihood_ratio(inside=inside, overall=overall))
                ratios.append(ratio)
                scores.append(ratio.max() - family.penalty if ratio.any() else -np.inf)
            if not scores or max(scores) == -np.inf:
                return

            best = int(np.argmax(scores))
            family, candidate = self.families[best], int(ratios[best].argmax())
            candidate_mask = family.mask(candidate)
            marginal_ratios[best][_jaccard(family, candidate_mask) > _SAME_SLICE_OVERLAP] = 0
            if family.rule:
                rule, mask, held_out = family.rule(candidate), candidate_mask, None
            else:
                rule, mask, held_out = self._fit_topic(family, candidate_mask, expected)
            if (mask & self.tested).sum() < self.min_rows or any(_repeats(mask, other) for other in taken):
                continue

            # The fitted rule is what people see, so it must be as strong as the candidate that led to it.
            score = min(scores[best], self._ratio(mask, expected) - family.penalty)
            taken.append(mask)
            expected = self._refit_expected(expected, mask)
            yield ChosenRule(
                rule=Within(rule, family.label) if family.label else rule,
                source=family.source,
                mask=mask,
                penalty=family.penalty,
                score=float(score),
                held_out=held_out,
            )

    def score_given(self, pick: ChosenRule, others: Sequence[ChosenRule]) -> float:
        """Score `pick` on the errors that `others` leave unexplained."""
        expected = self.tested * self.wrong[self.tested].mean()
        for other in others:
            expected = self._refit_expected(expected, other.mask)
        return self._ratio(pick.mask, expected) - pick.penalty

    def held_out_p_value(self, pick: ChosenRule) -> float:
        """Test a fitted rule on the rows that played no part in fitting it, with a one-sided binomial test.

        A rule that was not fitted gets 0.
        """
        if pick.held_out is None:
            return 0.0
        errors, rows = (pick.held_out & self.wrong).sum(), (pick.held_out & self.tested).sum()
        return float(bdtrc(errors - 1, rows, self.wrong[self.tested].mean()))

    def _ratio(self, mask: np.ndarray, expected: np.ndarray) -> float:
        """The log likelihood ratio of one mask, against each row's `expected` (n,) probability of an error."""
        inside = ScanCounts(
            errors=(mask & self.wrong).sum(), rows=(mask & self.tested).sum(), expected_errors=expected[mask].sum()
        )
        overall = ScanCounts(errors=self.wrong.sum(), rows=self.tested.sum(), expected_errors=expected.sum())
        return float(log_likelihood_ratio(inside=inside, overall=overall))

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
            topics = (each for each in self.families if each.source == "topic" and not each.label)
            overlapping = (each for each in topics if _jaccard(each, candidate_mask).max() >= _NEIGHBOUR_OVERLAP)
            family = next(overlapping, family)
        overlaps = (_jaccard(family, candidate_mask) >= _NEIGHBOUR_OVERLAP).reshape(-1, family.steps)
        ladders = overlaps.any(axis=1)
        nearby = replace(family, increments=family.increments[np.repeat(ladders, family.steps)])

        # (n, FOLDS + 1): a column for training without each fold, and a last one with every row.
        train = self.tested[:, None] & (self.folds[:, None] != np.arange(FOLDS + 1))
        train_errors, train_expected = train * self.wrong[:, None], train * expected[:, None]
        ratios = log_likelihood_ratio(
            inside=ScanCounts(
                errors=nearby.sums(train_errors), rows=nearby.sums(train), expected_errors=nearby.sums(train_expected)
            ),
            overall=ScanCounts(errors=train_errors.sum(0), rows=train.sum(0), expected_errors=train_expected.sum(0)),
        )
        ratios[~overlaps[ladders].ravel()] = -np.inf
        weights = np.exp(_INVERSE_TEMPERATURE * (ratios - ratios.max(axis=0)))
        memberships = nearby.sums_by_row(weights / weights.sum(axis=0))

        eligible = self.label_rows[family.label] if family.label else np.ones(len(candidate_mask), dtype=bool)
        *fold_fits, (rule, mask) = [self.space.fit(membership, eligible) for membership in memberships.T]
        held_out = np.any([taken & (self.folds == fold) for fold, (_, taken) in enumerate(fold_fits)], axis=0)
        return rule, mask, held_out

    def _refit_expected(self, expected: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Shift the odds of an error, inside and outside `mask`, until each side expects the errors that it has."""
        expected = expected.copy()
        for side in (mask & self.tested, ~mask & self.tested):
            errors, rows = self.wrong[side].sum(), side.sum()
            for _ in range(3 if rows else 0):
                expected_errors = expected[side].sum()
                odds_ratio = (errors + 0.1) / (rows - errors + 0.1) * (rows - expected_errors) / expected_errors
                expected[side] *= odds_ratio / (1 + expected[side] * (odds_ratio - 1))
        return expected


def _jaccard(family: Family, mask: np.ndarray) -> np.ndarray:
    """Return the Jaccard index (candidates,) of each candidate with `mask`."""
    shared, sizes = family.sums(np.column_stack([mask, np.ones_like(mask)])).T
    return shared / (sizes + mask.sum() - shared)


def _repeats(mask: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether two masks overlap so much that they are one slice."""
    return (mask & earlier).sum() > _SAME_SLICE_OVERLAP * (mask | earlier).sum()
