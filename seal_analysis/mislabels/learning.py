"""Learning from verdicts which of the remaining candidates are real errors, and when a review has stopped paying."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.mislabels.neighbours import centred
from seal_analysis.mislabels.true_score import with_audit
from seal_analysis.mislabels.weighing import chance

WORTHWHILE = 0.1  # the hit rate under which a review stops paying
LOOK_AHEAD = 50
FEWEST_VERDICTS = 20  # before any advice is given
_MOST_VERDICTS = 1500  # The fit is cubic in these.
# How far, as variances in log odds, verdicts may move: all rows; the trust in the first ranking; the rows with the
# same given label; those with the same change of label; and similar texts with the same given label, or a like change.
_ALL, _SLOPE, _GIVEN, _CHANGE, _NEAR_GIVEN, _NEAR_CHANGE = 4.0, 0.3, 0.5, 1.0, 3.0, 3.0
_JUDGE = 0.3  # the same, for the trust in each judge
_SHARPNESS = 1.5


@dataclass(frozen=True)
class Candidates:
    """The rows of one review, as they were first ranked."""

    log_odds: np.ndarray
    embeddings: np.ndarray
    given: np.ndarray  # bool (k, c)
    suggested: np.ndarray  # bool (k, c)
    support: np.ndarray  # (k, judges): how strongly each judge prefers the suggestion
    ranked: np.ndarray  # bool: chosen as a suspect, and not only by the audit's draw
    audit: np.ndarray  # the indices of the audit's rows, in its order


@dataclass(frozen=True)
class Plan:
    order: np.ndarray  # the candidates still to review
    # For each audit row: the number of ranked verdicts after which it would have come up had it not been drawn.
    # Past that it is a suspect like any other, and no longer speaks for the rows that nobody reviewed.
    due: np.ndarray
    errors_left: float  # among `order`, without the audit
    hit_rate_ahead: float | None
    worth_stopping: bool


def plan_review(
    candidates: Candidates,
    reviewed: np.ndarray,
    wrong: np.ndarray,
    due: np.ndarray | None = None,
    answered: np.ndarray | None = None,
) -> Plan:
    """What to review next. `reviewed` and `wrong` are masks, and `due` is the last plan's.

    The rows in the mask `answered` will not come up again even if they are unsettled, as when reviewers disagree.
    The audit's verdicts teach nothing here, which keeps the ranking independent of the draw.
    """
    audit = candidates.audit
    suspects = candidates.ranked.copy()
    suspects[audit] = False
    to_come = ~reviewed if answered is None else ~reviewed & ~answered
    taught, waiting = np.flatnonzero(suspects & reviewed), np.flatnonzero(suspects & to_come)
    chances = relearn(candidates, taught, wrong[taught])
    waiting = waiting[np.argsort(-chances[waiting], kind="stable")]
    ahead = np.searchsorted(-chances[waiting], -chances[audit], side="right").clip(max=max(len(waiting) - 1, 0))
    place = np.where(candidates.ranked[audit], len(taught) + ahead, np.inf)
    due = place if due is None else np.where(due < len(taught), due, place)

    rate = float(chances[waiting[:LOOK_AHEAD]].mean()) if len(waiting) else None
    stop = rate is not None and rate < WORTHWHILE and len(taught) >= FEWEST_VERDICTS
    urgent = stop | (due < len(taught))
    now, later = audit[to_come[audit] & urgent], audit[to_come[audit] & ~urgent]
    order = np.concatenate([now, with_audit(waiting, later, len(taught), len(audit) - len(later))])
    return Plan(order, due, float(chances[waiting].sum()), rate, stop)


def relearn(candidates: Candidates, taught: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Each candidate's chance of being wrong, given whether each of those at `taught` proved `wrong`.

    A Gaussian process corrects the first ranking's log odds. With no verdicts it changes nothing, and what they show
    about one topic or one pair of labels spreads to the rows that share it.
    """
    if not len(taught):
        return chance(candidates.log_odds)
    prior = candidates.log_odds.clip(-12, 8)
    chosen = np.random.default_rng(0).permutation(len(taught))[:_MOST_VERDICTS]
    taught, wrong = taught[chosen], wrong[chosen]
    across = _covariance(candidates, prior - prior[taught].mean(), taught)
    among, pull, shift = across[taught].astype(float), np.zeros(len(taught)), np.zeros(len(taught))

    def fit(pull: np.ndarray) -> float:
        shift = among @ pull
        return -np.logaddexp(0, np.where(wrong, -1, 1) * (prior[taught] + shift)).sum() - pull @ shift / 2

    for _ in range(12):
        expected = chance(prior[taught] + shift)
        weight = (expected * (1 - expected)).clip(min=1e-4)
        step = np.linalg.solve(among + np.diag(1 / weight), shift + (wrong - expected) / weight) - pull
        # Newton's step overshoots when the first ranking was far off.
        before = fit(pull)
        pull = pull + step * next((size for size in 0.5 ** np.arange(12) if fit(pull + size * step) >= before), 0)
        shift = among @ pull
        if fit(pull) - before < 0.05:
            break
    return chance(prior + across @ pull)


def _covariance(candidates: Candidates, prior: np.ndarray, taught: np.ndarray) -> np.ndarray:
    def alike(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors.astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
        return vectors @ vectors[taught].T

    near = np.exp(_SHARPNESS * (alike(centred(candidates.embeddings)) - 1))
    given, change = alike(candidates.given), alike(candidates.suggested.astype(int) - candidates.given)
    slope = np.outer(prior, prior[taught]).astype(np.float32)
    support = candidates.support - candidates.support.mean(axis=0)
    support = (support / support.std(axis=0).clip(min=1e-6)).astype(np.float32)
    return (
        _ALL
        + _SLOPE * slope
        + _JUDGE * (1 + given) * (support @ support[taught].T)
        + given * (_GIVEN + _CHANGE * alike(candidates.suggested))
        + near * (_NEAR_GIVEN * given + _NEAR_CHANGE * change)
    )
