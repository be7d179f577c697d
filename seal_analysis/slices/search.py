"""Pick the weakest candidates one by one, each judged on the errors that the earlier ones leave unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtrc

from seal_analysis.slices.families import Family
from seal_analysis.slices.rules import Rule, Within
from seal_analysis.slices.scan import evidence, evidence_against_average
from seal_analysis.slices.topics import Space

FOLDS = 5
# Below 1, because no candidate is the true group exactly: the full posterior would trust the luckiest one too much.
_TEMPER = 0.5
_NEIGHBOUR_OVERLAP = 0.15
_SAME_SLICE_OVERLAP = 0.5
_MAX_ATTEMPTS = 40


@dataclass(frozen=True, eq=False)
class ChosenRule:
    rule: Rule
    source: str
    mask: np.ndarray
    cost: float
    score: float  # evidence less the family's cost: the lower of that on its own, and that given the earlier picks
    held_out: np.ndarray | None  # for a fitted rule: the rows that it took when fitted without their own fold


@dataclass
class Search:
    families: Sequence[Family]
    space: Space | None
    wrong: np.ndarray  # bool, False outside `tested`
    tested: np.ndarray  # bool
    label_rows: dict[str, np.ndarray]  # a mask for each label that a family is cut down to
    min_rows: int
    folds: np.ndarray  # each row's fold

    def picks(self) -> Iterator[ChosenRule]:
        errors, rows = int(self.wrong.sum()), int(self.tested.sum())
        counts = [(family.sums(self.wrong), family.sums(self.tested)) for family in self.families]
        alone = [
            np.where(count[1] >= self.min_rows, evidence_against_average(*count, errors, rows), 0) for count in counts
        ]
        expected = self.tested * (errors / rows)
        taken: list[np.ndarray] = []
        for _ in range(_MAX_ATTEMPTS):
            overall = (errors, rows, expected.sum())
            ratios = [
                np.minimum(own, evidence((*count, family.sums(expected)), overall))
                for family, count, own in zip(self.families, counts, alone, strict=True)
            ]
            scores = [
                ratio.max() - family.cost if ratio.any() else -np.inf
                for family, ratio in zip(self.families, ratios, strict=True)
            ]
            if not scores or max(scores) == -np.inf:
                return
            best = int(np.argmax(scores))
            family, candidate = self.families[best], int(ratios[best].argmax())
            seed = family.mask(candidate)
            alone[best][_overlaps(family, seed) > _SAME_SLICE_OVERLAP] = 0
            if family.rule:
                rule, mask, held_out = family.rule(candidate), seed, None
            else:
                rule, mask, held_out = self._fit_topic(family, seed, expected)
            if (mask & self.tested).sum() < self.min_rows or any(_repeats(mask, other) for other in taken):
                continue
            # The fitted rule is what people see, so it must be as strong as the candidate that led to it.
            score = min(scores[best], self._evidence(mask, expected) - family.cost)
            taken.append(mask)
            expected = self._explain(expected, mask)
            rule = Within(rule, family.label) if family.label else rule
            yield ChosenRule(rule, family.source, mask, family.cost, float(score), held_out)

    def score_given(self, pick: ChosenRule, others: Sequence[ChosenRule]) -> float:
        expected = self.tested * self.wrong[self.tested].mean()
        for other in others:
            expected = self._explain(expected, other.mask)
        return self._evidence(pick.mask, expected) - pick.cost

    def held_out_p_value(self, pick: ChosenRule) -> float:
        """The chance of so many errors among the rows that played no part in fitting it. 0 if it was not fitted."""
        if pick.held_out is None:
            return 0.0
        errors, rows = (pick.held_out & self.wrong).sum(), (pick.held_out & self.tested).sum()
        return float(bdtrc(errors - 1, rows, self.wrong[self.tested].mean()))

    def _evidence(self, mask: np.ndarray, expected: np.ndarray) -> float:
        inside = ((mask & self.wrong).sum(), (mask & self.tested).sum(), expected[mask].sum())
        return float(evidence(inside, (self.wrong.sum(), self.tested.sum(), expected.sum())))

    def _fit_topic(self, family: Family, seed: np.ndarray, expected: np.ndarray) -> tuple[Rule, np.ndarray, np.ndarray]:
        """Average the circles near `seed` by their posterior weight, and fit one rule to that.

        The same is done once without each fold, so that every row is also judged by a boundary that never saw it.
        """
        assert self.space is not None
        if family.source == "cluster":
            # Its circles were centred on errors of every fold, so those drawn without errors are used if any is near.
            blind = (each for each in self.families if each.source == "topic" and not each.label)
            family = next((each for each in blind if _overlaps(each, seed).max() >= _NEIGHBOUR_OVERLAP), family)
        near = (_overlaps(family, seed) >= _NEIGHBOUR_OVERLAP).reshape(-1, family.steps)
        ladders = near.any(axis=1)
        pool = replace(family, shells=family.shells[np.repeat(ladders, family.steps)])
        seen = self.tested[:, None] & (self.folds[:, None] != np.arange(FOLDS + 1))
        errors, rows, hoped = seen * self.wrong[:, None], seen, seen * expected[:, None]
        ratios = evidence(
            (pool.sums(errors), pool.sums(rows), pool.sums(hoped)), (errors.sum(0), rows.sum(0), hoped.sum(0))
        )
        ratios[~near[ladders].ravel()] = -np.inf
        weights = np.exp(_TEMPER * (ratios - ratios.max(axis=0)))
        among = self.label_rows[family.label] if family.label else np.ones(len(seed), dtype=bool)
        fits = [self.space.fit(membership, among) for membership in pool.spread(weights / weights.sum(axis=0)).T]
        held_out = np.any([mask & (self.folds == fold) for fold, (_, mask) in enumerate(fits[:FOLDS])], axis=0)
        return *fits[FOLDS], held_out

    def _explain(self, expected: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Shift the odds of an error, inside and outside `mask`, until each side expects the errors that it has."""
        expected = expected.copy()
        for side in (mask & self.tested, ~mask & self.tested):
            errors, rows = self.wrong[side].sum(), side.sum()
            for _ in range(3 if rows else 0):
                hoped = expected[side].sum()
                factor = (errors + 0.1) / (rows - errors + 0.1) * (rows - hoped) / hoped
                expected[side] *= factor / (1 + expected[side] * (factor - 1))
        return expected


def _overlaps(family: Family, mask: np.ndarray) -> np.ndarray:
    """Each candidate's Jaccard index with `mask`."""
    shared, sizes = family.sums(np.column_stack([mask, np.ones_like(mask)])).T
    return shared / (sizes + mask.sum() - shared)


def _repeats(mask: np.ndarray, earlier: np.ndarray) -> bool:
    return (mask & earlier).sum() > _SAME_SLICE_OVERLAP * (mask | earlier).sum()
